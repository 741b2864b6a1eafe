// Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
  "#7c3aed", "#8c564b", "#7f7f7f"];
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#334155" };
const STEPS = { title: { text: "environment steps", font: { size: 11 }, standoff: 4 } };
const LATE = "Curves start late: a point waits until all the episodes that began before it have " +
  "ended, or the short ones would count too often.";

const colourOf = (index) => COLOURS[index % COLOURS.length];

// Plotly reads a subset of HTML in its labels.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");

// Plotly itself follows only the window, and a grid can change after that.
const resizing = new ResizeObserver((entries) => {
  for (const { target: plot, contentRect: { width } } of entries) {
    if (width && plot.layout && width !== plot.layout.width) Plotly.relayout(plot, { width });
  }
});

// A box for a chart, with buttons that save it. Returns the function that draws it.
function addChart(parent, name, className = "") {
  const box = add(parent, "div", { className: `chart ${className}` });
  const plot = add(box, "div");
  const buttons = add(box, "div", { className: "save" });
  for (const format of ["svg", "png"]) {
    const button = add(buttons, "button", { textContent: format.toUpperCase(),
      ariaLabel: `Save ${name} as ${format.toUpperCase()}` });
    button.onclick = () => {
      const legend = { orientation: "v", x: 1.02, y: 1, yanchor: "top" };
      const layout = { ...structuredClone(plot.layout), showlegend: true, legend };
      const size = { width: 900, height: Math.max(plot.layout.height, 450), scale: format === "png" ? 2 : 1 };
      Plotly.downloadImage({ data: plot.data, layout }, { format, ...size, filename: name.replace(/[^\w-]+/g, "_") });
    };
  }
  return (traces, layout) => {
    const common = { font: FONT, width: plot.clientWidth, showlegend: false, hoverlabel: { namelength: -1 } };
    Plotly.react(plot, traces, { ...common, ...layout }, { displayModeBar: false });
    resizing.observe(plot);
    return plot;
  };
}

function banded(name, color, { env_steps: x, mean, low, high }) {
  const band = { x: [...x, ...x.toReversed()], y: [...high, ...low.toReversed()], fill: "toself",
    fillcolor: `${color}22`, mode: "none", hoverinfo: "skip", showlegend: false };
  const line = { x, y: mean, name: plain(name), mode: x.length > 1 ? "lines" : "markers",
    line: { color, width: 1.8 } };
  return [band, line].map((trace) => ({ ...trace, meta: name, legendgroup: name }));
}

// A dot for each seed, and a bar for the mean's interval.
function addComparison(parent, { metric, isRate, variants }, colourFor) {
  const traces = variants.flatMap(({ name, values, mean, low, high }) => {
    const [y, color] = [plain(name), colourFor(name)];
    const bar = { array: [(high ?? mean) - mean], arrayminus: [mean - (low ?? mean)], color };
    return [
      { x: values, y: values.map(() => y), mode: "markers", hoverinfo: "x", showlegend: false,
        marker: { color, opacity: 0.35, size: 7 } },
      { x: [mean], y: [y], name: y, mode: "markers", hoverinfo: "x", error_x: bar,
        marker: { color, size: 9, symbol: "diamond" } },
    ];
  });
  addChart(parent, metric, "comparison")(traces, {
    height: 110 + 30 * variants.length, margin: { l: 10, r: 10, t: 40, b: 40 },
    yaxis: { type: "category", autorange: "reversed", automargin: true },
    xaxis: { title: { text: plain(metric) }, zeroline: false, tickformat: isRate ? ".0%" : "" },
  });
}

function addAllTerms(parent, charts, variants) {
  add(parent, "h2", { textContent: "All terms" });
  const menu = addMenu(parent, "variant", variants, 0, show);
  menu.hidden = variants.length < 2;
  const draw = addChart(parent, "all terms", "all-terms");
  function show() {
    const variant = variants[menu.selectedIndex];
    const traces = charts.flatMap(({ title, series }, k) => series.filter(({ name }) => name === variant)
      .flatMap((own) => banded(title.replace("reward/", ""), colourOf(k), own)));
    draw(traces, {
      height: 340, margin: { l: 64, r: 8, t: 30, b: 40 }, showlegend: true, hovermode: "x unified",
      title: { text: menu.hidden ? "" : plain(variant), font: { size: 13 } }, uirevision: 1,
      xaxis: { ...STEPS }, yaxis: { title: { text: "weighted sum over an episode" } },
    });
  }
  show();
  add(parent, "p", { textContent: `Click a name to hide its term. ${LATE}`, className: "quiet" });
}

function addCurves(parent, sections, variants, colourFor) {
  const terms = sections.flatMap(({ charts }) => charts).filter(({ title }) => title.startsWith("reward/"));
  if (terms.length) addAllTerms(parent, terms, variants);
  const area = add(parent, "div");
  const legend = add(area, "div", { className: "legend", hidden: variants.length < 2 });
  // All stand on the page before any is drawn, so that each knows its width.
  const plots = sections.flatMap(({ title, charts }) => {
    add(area, "h2", { textContent: title });
    const grid = add(area, "div", { className: "charts" });
    return charts.map((chart) => [addChart(grid, chart.title), chart]);
  }).map(([draw, { title, unit, series }]) => draw(
    series.flatMap((own) => banded(own.name, colourFor(own.name), own)), {
      height: 220, margin: { l: 48, r: 8, t: 30, b: 40 }, hovermode: "x unified", xaxis: { ...STEPS },
      title: { text: plain(title), font: { size: 13 } },
      yaxis: /^outcome\/|^validation\/.*_rate$/.test(title) ? { range: [-0.03, 1.03], tickformat: ".0%" }
        : { title: { text: plain(unit), standoff: 2 } },
    }));
  for (const name of variants) {
    const label = add(legend, "label", { style: `color: ${colourFor(name)}` });
    const box = add(label, "input", { type: "checkbox", checked: true });
    label.append(` ${name}`);
    box.onchange = () => {
      for (const plot of plots) {
        const own = plot.data.flatMap(({ meta }, k) => (meta === name ? [k] : []));
        if (own.length) Plotly.restyle(plot, { visible: box.checked }, own);
      }
    };
  }
}
