const DARK = matchMedia("(prefers-color-scheme: dark)");
// Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
const COLOURS = DARK.matches
  ? ["#56b4e9", "#ff8a4c", "#2fcf9f", "#e79ac5", "#f0c020", "#6c8cff", "#e3e8ef", "#b794ff", "#c79a8f", "#9aa6b6"]
  : ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#7c3aed", "#8c564b", "#7f7f7f"];
const colourOf = (index) => COLOURS[index % COLOURS.length];

// Plotly reads a subset of HTML in its labels.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");
const unplain = (text) => text.replace(/&lt;/g, "<").replace(/&amp;/g, "&");

function look(isDark) {
  const [ink, rule, paper] = isDark ? ["#c5cdd8", "#303a47", "#12161c"] : ["#334155", "#e8ecf1", "#ffffff"];
  const axis = { gridcolor: rule, zerolinecolor: rule, linecolor: rule };
  return { layout: { font: { family: "system-ui, sans-serif", size: 12, color: ink }, xaxis: axis, yaxis: axis,
    paper_bgcolor: paper, plot_bgcolor: paper, hoverlabel: { namelength: -1 } } };
}
DARK.addEventListener("change", () => location.reload());

// Plotly itself follows only the window, and a grid can change after that.
const resizing = new ResizeObserver((entries) => {
  for (const { target: plot, contentRect: { width } } of entries) {
    if (width && plot.layout && width !== plot.layout.width) Plotly.relayout(plot, { width });
  }
});

function saveChart(plot, name, format) {
  const legend = { orientation: "v", x: 1.02, y: 1, yanchor: "top" };
  const layout = { ...structuredClone(plot.layout), showlegend: true, legend };
  const data = plot.data.filter(({ visible }) => visible === undefined || visible === true);
  const size = { width: 900, height: Math.max(plot.layout.height, 450), scale: format === "png" ? 2 : 1 };
  Plotly.downloadImage({ data, layout }, { format, ...size, filename: name.replace(/[^\w-]+/g, "_") });
}

// The arrow keys move along a chart, and its values there are read out.
function readByKeyboard(plot, reading) {
  let at = Infinity;
  plot.onblur = () => (reading.textContent = "");
  plot.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const lines = plot.data.filter(({ name, visible, x }) => name && visible !== false && x.length);
    if (!move || !lines.length) return;
    event.preventDefault();
    const last = Math.max(...lines.map(({ x }) => x.length)) - 1;
    at = Math.max(Math.min(Math.min(at, last) + move, last), 0);
    const shown = (value) => (typeof value === "number" ? figure(value) : unplain(`${value ?? "none"}`));
    reading.textContent = lines.filter(({ x }) => at < x.length)
      .map(({ name, x, y }) => `${unplain(name)}: ${shown(y[at])} at ${shown(x[at])}`).join("; ");
  };
}

// A box for a chart, with buttons that save it. Returns the function that draws it.
function addChart(parent, name, className = "") {
  const box = add(parent, "div", { className: `chart ${className}` });
  const plot = add(box, "div", { tabIndex: 0, role: "group", ariaLabel: `Chart of ${name}. The arrow keys read its values.` });
  const buttons = add(box, "div", { className: "save" });
  readByKeyboard(plot, add(buttons, "span", { className: "reading", ariaLive: "polite" }));
  for (const format of ["svg", "png"]) {
    add(buttons, "button", { textContent: format.toUpperCase(), onclick: () => saveChart(plot, name, format),
      ariaLabel: `Save ${name} as ${format.toUpperCase()}` });
  }
  return (traces, layout) => {
    const common = { template: look(DARK.matches), width: plot.clientWidth || 280, showlegend: false };
    Plotly.react(plot, traces, { ...common, ...layout }, { displayModeBar: false });
    resizing.observe(plot);
    return plot;
  };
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
    xaxis: { title: { text: plain(metric) }, zeroline: false, tickformat: isRate ? ".0%" : "",
      hoverformat: isRate ? ".1%" : "" },
  });
}
