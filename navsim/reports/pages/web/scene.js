// An episode from above. A shape is x, y, half length, half width, yaw, radius and colour.

const HAIRLINE = { "vector-effect": "non-scaling-stroke" };
const INK = "#0f172a"; // a scene is light in either theme, as its task chose the colours
const LONG = 2; // width over height, from which two scenes stand one above the other
const MOST_DOTS = 400; // in the trail of an actor other than the robot

function addSvg(parent, tag, attributes = {}) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  return setAttributes(node, attributes);
}

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function cssColour(colour) {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

function placement(x, y, yaw) {
  return `translate(${x.toFixed(3)} ${y.toFixed(3)}) rotate(${((yaw * 180) / Math.PI).toFixed(1)})`;
}

/** Return a shape as part of an SVG path. All go anticlockwise, so that overlaps leave no hole. */
function outline([x, y, halfLength, halfWidth, yaw, radius]) {
  if (radius) {
    const half = `a${radius} ${radius} 0 1 1`;
    return `M${x - radius} ${y}${half} ${2 * radius} 0${half} ${-2 * radius} 0Z`;
  }
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  const corners = [
    [1, 1],
    [-1, 1],
    [-1, -1],
    [1, -1],
  ].map(([ahead, left]) => {
    const [dx, dy] = [ahead * halfLength, left * halfWidth];
    return `${(x + cos * dx - sin * dy).toFixed(3)} ${(y + sin * dx + cos * dy).toFixed(3)}`;
  });
  return `M${corners.join("L")}Z`;
}

/** Draw shapes that stand still. Neighbours of one colour share a path, as a map has thousands. */
function addBackdrop(parent, shapes) {
  const layers = [];
  for (const shape of shapes) {
    if (layers.at(-1)?.colour !== shape[6]) layers.push({ colour: shape[6], parts: [] });
    layers.at(-1).parts.push(outline(shape));
  }
  for (const { colour, parts } of layers) {
    const fill = cssColour(colour);
    // A hairline of its own colour closes the seams between the boxes of a map.
    addSvg(parent, "path", {
      d: parts.join(""),
      fill,
      stroke: fill,
      "stroke-width": 0.6,
      ...HAIRLINE,
    });
  }
}

function pointsOf([xs, ys]) {
  return xs.map((x, step) => `${x.toFixed(3)} ${ys[step].toFixed(3)}`);
}

/** An SVG picture of a part of the plane, with y up, and a scale bar if lengths have a unit. */
class Plane {
  constructor(parent, bounds, unit, label) {
    this.svg = addSvg(parent, "svg", { class: "scene", role: "img", "aria-label": label });
    this.frame = addSvg(this.svg, "svg");
    this.world = addSvg(this.frame, "g", { transform: "scale(1 -1)" });
    this.scaleBar = addSvg(this.frame, "g", { class: "scale" });
    this.unit = unit;
    this.look(bounds);
  }

  look([left, bottom, right, top]) {
    const [width, height] = [right - left, top - bottom];
    this.size = Math.max(width, height);
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    setAttributes(this.frame, { width, height, viewBox: `${left} ${-top} ${width} ${height}` });
    if (this.unit) this.drawScaleBar(left, bottom, width);
  }

  drawScaleBar(left, bottom, width) {
    const decade = 10 ** Math.floor(Math.log10(width / 5));
    const length = decade * [5, 2, 1].find((step) => step === 1 || step * decade <= width / 5);
    // Drawn at a usual size and scaled down, since browsers round tiny fonts.
    const shrink = 1 / (this.svg.getScreenCTM()?.a || 420 / this.size);
    const span = length / shrink;
    const label = `${formatNumber(length)} ${this.unit}`;
    this.scaleBar.replaceChildren();
    this.scaleBar.setAttribute(
      "transform",
      `translate(${left} ${-bottom}) scale(${shrink}) translate(12 -10)`,
    );
    addSvg(this.scaleBar, "rect", {
      x: -5,
      y: -24,
      width: Math.max(span, 32) + 10,
      height: 29,
      fill: "white",
      opacity: 0.8,
    });
    addSvg(this.scaleBar, "path", {
      d: `M0 -5V0H${span}V-5`,
      fill: "none",
      stroke: INK,
      "stroke-width": 1.5,
    });
    addSvg(this.scaleBar, "text", {
      y: -9,
      "font-size": 12,
      "font-family": "sans-serif",
      fill: INK,
    }).textContent = label;
  }

  addSaveButton(parent, name) {
    const save = () => {
      const text = new XMLSerializer().serializeToString(this.svg);
      download(new Blob([text], { type: "image/svg+xml" }), `${name}.svg`);
    };
    addButton(add(parent, "div", { className: "tools" }), "SVG", save, {
      ariaLabel: `Save ${name} as SVG`,
    });
  }
}

class Scene {
  constructor(parent, drawing, pathColour) {
    this.drawing = drawing;
    this.plane = new Plane(parent, drawing.bounds, drawing.unit, "The scene from above");
    addBackdrop(this.plane.world, drawing.backdrop);
    const trails = addSvg(this.plane.world, "g", { fill: "none", "stroke-linecap": "round" });
    this.actors = drawing.actors.map((shape, index) => this.addActor(shape, index, trails));
    if (pathColour) this.actors[0].trail.setAttribute("stroke", pathColour);
  }

  addActor([, , halfLength, halfWidth, , radius, colour], index, trails) {
    const fill = cssColour(colour);
    const poses = this.drawing.poses[index];
    const node = addSvg(this.plane.world, "g", index ? {} : { class: "robot" });
    addSvg(node, "path", { d: outline([0, 0, halfLength, halfWidth, 0, radius]), fill });
    const actor = { node, poses };
    if (index === 0 || this.drawing.trails.includes(colour)) {
      const look = { stroke: fill, "stroke-width": 2.2, opacity: 0.85, ...HAIRLINE };
      actor.trail = addSvg(trails, "path", { class: index ? "dotted-trail" : "trail", ...look });
      actor.points = pointsOf(poses);
    }
    if (this.drawing.marks.includes(colour)) {
      const look = { fill: "none", stroke: fill, "stroke-width": 2, ...HAIRLINE };
      actor.ring = addSvg(node, "circle", { class: "mark", ...look });
    }
    return actor;
  }

  /** Show a step. Zoomed in, the view follows the robot, as far as the scene's edges allow. */
  show(step, zoom = 1) {
    const [left, bottom, right, top] = this.drawing.bounds;
    const [xs, ys] = this.drawing.poses[0];
    const window = (at, low, high) => {
      const span = (high - low) / zoom;
      const start = Math.min(Math.max(at - span / 2, low), high - span);
      return [start, start + span];
    };
    const [across, up] = [window(xs[step], left, right), window(ys[step], bottom, top)];
    this.showWithin(step, [across[0], up[0], across[1], up[1]]);
  }

  /** Show the last step, in a square around the robot's path. */
  showPath() {
    const [xs, ys] = this.drawing.poses[0];
    const [[left, right], [bottom, top]] = [extent(xs), extent(ys)];
    const half = Math.max(0.7 * (right - left), 0.7 * (top - bottom), this.plane.size / 8);
    const [x, y] = [(left + right) / 2, (bottom + top) / 2];
    this.showWithin(xs.length - 1, [x - half, y - half, x + half, y + half]);
  }

  showWithin(step, bounds) {
    this.plane.look(bounds);
    this.actors.forEach(({ node, poses, trail, points, ring }, index) => {
      node.setAttribute("transform", placement(...poses.map((values) => values[step])));
      ring?.setAttribute("r", this.plane.size / 22);
      if (!trail) return;
      const past = points.slice(0, step + 1);
      // Another actor may leave and come back elsewhere, so its trail is dots and not a line.
      const every = Math.max(Math.ceil(points.length / MOST_DOTS), 2);
      const dots = () => past.filter((_, k) => k % every === 0).map((point) => `M${point}h0.001`);
      trail.setAttribute("d", index ? dots().join("") : `M${past.join("L")}`);
    });
  }
}

/** An environment's own pictures, which may be fewer than its steps. */
class Film {
  constructor(parent, film) {
    this.film = film;
    this.image = add(parent, "img", { className: "scene", alt: "The environment's own picture" });
  }

  show(step) {
    const frame = this.film.steps.findLastIndex((filmed) => filmed <= step);
    this.image.src = `data:image/jpeg;base64,${this.film.frames[frame]}`;
  }
}

/** Add a replay's scene or film under a caption, and return it. A replay may have neither. */
function addView(parent, replay) {
  const figure = add(parent, "figure", { className: "view" });
  const caption = add(figure, "figcaption");
  if (replay.policy) addSwatch(caption, colourOf(replay.policy));
  const name = replay.policy ? `${replay.policy}, ${replay.episode}` : replay.episode;
  addName(caption, "span", `${name}: ${describeEnd(replay)}`);
  if (replay.film && !replay.drawing) return new Film(figure, replay.film);
  if (!replay.drawing) return null;
  const scene = new Scene(figure, replay.drawing, replay.policy && colourOf(replay.policy));
  const [left, bottom, right, top] = replay.drawing.bounds;
  parent.classList.toggle("long", right - left > LONG * (top - bottom));
  scene.plane.addSaveButton(figure, "scene");
  return scene;
}

function addSceneLegend(parent, replays) {
  const legend = add(parent, "div", { className: "scene-legend" });
  for (const [name, colour] of new Map(replays.flatMap(({ drawing }) => drawing?.legend ?? []))) {
    const entry = add(legend, "span");
    addSwatch(entry, cssColour(colour));
    entry.append(name);
  }
}
