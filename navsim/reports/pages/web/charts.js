// A chart, drawn by Plotly. The style sheet colours its text and grid, so it follows the theme.

const GRID = "rgba(123, 134, 150, 0.22)";
const AXIS = { gridcolor: GRID, zerolinecolor: GRID, linecolor: GRID, automargin: true };
const FONT = { family: "system-ui, sans-serif", size: 11, color: "#334155" };
const CLEAR = "rgba(0, 0, 0, 0)";
const TEMPLATE = {
  layout: { font: FONT, xaxis: AXIS, yaxis: AXIS, paper_bgcolor: CLEAR, plot_bgcolor: CLEAR },
};
// The values under the pointer are written below the chart, where they hide no curve.
const SPIKE = { showspikes: true, spikemode: "across", spikethickness: -1, spikecolor: NEUTRAL };

// Plotly reads a subset of HTML in its labels.
function asPlainText(text) {
  return text.replace(/&/g, "&amp;").replace(/</g, "&lt;");
}

// Plotly itself follows only the window. This also draws a chart when it is first shown.
const chartFitting = new ResizeObserver((entries) => {
  for (const { target } of entries) requestAnimationFrame(() => target.chart.fit());
});

class Chart {
  constructor(parent, title, className = "") {
    this.title = title;
    this.box = add(parent, "figure", { className: `chart ${className}` });
    this.caption = add(this.box, "figcaption");
    addName(this.caption, "span", title);
    this.plot = add(this.box, "div", {
      className: "plot",
      tabIndex: 0,
      role: "group",
      ariaLabel: `Chart of ${title}. The arrow keys read its values.`,
      chart: this,
      onkeydown: (event) => this.readByKeyboard(event),
      onblur: () => this.reading.replaceChildren(),
    });
    this.reading = add(this.box, "div", { className: "reading", ariaLive: "polite" });
    this.addTools();
    this.keyboardIndex = Infinity;
    chartFitting.observe(this.plot);
  }

  addTools() {
    const tools = add(this.box, "div", { className: "tools" });
    const enlarge = addButton(tools, "Enlarge", () => {
      enlarge.textContent = this.box.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
      this.box.scrollIntoView({ block: "nearest" });
    });
    for (const format of ["SVG", "PNG"]) {
      const ariaLabel = `Save ${this.title} as ${format}`;
      addButton(tools, format, () => this.save(format.toLowerCase()), { ariaLabel });
    }
  }

  /** Show Plotly's traces. Those with a `meta.label` are read out, as percentages if `isRate`. */
  draw(traces, layout, { isRate = false, xUnit = "" } = {}) {
    Object.assign(this, { traces, layout, isRate, xUnit, drawnSize: null });
    this.fit();
  }

  fit() {
    const { clientWidth: width, clientHeight: height } = this.plot;
    const size = `${width} by ${height}`;
    if (!this.traces || !this.plot.checkVisibility() || !width || size === this.drawnSize) return;
    this.drawnSize = size;
    const isNew = !this.plot.layout;
    const common = { template: TEMPLATE, width, height, showlegend: false, uirevision: 1 };
    Plotly.react(this.plot, this.traces, { ...common, ...this.layout }, { displayModeBar: false });
    if (isNew && this.layout.hovermode === "x") {
      this.plot.on("plotly_hover", ({ points }) => this.read(points[0].x));
      this.plot.on("plotly_unhover", () => this.reading.replaceChildren());
    }
  }

  remove() {
    chartFitting.unobserve(this.plot);
    Plotly.purge(this.plot);
    this.box.remove();
  }

  get lines() {
    return this.traces.filter((trace) => trace.meta && trace.visible !== false && trace.x.length);
  }

  /** Write each line's value at the point that is nearest to x. */
  read(x) {
    this.reading.replaceChildren();
    add(this.reading, "span", { textContent: `at ${formatNumber(x)} ${this.xUnit}` });
    for (const line of this.lines) {
      if (x < line.x[0] || x > line.x.at(-1)) continue;
      const distance = (index) => Math.abs(line.x[index] - x);
      const nearest = line.x.reduce((best, _, k) => (distance(k) < distance(best) ? k : best), 0);
      const entry = add(this.reading, "span");
      addSwatch(entry, line.meta.colour);
      const value = formatNumber(line.y[nearest], this.isRate);
      entry.append(line.meta.label ? `${line.meta.label}: ${value}` : value);
    }
  }

  readByKeyboard(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const places = [...new Set(this.lines.flatMap((line) => line.x))].sort((a, b) => a - b);
    if (!move || !places.length) return;
    event.preventDefault();
    const last = places.length - 1;
    this.keyboardIndex = Math.max(Math.min(Math.min(this.keyboardIndex, last) + move, last), 0);
    this.read(places[this.keyboardIndex]);
  }

  /** Save the chart on white, with its title and a legend, whatever the page's theme. */
  save(format) {
    const data = this.traces.filter((trace) => trace.visible !== false);
    const layout = {
      ...structuredClone(this.plot.layout),
      title: { text: asPlainText(this.title) },
      margin: { t: 50 },
      paper_bgcolor: "white",
      plot_bgcolor: "white",
      showlegend: data.some((trace) => trace.name),
      legend: { orientation: "v", x: 1.02, y: 1, yanchor: "top" },
    };
    const size = {
      width: 900,
      height: Math.max(layout.height, 450),
      scale: format === "png" ? 2 : 1,
    };
    const filename = this.title.replace(/[^\w-]+/g, "_");
    Plotly.downloadImage({ data, layout }, { format, filename, ...size });
  }
}

/** Return Plotly's trace for a line, which a chart can read out. */
function lineTrace(label, colour, x, y) {
  return {
    x,
    y,
    name: asPlainText(label),
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: colour, width: 1.7 },
    hoverinfo: "none",
    meta: { label, colour },
  };
}

/** Return Plotly's error bar for an estimate, which may have no interval. */
function errorBar({ mean, low, high }, color) {
  return { array: [(high ?? mean) - mean], arrayminus: [mean - (low ?? mean)], color };
}

function rateFormat(isRate) {
  return isRate ? { tickformat: ".2~%", hoverformat: ".1%" } : { hoverformat: ".4~g" };
}

/** Add a chart with a dot for each seed of each variant, and a bar for the mean's interval. */
function addDots(parent, { metric, is_rate: isRate, variants }) {
  const traces = variants.flatMap((variant) => {
    const name = asPlainText(variant.name);
    const color = colourOf(variant.name);
    const common = { mode: "markers", hoverinfo: "x", showlegend: false };
    const seeds = { x: variant.values, y: variant.values.map(() => name) };
    const mean = { x: [variant.mean], y: [name], error_x: errorBar(variant, color) };
    return [
      { ...common, ...seeds, marker: { color, opacity: 0.35, size: 7 } },
      { ...common, ...mean, marker: { color, size: 9, symbol: "diamond" } },
    ];
  });
  const chart = new Chart(parent, metric, "block dots");
  chart.plot.style.height = `${60 + 30 * variants.length}px`;
  chart.draw(traces, {
    margin: { l: 10, r: 16, t: 6, b: 26 },
    yaxis: { type: "category", autorange: "reversed" },
    xaxis: { zeroline: false, ...rateFormat(isRate) },
  });
}
