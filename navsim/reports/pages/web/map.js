// What a step that ends at each place is rewarded.

const VIRIDIS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
const ENDINGS = { success: [255, 255, 255], failure: [150, 156, 165] };
const TOTAL = "total";

function rampColour(fraction) {
  const at = Math.min(Math.max(fraction, 0), 1) * (VIRIDIS.length - 1);
  const below = Math.min(Math.floor(at), VIRIDIS.length - 2);
  return VIRIDIS[below].map((part, c) => part + (at - below) * (VIRIDIS[below + 1][c] - part));
}

/** One grid of the map, under the scene's outlines and the robot's paths, with its colour bar. */
class MapPanel {
  constructor(parent, grid, layers, outcomes, replays) {
    Object.assign(this, { grid, layers, outcomes });
    const [left, bottom, right, top] = grid.bounds;
    const [width, height] = [right - left, top - bottom];
    this.cellSize = [width / grid.cells, height / grid.cells];
    this.at = [grid.cells / 2, grid.cells / 2];
    const figure = add(parent, "figure", { className: "view" });
    add(figure, "figcaption", { textContent: grid.title });
    const label = `The map of the reward. ${grid.title}. The arrow keys read its values.`;
    this.plane = new Plane(figure, grid.bounds, replays[0]?.drawing.unit, label);
    const { svg, world } = this.plane;
    const place = { x: left, y: bottom, width, height, preserveAspectRatio: "none" };
    this.image = addSvg(world, "image", { ...place, style: "image-rendering: pixelated" });
    this.drawOutlines(replays);
    const [cellWidth, cellHeight] = this.cellSize;
    this.cursor = addSvg(world, "rect", {
      width: cellWidth,
      height: cellHeight,
      fill: "none",
      stroke: "white",
      ...HAIRLINE,
    });
    // The colour bar is part of the picture, so that a saved map has it.
    const shrink = width / 400;
    svg.setAttribute("viewBox", `0 0 ${width} ${height + 52 * shrink}`);
    const barPlace = `translate(0 ${height}) scale(${shrink})`;
    this.colourBar = addSvg(svg, "g", {
      class: "ramp",
      transform: barPlace,
      "font-size": 12,
      "font-family": "sans-serif",
      fill: INK,
    });
    this.readout = add(figure, "p", { className: "value", ariaLive: "polite" });
    this.plane.addSaveButton(figure, "map");
    svg.tabIndex = 0;
    svg.onpointermove = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
        world.getScreenCTM().inverse(),
      );
      this.read([(x - left) / cellWidth, (y - bottom) / cellHeight]);
    };
    svg.onkeydown = (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
        event.key
      ];
      if (!move) return;
      event.preventDefault();
      this.read([this.at[0] + move[0], this.at[1] + move[1]]);
    };
  }

  drawOutlines(replays) {
    const { world } = this.plane;
    const scene = replays[0]?.drawing;
    const people = scene?.actors.filter((shape) => scene.trails.includes(shape[6])) ?? [];
    const shapes = scene?.backdrop ?? [];
    addBackdrop(world, people);
    const look = { fill: "none", ...HAIRLINE };
    addSvg(world, "path", {
      d: shapes.map(outline).join(""),
      stroke: INK,
      "stroke-width": 0.7,
      opacity: 0.6,
      ...look,
    });
    replays.forEach(({ drawing, policy }, index) => {
      const d = `M${pointsOf(drawing.poses[0]).join("L")}`;
      const stroke = policy ? colourOf(policy) : cssColour(drawing.actors[0][6]);
      const width = 2 * (replays.length - index); // so that both show where they agree
      addSvg(world, "path", { d, stroke: "white", "stroke-width": width + 1.5, ...look });
      addSvg(world, "path", { d, stroke, "stroke-width": width + 0.5, ...look });
    });
  }

  /** Show the sum of the terms with these indices, at one speed and heading. */
  show(terms, speed, heading) {
    const { grid, layers } = this;
    const chosen = terms.map((term) => layers[grid.values[term][speed][heading]]);
    this.endings = layers[grid.endings[speed][heading]];
    this.values = this.endings.map((_, cell) => sum(chosen.map((layer) => layer[cell])));
    const [low, high] = extent(this.values.filter((_, cell) => this.endings[cell] < 0));
    const varies = high - low > 1e-4 * Math.abs(high); // by more than rounding
    const canvas = Object.assign(document.createElement("canvas"), {
      width: grid.cells,
      height: grid.cells,
    });
    const pixels = this.values.flatMap((value, cell) => {
      const ending = this.outcomes[this.endings[cell]];
      if (ending) return [...ENDINGS[ending === "success" ? ending : "failure"], 255];
      return [...rampColour(varies ? (value - low) / (high - low) : 0), 255];
    });
    canvas
      .getContext("2d")
      .putImageData(new ImageData(Uint8ClampedArray.from(pixels), grid.cells), 0, 0);
    this.image.setAttribute("href", canvas.toDataURL());
    this.drawColourBar(low, high, varies);
    this.read(this.at);
  }

  drawColourBar(low, high, varies) {
    const bar = this.colourBar;
    const write = (x, y, text, anchor = "start") =>
      (addSvg(bar, "text", { x, y, "text-anchor": anchor }).textContent = text);
    bar.replaceChildren();
    addSvg(bar, "rect", { width: 400, height: 52, fill: "white" });
    if (varies) {
      for (let x = 0; x < 240; x += 4) {
        addSvg(bar, "rect", {
          x: 12 + x,
          y: 12,
          width: 4.5,
          height: 12,
          fill: `rgb(${rampColour(x / 236).map(Math.round)})`,
        });
      }
      write(12, 40, formatNumber(low));
      write(132, 40, "reward of a step", "middle");
      write(252, 40, formatNumber(high), "end");
    } else if (this.values.every((value) => !value)) {
      write(12, 22, "It is 0, so it has no picture. It may need another");
      write(12, 40, "speed or heading, a change, or a weight.");
    } else if (Number.isFinite(low)) {
      write(12, 30, `It is ${formatNumber(low)} wherever nothing happens.`);
    }
    Object.entries(ENDINGS).forEach(([name, colour], row) => {
      addSvg(bar, "rect", {
        x: 316,
        y: 11 + 18 * row,
        width: 12,
        height: 12,
        fill: `rgb(${colour})`,
        stroke: NEUTRAL,
      });
      write(334, 22 + 18 * row, name);
    });
  }

  read(cell) {
    const { cells, bounds } = this.grid;
    this.at = cell.map((index) => Math.min(Math.max(Math.floor(index), 0), cells - 1));
    const corner = this.at.map((index, axis) => bounds[axis] + index * this.cellSize[axis]);
    const centre = corner.map((value, axis) => formatNumber(value + this.cellSize[axis] / 2));
    const index = this.at[1] * cells + this.at[0];
    const ending = this.outcomes[this.endings[index]];
    this.cursor.setAttribute("transform", placement(...corner, 0));
    this.readout.textContent = `At (${centre.join(", ")}): ${formatNumber(this.values[index])}`;
    if (ending) this.readout.append(`, and ${ending}`);
  }
}

