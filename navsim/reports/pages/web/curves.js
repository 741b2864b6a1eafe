// The training curves. On a page of one run a colour is a term, and otherwise it is a variant.

const LATE =
  "Curves start late: a point waits until all the episodes that began before it have ended, or " +
  "the short ones would count too often.";
const FEW_POINTS = 30; // up to which each is marked

/** Return Plotly's traces for a mean, its band, and any points that single seeds measured. */
function bandTraces(label, colour, { steps, mean, low, high, measured }) {
  const behind = { hoverinfo: "skip", showlegend: false };
  const band = {
    ...behind,
    x: [...steps, ...steps.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "none",
    fill: "toself",
    fillcolor: colour,
    opacity: 0.14,
  };
  const marker = { color: colour, size: 4 };
  const seeds = {
    ...behind,
    x: measured[0],
    y: measured[1],
    mode: "markers",
    marker,
    opacity: 0.45,
  };
  const line = lineTrace(label, colour, steps, mean);
  if (steps.length <= FEW_POINTS && !seeds.x.length)
    Object.assign(line, { mode: "lines+markers", marker });
  return [band, seeds, line];
}

function curveLayout({ unit, is_rate: isRate }) {
  const yaxis = isRate
    ? { range: [-0.03, 1.03], ...rateFormat(true) }
    : { title: { text: asPlainText(unit), standoff: 2 } };
  return {
    margin: { l: 44, r: 10, t: 6, b: 36 },
    hovermode: "x",
    xaxis: { title: { text: "environment steps", standoff: 4 }, rangemode: "tozero", ...SPIKE },
    yaxis,
  };
}

/** Checkboxes that hide lines by their name. */
class Legend {
  constructor(parent, onchange) {
    this.node = add(parent, "div", { className: "legend" });
    this.onchange = onchange;
    this.boxes = new Map();
  }

  include(names) {
    for (const name of names.filter((name) => !this.boxes.has(name))) {
      const label = add(this.node, "label");
      const box = add(label, "input", { type: "checkbox", checked: true, onchange: this.onchange });
      box.style.accentColor = colourOf(name);
      addName(label, "span", name);
      this.boxes.set(name, box);
    }
  }

  filter(name, traces) {
    const visible = this.boxes.get(name)?.checked ?? true;
    return traces.map((trace) => ({ ...trace, visible }));
  }
}

/** All the curves. New data goes into the charts that are there, so a reader keeps their place. */
class Curves {
  constructor() {
    this.node = Object.assign(document.createElement("div"), { className: "block wide curves" });
    this.variantLegend = new Legend(this.node, () => this.draw());
    this.variantLegend.node.classList.add("sticky");
    this.termsBox = add(this.node, "div", { className: "all-terms" });
    this.allTerms = new Chart(this.termsBox, "All terms (weighted sum over an episode)");
    this.termLegend = new Legend(this.termsBox, () => this.draw());
    this.area = add(this.node, "div");
    addNote(this.node, LATE);
    this.grids = new Map();
    this.charts = new Map();
  }

  show(parent, { groups, variants }) {
    parent.append(this.node);
    this.groups = groups;
    this.isOneRun = variants.length === 1;
    this.variantLegend.node.hidden = this.isOneRun;
    if (!this.isOneRun) this.variantLegend.include(variants);
    for (const group of groups) {
      for (const { title } of group.charts.filter(({ title }) => !this.charts.has(title))) {
        this.charts.set(title, new Chart(this.gridFor(group), title));
      }
    }
    this.draw();
  }

  gridFor({ title, is_folded: isFolded }) {
    if (!this.grids.has(title)) {
      const group = add(this.area, isFolded ? "details" : "div");
      if (!isFolded) this.area.insertBefore(group, this.area.querySelector("details"));
      add(group, isFolded ? "summary" : "h3", { textContent: title });
      this.grids.set(title, add(group, "div", { className: "charts" }));
    }
    return this.grids.get(title);
  }

  draw() {
    const charts = this.groups.flatMap((group) => group.charts);
    for (const chart of charts) {
      const traces = chart.lines.flatMap((line) => {
        if (this.isOneRun) return bandTraces("", chart.term ? colourOf(chart.term) : NEUTRAL, line);
        return this.variantLegend.filter(
          line.name,
          bandTraces(line.name, colourOf(line.name), line),
        );
      });
      const reading = { isRate: chart.is_rate, xUnit: "steps" };
      this.charts.get(chart.title).draw(traces, curveLayout(chart), reading);
    }
    this.drawAllTerms(charts.filter(({ title }) => title.startsWith("reward/")));
  }

  drawAllTerms(terms) {
    this.termsBox.hidden = !this.isOneRun || !terms.length;
    if (this.termsBox.hidden) return;
    this.termLegend.include(terms.map(({ term }) => term));
    const traces = terms.flatMap(({ term, lines }) =>
      this.termLegend.filter(term, bandTraces(term, colourOf(term), lines[0])),
    );
    this.allTerms.draw(traces, curveLayout({ unit: "" }), { xUnit: "steps" });
  }
}
