"use strict";

// Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
  "#7c3aed", "#8c564b", "#7f7f7f"];
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#334155" };
const PLOT = { displayModeBar: false, responsive: true };

const colourOf = (index) => COLOURS[index % COLOURS.length];

// Plotly reads a subset of HTML in its labels.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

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
    font: FONT, height: 92 * panels.length + 40, margin: { l: 50, r: 10, t: 20, b: 36 },
    grid: { rows: panels.length, columns: 1, ygap: 0.42 }, hovermode: "x unified",
    xaxis: { title: { text: "seconds" }, range: [0, seconds.at(-1)] },
    showlegend: false, annotations: [],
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
      x: seconds, y: lines[name], yaxis, name: plain(name), mode: "lines",
      line: { color: colours[k], width: 1.5 },
    }));
  });
  const plot = add(parent, "div");
  Plotly.newPlot(plot, lines, layout, PLOT);
  const cursor = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: "#64748b", width: 1 } };
  return (frame) =>
    Plotly.relayout(plot, { shapes: [{ ...cursor, x0: seconds[frame], x1: seconds[frame] }] });
}

// One replay, chosen from a menu. `show` moves it to a step; past its end, it stays there.
function addPlayer(parent, replays, first, onchange) {
  const player = add(parent, "div", { className: "player" });
  const menu = add(player, "select", { ariaLabel: "episode", onchange });
  for (const { label } of replays) add(menu, "option", { textContent: label });
  menu.selectedIndex = first;
  const stage = add(player, "div", { className: "stage" });
  let replay, movers;
  return {
    load() {
      replay = replays[menu.selectedIndex];
      stage.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
      stage.replaceChildren();
      const view = replay.drawing ? addScene(stage, replay.drawing) : replay.film && addFilm(stage, replay);
      movers = [view, addTraces(stage, replay)].filter(Boolean);
      return replay;
    },
    show(step) {
      const frame = replay.steps.findLastIndex((own) => own <= step);
      for (const move of movers) move(frame);
    },
  };
}

// `count` players side by side, on one clock.
function addPlayers(parent, replays, count) {
  const controls = add(parent, "div", { className: "controls" });
  const button = add(controls, "button", { textContent: "Play" });
  const slider = add(controls, "input", { type: "range", min: 0, ariaLabel: "time" });
  const clock = add(controls, "output");
  const row = add(parent, "div", { className: "players" });
  // All stand on the page before any is drawn, so that each knows its width.
  const players = Array.from({ length: count }, (_, k) => addPlayer(row, replays, k, load));
  let seconds, timer;

  function show() {
    const step = slider.valueAsNumber;
    clock.textContent = `step ${step}, ${((seconds * step) / slider.max).toFixed(1)} s`;
    for (const player of players) player.show(step);
  }
  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }
  function play() {
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    // In real time, unless that would take over 20 s.
    const perSecond = slider.max / Math.min(seconds, 20);
    const [from, began] = [slider.valueAsNumber, performance.now()];
    timer = setInterval(() => {
      slider.value = from + (perSecond * (performance.now() - began)) / 1000;
      show();
      if (slider.value === slider.max) pause();
    }, 50);
  }
  function load() {
    pause();
    const shown = players.map((player) => player.load());
    seconds = Math.max(...shown.map((replay) => replay.seconds.at(-1)));
    // It opens at the end, where the trail shows the whole episode.
    slider.max = Math.max(...shown.map((replay) => replay.steps.at(-1)));
    slider.value = slider.max;
    show();
  }

  slider.oninput = () => { pause(); show(); };
  button.onclick = () => (timer ? pause() : play());
  load();
}