async function addMap(parent, map, { library }) {
  const block = add(parent, "div", { className: "block wide map" });
  const controls = add(block, "div", { className: "controls" });
  const headings = map.headings.map((degrees) =>
    degrees === null ? "to the goal" : `${degrees}°`,
  );
  const term = addMenu(controls, "term", [TOTAL, ...map.terms], show);
  const heading = addMenu(controls, "heading", headings, show);
  const speed = addMenu(
    controls,
    "robot's speed",
    map.speeds.map((value) => `${formatNumber(value)} m/s`),
    show,
  );
  const views = add(block, "div", { className: "views" });
  const panels = [];

  function show() {
    const terms = term.selectedIndex ? [term.selectedIndex - 1] : [...map.terms.keys()];
    for (const panel of panels) panel.show(terms, speed.selectedIndex, heading.selectedIndex);
  }

  const entries = library.entries.filter(({ episode }) => episode === map.episode).slice(0, 2);
  const opened = await Promise.all(entries.map((entry) => library.open(entry)));
  const replays = opened.filter(({ drawing }) => drawing);
  for (const grid of map.grids) {
    panels.push(new MapPanel(views, grid, await unpack(grid.layers), map.outcomes, replays));
  }
  show();
  const legend = add(block, "div", { className: "scene-legend" });
  for (const replay of replays) {
    const entry = add(legend, "span");
    addSwatch(
      entry,
      replay.policy ? colourOf(replay.policy) : cssColour(replay.drawing.actors[0][6]),
    );
    entry.append(`the path of ${replay.policy || replay.episode}: ${describeEnd(replay)}`);
  }
  addNote(
    block,
    "The robot holds that speed and heading, in mid-episode, and any people (the discs) stand where they " +
      "start. 0° is to the right.",
  );
  if (map.shaping.length) {
    addNote(
      block,
      `Potential shaping (${map.shaping.join(", ")}) is shown as its gain over standing still. ` +
        "What it pays at rest favours no behaviour, but would look like a reward for running away.",
    );
  }
}
