const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]]; // viridis
const ENDS = { success: [255, 255, 255], failure: [150, 156, 165] };

function rampColour(fraction) {
  const at = Math.min(Math.max(fraction, 0), 1) * (RAMP.length - 1);
  const k = Math.min(Math.floor(at), RAMP.length - 2);
  return RAMP[k].map((part, c) => part + (at - k) * (RAMP[k + 1][c] - part));
}

// What a step that ends at each place is rewarded, under the paths of the replays on that scene.
function addMap(parent, { map, replays, shapes }) {
  const { bounds: [left, bottom, right, top], cells, terms, outcomes } = map;
  const layer = (index, Kind) => new Kind(Uint8Array.from(atob(map.layers[index]), (c) => c.charCodeAt(0)).buffer);
  const section = add(parent, "section", { className: "map" });
  add(section, "h2", { textContent: "The reward of a step at each place" });
  const controls = add(section, "div", { className: "controls" });
  const [term, heading, speed] = [
    ["term", ["total", ...terms], 0],
    ["heading", map.headings.map((own) => (own === null ? "to the goal" : `${own}°`)), 0],
    ["speed", map.speeds.map((own) => `${figure(own)} m/s`), 0],
  ].map(([name, labels, first]) => addMenu(add(controls, "label", { textContent: `${name} ` }), name, labels, first, show));
  const box = add(section, "div", { className: "chart" });
  const [svg, world] = addWorld(box, map.bounds, "The map of the reward. The arrow keys read its values.");
  const size = { width: right - left, height: top - bottom };
  const image = addSvg(world, "image", { x: left, y: bottom, ...size, preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  const here = replays.filter(({ seed, drawing }) => seed === map.seed && drawing).slice(0, 2);
  const outlines = addSvg(addSvg(world, "svg", { x: left, y: bottom, ...size, viewBox: `${left} ${bottom} ${size.width} ${size.height}` }), "g");
  for (const index of here[0]?.drawing.backdrop ?? []) {
    Object.entries({ fill: "none", stroke: "#0f172a", "stroke-width": 0.7, opacity: 0.6, ...HAIRLINE })
      .reduce((node, pair) => (node.setAttribute(...pair), node), addShape(outlines, shapes[index]));
  }
  const paths = here.map(({ drawing, steps, label }, k) => {
    const [path, stroke] = [pathOf(drawing, steps.length), ["#ffb000", "#ff3d3d"][k]];
    addSvg(outlines, "polyline", { points: path.map(([x, y]) => `${x},${y}`).join(" "), fill: "none", stroke, "stroke-width": 2, ...HAIRLINE });
    addSvg(outlines, "circle", { cx: path.at(-1)[0], cy: path.at(-1)[1], r: size.width / 90, fill: stroke });
    return `${k ? "Red" : "Orange"} is ${label}.`;
  });
  const cursor = addSvg(world, "rect", { width: size.width / cells, height: size.height / cells, fill: "none", stroke: "#ff3d3d", ...HAIRLINE });
  const ramp = add(box, "div", { className: "ramp" });
  const readout = add(box, "p", { className: "value", ariaLive: "polite" });
  addSaveScene(box, svg, "map");
  add(section, "p", { className: "quiet", textContent: "The robot holds that speed and heading, in mid-episode, and any " +
    `people stand where they start. 0° is to the right. ${paths.join(" ")}` });
  let values, endings, at = [cells / 2, cells / 2];

  function read([column, row]) {
    at = [column, row].map((own) => Math.min(Math.max(Math.floor(own), 0), cells - 1));
    const [x, y, k] = [left + (at[0] * size.width) / cells, bottom + (at[1] * size.height) / cells, at[1] * cells + at[0]];
    cursor.setAttribute("transform", placed(x, y, 0));
    const place = [x + size.width / cells / 2, y + size.height / cells / 2].map((own) => own.toFixed(3)).join(", ");
    readout.textContent = `At (${place}): ${figure(values[k])}${endings[k] < 0 ? "" : `, and ${outcomes[endings[k]]}`}`;
  }
  function show() {
    const pick = (table) => table[speed.selectedIndex][heading.selectedIndex];
    const chosen = map.values.filter((_, k) => !term.selectedIndex || k === term.selectedIndex - 1);
    const layers = chosen.map((own) => layer(pick(own), Float32Array));
    [values, endings] = [layers[0].map((_, k) => sum(layers.map((own) => own[k]))), layer(pick(map.endings), Int8Array)];
    const open = values.filter((_, k) => endings[k] < 0);
    const [low, high] = [Math.min(...open), Math.max(...open)];
    const varies = high - low > 1e-4 * Math.abs(high); // by more than rounding
    const canvas = Object.assign(document.createElement("canvas"), { width: cells, height: cells });
    const colour = (k) => (endings[k] < 0 ? rampColour(varies ? (values[k] - low) / (high - low) : 0) : ENDS[endings[k] ? "failure" : "success"]);
    const pixels = Uint8ClampedArray.from([...values.keys()].flatMap((k) => [...colour(k), 255]));
    canvas.getContext("2d").putImageData(new ImageData(pixels, cells), 0, 0);
    image.setAttribute("href", canvas.toDataURL());
    ramp.replaceChildren();
    if (!varies && values.every((own) => Math.abs(own - values[0]) <= 1e-4 * Math.abs(own))) {
      ramp.append(`This has no picture here: it is ${figure(values[0])} at every place. It may depend on the speed, on a change of ` +
        "motion or on time, or its weight may be 0.");
    } else if (varies) {
      ramp.append(figure(low));
      add(ramp, "i", { className: "colours", style: `background: linear-gradient(to right, ${RAMP.map((own) => `rgb(${own})`)})` });
      ramp.append(figure(high));
    } else if (open.length) ramp.append(`It is ${figure(low)} wherever nothing happens.`);
    for (const [name, own] of Object.entries(ENDS)) {
      const key = add(ramp, "span");
      add(key, "i", { style: `background: rgb(${own})` });
      key.append(` ${name}`);
    }
    read(at);
  }

  svg.tabIndex = 0;
  svg.onpointermove = ({ clientX: x, clientY: y }) => {
    const point = new DOMPoint(x, y).matrixTransform(world.getScreenCTM().inverse());
    read([((point.x - left) / size.width) * cells, ((point.y - bottom) / size.height) * cells]);
  };
  svg.onkeydown = (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!move) return;
    event.preventDefault();
    read(at.map((own, k) => own + move[k]));
  };
  show();
}
