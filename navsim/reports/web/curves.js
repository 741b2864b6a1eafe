const stepsAxis = () => ({ title: { text: "environment steps", font: { size: 11 }, standoff: 4 } });
const LATE = "Curves start late: a point waits until all the episodes that began before it have " +
  "ended, or the short ones would count too often.";

function banded(name, color, { env_steps: x, mean, low, high }) {
  const band = { x: [...x, ...x.toReversed()], y: [...high, ...low.toReversed()], fill: "toself",
    fillcolor: `${color}22`, mode: "none", hoverinfo: "skip", showlegend: false };
  const line = { x, y: mean, name: plain(name), mode: x.length > 1 ? "lines" : "markers",
    line: { color, width: 1.8 } };
  return [band, line].map((trace) => ({ ...trace, meta: name, legendgroup: name }));
}

// Checkboxes that hide lines by name. `update` adds any new name.
function addLegend(parent, className, onchange) {
  const node = add(parent, "div", { className });
  const boxes = new Map();
  return {
    node,
    update(names, colourFor) {
      for (const name of names) if (!boxes.has(name)) boxes.set(name, addCheckbox(node, name, colourFor(name), onchange));
    },
    shown: (traces) => traces.map((trace) => ({ ...trace, visible: boxes.get(trace.meta).checked })),
  };
}

// Returns the function that draws these charts of terms, for the variant that is chosen.
function addAllTerms(parent) {
  const section = add(parent, "section", { hidden: true });
  add(section, "h2", { textContent: "All terms in training" });
  let charts;
  const menu = addMenu(section, "variant", [], 0, () => show());
  const legend = addLegend(section, "key", () => show());
  const draw = addChart(section, "all terms", "all-terms");
  add(section, "p", { textContent: LATE, className: "quiet" });
  function show() {
    const terms = charts.map(({ title }) => title.replace("reward/", ""));
    legend.update(terms, (term) => colourOf(terms.indexOf(term)));
    const traces = charts.flatMap(({ series }, k) => series.filter(({ name }) => name === menu.selectedOptions[0].textContent)
      .flatMap((own) => banded(terms[k], colourOf(k), own)));
    draw(legend.shown(traces), {
      height: 340, margin: { l: 64, r: 8, t: 30, b: 40 }, hovermode: "x unified", uirevision: 1,
      title: { text: menu.hidden ? "" : plain(menu.selectedOptions[0].textContent), font: { size: 13 } },
      xaxis: stepsAxis(), yaxis: { title: { text: "weighted sum over an episode" } },
    });
  }
  return (terms, variants) => {
    for (const textContent of variants.slice(menu.length)) add(menu, "option", { textContent });
    [charts, section.hidden, menu.hidden] = [terms, !terms.length, variants.length < 2];
    if (terms.length) show();
  };
}

// Returns the function that draws the curves. It keeps all that is there, and so the reader's place.
function addCurves(parent, colourFor) {
  const showTerms = addAllTerms(parent);
  const area = add(parent, "div");
  const legend = addLegend(area, "legend", () => show());
  const [grids, draws, variants] = [new Map(), new Map(), []];
  let sections;

  function gridFor({ title, isFolded }) {
    if (!grids.has(title)) {
      const section = add(area, isFolded ? "details" : "section");
      if (!isFolded) area.insertBefore(section, area.querySelector("details"));
      add(section, isFolded ? "summary" : "h2", { textContent: title });
      grids.set(title, add(section, "div", { className: "charts" }));
    }
    return grids.get(title);
  }
  function show() {
    // All stand on the page before any is drawn, so that each knows its width.
    for (const section of sections) {
      for (const { title } of section.charts) if (!draws.has(title)) draws.set(title, addChart(gridFor(section), title));
    }
    for (const { title, unit, series } of sections.flatMap(({ charts }) => charts)) {
      draws.get(title)(legend.shown(series.flatMap((own) => banded(own.name, colourFor(own.name), own))), {
        height: 210, margin: { l: 52, r: 8, t: 30, b: 40 }, hovermode: "x unified", xaxis: stepsAxis(),
        title: { text: plain(title), font: { size: 13 } }, uirevision: 1,
        yaxis: /^outcome\/|^validation\/.*_rate$/.test(title)
          ? { range: [-0.03, 1.03], tickformat: ".0%", hoverformat: ".1%" }
          : { title: { text: plain(unit), standoff: 2 }, hoverformat: ".4~g" },
      });
    }
  }
  return (latest) => {
    const charts = (sections = latest).flatMap(({ charts }) => charts);
    for (const { name } of charts.flatMap(({ series }) => series)) if (!variants.includes(name)) variants.push(name);
    legend.update(variants, colourFor);
    legend.node.hidden = variants.length < 2;
    showTerms(charts.filter(({ title }) => title.startsWith("reward/")), variants);
    show();
  };
}
