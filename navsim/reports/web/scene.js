function addSvg(parent, tag, attributes = {}) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const HAIRLINE = { "vector-effect": "non-scaling-stroke" };
const cssColour = (colour) => `#${colour.toString(16).padStart(6, "0")}`;
const poseAt = (actor, frame) => actor.map((values) => values[frame] ?? values[0]);
const pathOf = ({ poses: [robot] }, frames) => Array.from({ length: frames }, (_, k) => poseAt(robot, k));
const placed = (x, y, yaw) => `translate(${x} ${y}) rotate(${(yaw * 180) / Math.PI})`;

function addShape(parent, [x, y, length, width, yaw, radius, colour]) {
  const look = { fill: cssColour(colour), transform: placed(x, y, yaw) };
  if (radius) return addSvg(parent, "circle", { r: radius, ...look });
  const box = { x: -length, y: -width, width: 2 * length, height: 2 * width };
  // A hairline of its own colour closes the seams between the boxes of a map.
  return addSvg(parent, "rect", { ...box, ...look, stroke: look.fill, "stroke-width": 0.6, ...HAIRLINE });
}

function addScaleBar(svg, [length, label], left, bottom, em) {
  const bar = addSvg(svg, "g", { class: "scale", transform: placed(left + 1.5 * em, bottom - 1.5 * em, 0) });
  addSvg(bar, "rect", { x: -em / 3, y: -1.6 * em, width: length + em / 1.5, height: 2 * em,
    fill: "white", opacity: 0.85 });
  addSvg(bar, "path", { d: `M0 ${-em / 3} V0 H${length} V${-em / 3}`, fill: "none",
    stroke: "#0f172a", "stroke-width": 1.5, ...HAIRLINE });
  // Scaled down from a usual size, since browsers round tiny fonts.
  addSvg(bar, "text", { y: -8, "font-size": 16, transform: `scale(${em / 16})` }).textContent = label;
}

// An empty picture of those bounds, and its group in which y points up.
function addWorld(parent, [left, bottom, right, top], label) {
  const viewBox = `${left} ${-top} ${right - left} ${top - bottom}`;
  const svg = addSvg(parent, "svg", { class: "scene", viewBox, role: "img", "aria-label": label });
  return [svg, addSvg(svg, "g", { transform: "scale(1 -1)" })];
}

function addSaveScene(parent, svg, name) {
  const button = add(add(parent, "div", { className: "save" }), "button", { textContent: "SVG", ariaLabel: `Save ${name} as SVG` });
  button.onclick = () => download(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), `${name}.svg`);
}

// Draws the scene, and returns the function that moves it to a frame.
function addScene(parent, drawing, shapes) {
  const { bounds: [left, bottom, right, top], scale, backdrop, actors, poses } = drawing;
  const box = add(parent, "div", { className: "chart" });
  const [svg, world] = addWorld(box, drawing.bounds, "The scene from above");
  for (const index of backdrop) addShape(world, shapes[index]);
  const trail = addSvg(world, "polyline", { class: "trail", fill: "none", stroke: "#2563eb", "stroke-width": 2,
    opacity: 0.5, ...HAIRLINE });
  const nodes = actors.map((shape) => addShape(world, shape));
  nodes[0].classList.add("robot");
  if (scale) addScaleBar(svg, scale, left, -bottom, Math.max(right - left, top - bottom) / 30);
  addSaveScene(box, svg, "scene");
  return (frame) => {
    nodes.forEach((node, k) => node.setAttribute("transform", placed(...poseAt(poses[k], frame))));
    trail.setAttribute("points", pathOf(drawing, frame + 1).map(([x, y]) => `${x},${y}`).join(" "));
  };
}

// A small picture of a whole episode: its path, or for a task with no scene its first trace.
function addThumbnail(parent, { drawing, steps, traces }, shapes) {
  const size = 208;
  const pen = add(parent, "canvas", { width: size, height: size }).getContext("2d");
  const path = drawing ? pathOf(drawing, steps.length) : (traces[0]?.[2] ?? []).map((y, k) => [steps[k], y]);
  const [xs, ys] = [0, 1].map((axis) => path.map((point) => point[axis]));
  const [left, right, bottom, top] = [xs, ys].flatMap((own) => [Math.min(...own), Math.max(...own)]);
  const least = drawing ? (drawing.bounds[2] - drawing.bounds[0]) / 3 : 1e-9;
  let spans = [right - left, top - bottom].map((span) => Math.max(1.4 * span, least));
  if (drawing) spans = spans.map(() => Math.max(...spans));
  const toPicture = new DOMMatrix().translate(size / 2, size / 2).scale(size / spans[0], -size / spans[1])
    .translate(-(left + right) / 2, -(bottom + top) / 2);
  function fill([, , length, width, , radius, colour], [x, y, yaw]) {
    pen.setTransform(toPicture.translate(x, y).rotate((yaw * 180) / Math.PI));
    pen.fillStyle = cssColour(colour);
    pen.beginPath();
    if (radius) pen.arc(0, 0, radius, 0, 2 * Math.PI);
    else pen.rect(-length, -width, 2 * length, 2 * width);
    pen.fill();
  }
  for (const shape of (drawing?.backdrop ?? []).map((index) => shapes[index])) fill(shape, [shape[0], shape[1], shape[4]]);
  Object.assign(pen, { strokeStyle: "#2563eb", lineWidth: 3, lineJoin: "round" }).resetTransform();
  pen.beginPath();
  for (const { x, y } of path.map(([x, y]) => toPicture.transformPoint({ x, y }))) pen.lineTo(x, y);
  pen.stroke();
  drawing?.actors.forEach((shape, k) => fill(shape, poseAt(drawing.poses[k], steps.length - 1)));
}
