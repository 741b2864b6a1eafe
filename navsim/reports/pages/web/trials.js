// A tune's trials, in the plane of two metrics.

const GOOD = "#2e9e5b";

/** Return the kinds of trial with their markers. Each trial is of the first kind that it fits. */
function trialKinds(winner) {
  return [
    {
      name: "found",
      fits: ({ number }) => number === winner,
      marker: { color: colourOf("found"), symbol: "star", size: 16 },
    },
    {
      name: "yours",
      fits: ({ number }) => number === 0,
      marker: { color: colourOf("yours"), symbol: "square", size: 11 },
    },
    { name: "met", fits: ({ met }) => met, marker: { color: GOOD, size: 9 } },
    { name: "unmet", fits: () => true, marker: { color: NEUTRAL, symbol: "circle-open", size: 8 } },
  ];
}

/** Return an axis that holds the values and the bounds, and the part of it that is allowed. */
function trialAxis({ name, label, is_rate: isRate }, values, requirements) {
  const bounds = requirements
    .filter(({ metrics, bound }) => bound && metrics[0] === name)
    .map(({ bound }) => bound);
  const lowest = Math.max(...bounds.map(({ low }) => low ?? -Infinity));
  const highest = Math.min(...bounds.map(({ high }) => high ?? Infinity));
  const [least, most] = extent([...values, lowest, highest].filter(Number.isFinite));
  const margin = (most - least) / 15 || 0.5;
  const range = [least - margin, most + margin];
  return {
    from: Math.max(lowest, range[0]),
    to: Math.min(highest, range[1]),
    layout: { title: { text: asPlainText(label) }, range, zeroline: false, ...rateFormat(isRate) },
  };
}

function describeTrial({ number, values }) {
  const settings = Object.entries(values).map(
    ([key, value]) => `${asPlainText(key)} ${formatNumber(value)}`,
  );
  return [`trial ${number}`, ...settings].join("<br>");
}

function addPlane(parent, { metrics, trials, winner, requirements, confirmed }) {
  const block = add(parent, "div", { className: "block plane" });
  const controls = add(block, "div", { className: "controls" });
  const labels = metrics.map(({ label }) => label);
  const across = addMenu(controls, "across", labels, show);
  const up = addMenu(controls, "up", labels, show);
  up.selectedIndex = Math.min(1, labels.length - 1);
  const chart = new Chart(block, "The trials");
  addNote(
    block,
    "Each is one seed, on the validation episodes. The shaded region meets the requirements " +
      "on these two metrics.",
  );
  const kinds = trialKinds(winner);

  function show() {
    const [x, y] = [across, up].map((menu) => metrics[menu.selectedIndex]);
    const measured = trials.filter((trial) => x.name in trial.metrics && y.name in trial.metrics);
    const traces = kinds.map((kind) => {
      const members = measured.filter((trial) => kinds.find(({ fits }) => fits(trial)) === kind);
      return {
        name: kind.name,
        marker: kind.marker,
        mode: "markers",
        hoverinfo: "text+x+y",
        text: members.map(describeTrial),
        x: members.map((trial) => trial.metrics[x.name]),
        y: members.map((trial) => trial.metrics[y.name]),
      };
    });
    if (confirmed[x.name] && confirmed[y.name]) {
      const color = colourOf("found");
      traces.push({
        name: "found, confirmed (95%)",
        marker: { color, symbol: "diamond", size: 8 },
        mode: "markers",
        x: [confirmed[x.name].mean],
        y: [confirmed[y.name].mean],
        error_x: errorBar(confirmed[x.name], color),
        error_y: errorBar(confirmed[y.name], color),
      });
    }
    const xAxis = trialAxis(
      x,
      traces.flatMap((trace) => trace.x),
      requirements,
    );
    const yAxis = trialAxis(
      y,
      traces.flatMap((trace) => trace.y),
      requirements,
    );
    const corners = { x0: xAxis.from, x1: xAxis.to, y0: yAxis.from, y1: yAxis.to };
    const region = {
      type: "rect",
      ...corners,
      layer: "below",
      fillcolor: GOOD,
      opacity: 0.12,
      line: { width: 0 },
    };
    const isPossible = xAxis.from <= xAxis.to && yAxis.from <= yAxis.to;
    chart.draw(traces, {
      margin: { l: 56, r: 10, t: 10, b: 46 },
      xaxis: xAxis.layout,
      yaxis: yAxis.layout,
      shapes: isPossible ? [region] : [],
      showlegend: true,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      uirevision: `${x.name} ${y.name}`,
    });
  }
  show();
}
