const KINDS = {
  "meets the requirements": { color: COLOURS[0], symbol: "circle", size: 9 },
  "does not": { color: "#94a3b8", symbol: "circle-open", size: 8 },
  "your reward": { color: COLOURS[1], symbol: "square", size: 11 },
  "the one chosen": { color: COLOURS[2], symbol: "star", size: 16 },
};

// What the requirements on this metric alone allow.
function allowed(metric, requirements) {
  const bounds = requirements.filter(({ metrics, bound }) => bound && metrics[0] === metric).map(({ bound }) => bound);
  return [Math.max(...bounds.map(({ low }) => low ?? -Infinity)), Math.min(...bounds.map(({ high }) => high ?? Infinity))];
}

function addPlane(parent, { metrics, trials, winner, requirements, confirmed }) {
  const section = add(parent, "section", { className: "plane" });
  add(section, "h2", { textContent: "The trials" });
  const labels = metrics.map(({ label }) => label);
  const controls = add(section, "div", { className: "controls" });
  const menus = ["across", "up"].map((name, k) => addMenu(add(controls, "label", { textContent: `${name} ` }), name, labels, k, show));
  const draw = addChart(section, "trials");
  add(section, "p", { className: "quiet", textContent: "Each is one seed, on the validation episodes. " +
    "The shaded region meets the requirements on these two metrics." });
  const kindOf = ({ number, met }) => Object.keys(KINDS)[number === winner ? 3 : number === 0 ? 2 : met ? 0 : 1];

  function show() {
    const [x, y] = menus.map((menu) => metrics[menu.selectedIndex]);
    const shown = trials.filter((trial) => x.name in trial.metrics && y.name in trial.metrics);
    const traces = Object.entries(KINDS).map(([name, marker]) => {
      const own = shown.filter((trial) => kindOf(trial) === name);
      const text = own.map(({ number, values }) => [`trial ${number}`,
        ...Object.entries(values).map(([key, value]) => `${plain(key)} ${figure(value)}`)].join("<br>"));
      return { name, marker, text, mode: "markers", hoverinfo: "text+x+y",
        x: own.map((trial) => trial.metrics[x.name]), y: own.map((trial) => trial.metrics[y.name]) };
    });
    const [cx, cy] = [x, y].map(({ name }) => confirmed[name]);
    const bar = ({ mean, low, high }) => ({ array: [(high ?? mean) - mean], arrayminus: [mean - (low ?? mean)] });
    if (cx && cy) {
      traces.push({ name: "confirmed, with 95% intervals", mode: "markers", x: [cx.mean], y: [cy.mean],
        error_x: bar(cx), error_y: bar(cy), marker: { color: COLOURS[6], symbol: "diamond", size: 8 } });
    }
    const [across, up] = [[x, "x"], [y, "y"]].map(([{ name, label, isRate }, axis]) => {
      const limits = allowed(name, requirements);
      const values = [...traces.flatMap((trace) => trace[axis]), ...limits.filter(Number.isFinite)];
      const [least, most] = [Math.min(...values), Math.max(...values)];
      const range = [least - ((most - least) / 15 || 0.5), most + ((most - least) / 15 || 0.5)];
      return { from: Math.max(limits[0], range[0]), to: Math.min(limits[1], range[1]),
        axis: { title: { text: plain(label) }, range, zeroline: false, tickformat: isRate ? ".0%" : "",
          hoverformat: isRate ? ".1%" : "" } };
    });
    const region = { type: "rect", x0: across.from, x1: across.to, y0: up.from, y1: up.to, layer: "below",
      fillcolor: `${COLOURS[2]}22`, line: { width: 0 } };
    draw(traces, { height: 440, margin: { l: 60, r: 10, t: 10, b: 50 }, xaxis: across.axis, yaxis: up.axis,
      shapes: across.from <= across.to && up.from <= up.to ? [region] : [],
      showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" } });
  }
  return show;
}

function addEffects(parent, { effects }) {
  const metrics = Object.keys(effects);
  const keys = Object.keys(effects[metrics[0]] ?? {});
  const cell = ({ effect }) => `${effect > 0 ? "+" : ""}${effect.toFixed(2)}`;
  const section = addTable(parent, {
    title: "Which weights moved which metric", columns: ["more of", ...metrics], words: [0],
    rows: keys.map((key) => [key, ...metrics.map((metric) => cell(effects[metric][key]))]),
    note: keys.length ? "The effect on a metric's rank among the trials, with the other settings held. " +
      "A weight counts by its size. Grey could be chance." : "There are too few trials to tell.",
  });
  section.classList.add("effects");
  section.querySelector("table").hidden = !keys.length;
  section.querySelectorAll("td:not(.word)").forEach((node, k) => {
    const { effect, is_clear: isClear } = effects[metrics[k % metrics.length]][keys[Math.floor(k / metrics.length)]];
    node.style = isClear ? `font-weight: 600; background: ${COLOURS[effect > 0 ? 0 : 1]}33` : "color: #94a3b8";
  });
}

function addSearch(parent, search) {
  const row = add(parent, "div", { className: "tables" });
  const show = addPlane(row, search);
  addEffects(row, search);
  show();
}
