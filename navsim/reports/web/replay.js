function addSvg(parent, tag, attributes = {}) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const placed = (x, y, yaw) => `translate(${x} ${y}) rotate(${(yaw * 180) / Math.PI})`;

function addShape(parent, [x, y, length, width, yaw, radius, colour]) {
  const look = { fill: `#${colour.toString(16).padStart(6, "0")}`, transform: placed(x, y, yaw) };
  if (radius) return addSvg(parent, "circle", { r: radius, ...look });
  const box = { x: -length, y: -width, width: 2 * length, height: 2 * width };
  // A hairline of its own colour closes the seams between the boxes of a map.
  return addSvg(parent, "rect", { ...box, ...look, stroke: look.fill, "stroke-width": 0.6,
    "vector-effect": "non-scaling-stroke" });
}

function addScaleBar(svg, [length, label], left, bottom, em) {
  const bar = addSvg(svg, "g", { class: "scale", transform: placed(left + 1.5 * em, bottom - 1.5 * em, 0) });
  addSvg(bar, "rect", { x: -em / 3, y: -1.6 * em, width: length + em / 1.5, height: 2 * em });
  addSvg(bar, "path", { d: `M0 ${-em / 3} V0 H${length} V${-em / 3}` });
  // Scaled down from a usual size, since browsers round tiny fonts.
  addSvg(bar, "text", { y: -8, "font-size": 16, transform: `scale(${em / 16})` }).textContent = label;
}

// Draws the scene, and returns the function that moves it to a frame.
function addScene(parent, { bounds: [left, bottom, right, top], scale, backdrop, actors, poses }) {
  const viewBox = `${left} ${-top} ${right - left} ${top - bottom}`;
  const svg = addSvg(parent, "svg", { class: "scene", viewBox, role: "img" });
  const world = addSvg(svg, "g", { transform: "scale(1 -1)" });
  for (const shape of backdrop) addShape(world, shape);
  const trail = addSvg(world, "polyline", { class: "trail" });
  const nodes = actors.map((shape) => addShape(world, shape));
  nodes[0].classList.add("robot");
  if (scale) addScaleBar(svg, scale, left, -bottom, Math.max(right - left, top - bottom) / 30);
  return (frame) => {
    nodes.forEach((node, k) => node.setAttribute("transform", placed(...poses[frame][k])));
    trail.setAttribute("points", poses.slice(0, frame + 1).map(([[x, y]]) => `${x},${y}`).join(" "));
  };
}

// The same for an environment's own pictures, which may be fewer than the frames.
function addFilm(parent, { film, steps }) {
  const image = add(parent, "img", { className: "scene", alt: "The environment's own picture" });
  return (frame) => {
    const nearest = film.steps.findLastIndex((step) => step <= steps[frame]);
    image.src = `data:image/jpeg;base64,${film.frames[nearest]}`;
  };
}

// Plots the traces, and returns the function that moves their cursor to a frame.
function addTraces(parent, { panels, seconds, terms }) {
  const layout = {
    height: 92 * panels.length + 40, margin: { l: 50, r: 10, t: 20, b: 36 },
    grid: { rows: panels.length, columns: 1, ygap: 0.42 }, hovermode: "x unified",
    xaxis: { title: { text: "seconds" }, range: [0, seconds.at(-1)] },
    annotations: [],
  };
  const lines = panels.flatMap(({ title, lines }, row) => {
    const yaxis = row ? `y${row + 1}` : "y";
    const names = Object.keys(lines);
    // A term keeps its colour from one replay to the next.
    const colours = names.map((name, k) => colourOf(terms.includes(name) ? terms.indexOf(name) : k));
    const key = names.map((name, k) => `<span style="color:${colours[k]}">${plain(name)}</span>`);
    const named = names.length > 1 || !title.startsWith(names[0]);
    layout[yaxis.replace("y", "yaxis")] = { nticks: 4 };
    layout.annotations.push({
      text: `<b>${plain(title)}</b>  ${named ? key.join("  ") : ""}`, showarrow: false,
      xref: "paper", x: 0, xanchor: "left", yref: `${yaxis} domain`, y: 1, yanchor: "bottom",
      font: { size: 11 },
    });
    return names.map((name, k) => ({
      x: seconds, y: lines[name], yaxis, name: plain(name), mode: "lines", showlegend: false, // the titles name them
      line: { color: colours[k], width: 1.5 },
    }));
  });
  const plot = addChart(parent, "replay")(lines, layout);
  const cursor = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: "#64748b", width: 1 } };
  return (frame) =>
    Plotly.relayout(plot, { shapes: [{ ...cursor, x0: seconds[frame], x1: seconds[frame] }] });
}

