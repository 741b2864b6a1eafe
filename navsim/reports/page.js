"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const variants = [...new Set((data.sections ?? []).flatMap(({ charts }) =>
  charts.flatMap(({ series }) => series.map(({ name }) => name))))];
const variantColour = (name) => colourOf(Math.max(variants.indexOf(name), 0));

function addTable(parent, { title, columns, rows, words, note }) {
  const section = add(parent, "section");
  add(section, "h2", { textContent: title });
  const table = add(section, "table");
  [columns, ...rows].forEach((cells, row) => {
    const line = add(table, "tr");
    cells.forEach((textContent, column) =>
      add(line, row ? "td" : "th", { textContent, className: words.includes(column) ? "word" : "" }));
  });
  if (note) add(section, "p", { textContent: note, className: "quiet" });
  return section;
}

function addFinding({ severity, message, mends }) {
  const box = add(main, "div", { className: `finding ${severity}` });
  const line = add(box, "p");
  add(line, "b", { textContent: `${severity[0].toUpperCase()}${severity.slice(1)}. ` });
  line.append(message);
  for (const { text, command } of mends) {
    const mend = add(box, "p", { textContent: `Mend: ${text}: ` });
    add(mend, "code", { textContent: command });
  }
}

// A dot for each seed, and a bar for the mean's interval.
function addComparison(parent, { metric, isRate, variants: rows }) {
  const traces = rows.flatMap(({ name, values, mean, low, high }) => {
    const [y, color] = [plain(name), variantColour(name)];
    const bar = { array: [(high ?? mean) - mean], arrayminus: [mean - (low ?? mean)], color };
    return [
      { x: values, y: values.map(() => y), mode: "markers", hoverinfo: "x",
        marker: { color, opacity: 0.35, size: 7 } },
      { x: [mean], y: [y], mode: "markers", hoverinfo: "x", error_x: bar,
        marker: { color, size: 9, symbol: "diamond" } },
    ];
  });
  Plotly.newPlot(add(parent, "div", { className: "comparison" }), traces, {
    font: FONT, height: 110 + 30 * rows.length, margin: { l: 10, r: 10, t: 40, b: 40 },
    showlegend: false, yaxis: { type: "category", autorange: "reversed", automargin: true },
    xaxis: { title: { text: plain(metric) }, zeroline: false,
      tickformat: isRate ? ".0%" : "" },
  }, PLOT);
}

function drawChart(node, { title, series }) {
  const traces = series.flatMap(({ name, env_steps: x, mean, low, high }) => {
    const color = variantColour(name);
    const band = { x: [...x, ...[...x].reverse()], y: [...high, ...[...low].reverse()], fill: "toself",
      fillcolor: `${color}22`, mode: "none", hoverinfo: "skip" };
    const line = { x, y: mean, name: plain(name), mode: x.length > 1 ? "lines" : "markers",
      line: { color, width: 1.8 } };
    return [band, line].map((trace) => ({ ...trace, meta: name }));
  });
  Plotly.newPlot(node, traces, {
    font: FONT, height: 220, margin: { l: 48, r: 8, t: 30, b: 40 }, showlegend: false,
    title: { text: plain(title), font: { size: 13 } }, hovermode: "x unified",
    xaxis: { title: { text: "environment steps", font: { size: 11 }, standoff: 4 } },
    yaxis: title.startsWith("outcome/") ? { range: [-0.03, 1.03], tickformat: ".0%" } : {},
  }, PLOT);
}

function addCurves(sections) {
  const area = add(main, "div");
  const legend = add(area, "div", { className: "legend", hidden: variants.length < 2 });
  const plots = sections.flatMap(({ title, charts }) => {
    add(area, "h2", { textContent: title });
    const grid = add(area, "div", { className: "charts" });
    return charts.map((chart) => [add(grid, "div"), chart]);
  });
  for (const [node, chart] of plots) drawChart(node, chart);
  for (const name of variants) {
    const label = add(legend, "label", { style: `color: ${variantColour(name)}` });
    const box = add(label, "input", { type: "checkbox", checked: true });
    label.append(` ${name}`);
    box.onchange = () => {
      for (const [node] of plots) {
        const own = node.data.flatMap(({ meta }, k) => (meta === name ? [k] : []));
        if (own.length) Plotly.restyle(node, { visible: box.checked }, own);
      }
    };
  }
}

add(main, "h1", { textContent: data.title });
add(main, "p", { textContent: data.subtitle, className: "quiet" });
const answer = add(main, "div", { className: "answer" });
for (const textContent of data.answer) add(answer, "p", { textContent });
data.findings?.forEach(addFinding);
const overview = add(main, "div", { className: "tables" });
for (const table of data.tables) addTable(overview, table);
if (data.ranking) addRanking(overview, data.ranking);
if (data.comparison?.variants.length) addComparison(overview, data.comparison);
if (data.sections) addCurves(data.sections);
if (data.replays.length) {
  const heading = data.sideBySide ? "The honest episode, and a rival from the same start" : "Replays";
  add(main, "h2", { textContent: heading });
  addPlayers(main, data.replays, data.sideBySide ? 2 : 1);
}
const appendix = add(main, "div", { className: "tables appendix" });
data.appendix?.forEach((table) => addTable(appendix, table));