// What each term gave on a step, and so far. Returns the function that moves it to a step.
function addRewards(parent, { terms, rewards }) {
  const names = [...terms, "total"];
  const section = addTable(parent, { title: "", columns: ["term", "this step", "so far"], words: [0],
    rows: names.map((name) => [name, "", ""]) });
  section.className = "rewards";
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const [, ...lines] = section.querySelectorAll("tr");
  return (step) => {
    section.firstChild.textContent = `Reward at step ${step}`;
    [rewards.map((own) => own[step - 1] ?? 0), rewards.map((own) => sum(own.slice(0, step)))].forEach((values, column) =>
      [...values, sum(values)].forEach((value, k) => (lines[k].cells[column + 1].textContent = figure(value + 0))));
  };
}

// One replay, chosen from a menu. `show` moves it to a time; past its end, it stays there.
function addPlayer(parent, replays, first, onchange) {
  const node = add(parent, "div", { className: "player" });
  const menu = addMenu(node, "episode", replays.map(({ label }) => label), first, onchange);
  const stage = add(node, "div", { className: "stage" });
  let replay, movers, showPay;
  return {
    node,
    clear() {
      stage.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
      stage.replaceChildren();
    },
    load() {
      replay = replays[menu.selectedIndex];
      const side = add(stage, "div");
      const view = replay.drawing ? addScene(side, replay.drawing) : replay.film && addFilm(side, replay);
      showPay = addRewards(side, replay);
      movers = [view, addTraces(stage, replay)].filter(Boolean);
      return replay;
    },
    show(seconds) {
      const step = Math.min(Math.floor(seconds / replay.dt + 1e-6), replay.steps.at(-1));
      const frame = replay.steps.findLastIndex((own) => own <= step);
      for (const move of movers) move(frame);
      showPay(step);
    },
  };
}

// One player, or two side by side on one clock.
function addPlayers(parent, replays, areTwo) {
  const controls = add(parent, "div", { className: "controls" });
  const button = add(controls, "button", { textContent: "Play" });
  const slider = add(controls, "input", { type: "range", min: 0, ariaLabel: "time",
    title: "The arrow keys move by one step" });
  const clock = add(controls, "output");
  const choice = add(controls, "label", { hidden: replays.length < 2 });
  const both = add(choice, "input", { type: "checkbox", checked: areTwo, onchange: load });
  choice.append(" side by side");
  const row = add(parent, "div", { className: "players" });
  const all = replays.slice(0, 2).map((_, k) => addPlayer(row, replays, k, load));
  let players, dt, timer;

  function show() {
    const step = slider.valueAsNumber;
    clock.textContent = `step ${step}, ${(step * dt).toFixed(dt < 0.1 ? 2 : 1)} s`;
    for (const player of players) player.show(step * dt);
  }
  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }
  function play() {
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    // In real time, unless that would take over 20 s.
    const perSecond = Math.max(1 / dt, slider.max / 20);
    const [from, began] = [slider.valueAsNumber, performance.now()];
    timer = setInterval(() => {
      slider.value = from + (perSecond * (performance.now() - began)) / 1000;
      show();
      if (slider.value === slider.max) pause();
    }, 50);
  }
  function load() {
    pause();
    players = all.slice(0, both.checked ? 2 : 1);
    for (const player of all) {
      player.clear();
      player.node.hidden = !players.includes(player);
    }
    const shown = players.map((player) => player.load());
    dt = Math.min(...shown.map((replay) => replay.dt));
    // It opens at the end, where the trail shows the whole episode.
    slider.max = Math.max(...shown.map((replay) => Math.ceil((replay.steps.at(-1) * replay.dt) / dt - 1e-6)));
    slider.value = slider.max;
    show();
  }

  slider.oninput = () => { pause(); show(); };
  button.onclick = () => (timer ? pause() : play());
  load();
}
