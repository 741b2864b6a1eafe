// Plays one replay, or two on one clock: the scene, the reward so far, and the traces.

const SPEEDS = [0.25, 0.5, 1, 2, 4, 16];
const ZOOMS = [1, 2, 4, 8, 16];
const LONGEST_PLAY = 30; // seconds, at the speed that is chosen for a new replay
const TRACE_MARGIN = { l: 46, r: 10, t: 4, b: 20 }; // page.css places the cursor by these

/** Return each term's reward at each moment. A step's is drawn at the moment that it ends. */
function rewardsOf({ terms }) {
  return terms.map(([name, values]) => [name, [0, ...values]]);
}

function returnToGo({ terms, gamma, length }) {
  const toGo = Array(length + 1).fill(0);
  for (let step = length - 1; step >= 0; step--) {
    toGo[step] = sum(terms.map(([, values]) => values[step])) + gamma * toGo[step + 1];
  }
  return toGo;
}

/** Return a replay's traces by their title, each with a value at every moment. */
function tracesOf(replay) {
  const traces = new Map();
  for (const [name, unit, values] of replay.traces) {
    traces.set(unit ? `${name} (${unit})` : name, { values });
  }
  for (const [name, values] of replay.actions) {
    traces.set(`action: ${name}`, { values: [values[0], ...values] });
  }
  for (const [term, values] of replay.terms) {
    traces.set(`reward: ${term}`, { values: [null, ...values], term });
  }
  if (replay.terms.length) traces.set("discounted return to go", { values: returnToGo(replay) });
  return traces;
}

/** What each term gave on a step, and up to it. */
class RewardTable {
  constructor(parent, replay) {
    const names = [...replay.terms.map(([name]) => name), "total"];
    const block = addTable(parent, {
      columns: [replay.policy || replay.episode, "this step", "sum so far", "discounted"],
      rows: names.map((name) => [name, "", "", ""]),
      words: [0],
    });
    block.classList.add("rewards");
    tableFitting.unobserve(block.firstChild); // it would flicker as its numbers change
    this.lines = block.querySelector("tbody").rows;
    this.terms = rewardsOf(replay).map(([, values]) => {
      const discounted = values.map((value, step) => value * replay.gamma ** Math.max(step - 1, 0));
      return [values, runningSums(values), runningSums(discounted)];
    });
  }

  show(step) {
    for (const column of [0, 1, 2]) {
      const values = this.terms.map((series) => series[column][step]);
      [...values, sum(values)].forEach((value, row) => {
        this.lines[row].cells[column + 1].firstChild.textContent = formatNumber(value);
      });
    }
  }
}

class Stage {
  constructor(parent, library) {
    this.library = library;
    this.node = add(parent, "div", { className: "player" });
    const controls = add(this.node, "div", { className: "controls" });
    this.button = addButton(controls, "Play", () => (this.timer ? this.pause() : this.play()), {
      className: "play",
    });
    this.slider = add(controls, "input", { type: "range", min: 0, ariaLabel: "time" });
    this.slider.oninput = () => {
      this.pause();
      this.showMoment();
    };
    this.clock = add(controls, "output");
    this.speed = addMenu(
      controls,
      "speed",
      SPEEDS.map((speed) => `${speed}×`),
      () => {
        if (this.timer) this.play();
      },
    );
    this.zoom = addMenu(
      controls,
      "zoom",
      ZOOMS.map((zoom) => `${zoom}×`),
      () => this.showMoment(),
    );
    const columns = add(this.node, "div", { className: "stage" });
    this.left = add(columns, "div");
    this.right = add(columns, "div", { className: "traces" });
    this.charts = [];
  }

  /** Show these entries of the library, at their end, where the trails show the whole episode. */
  async load(entries) {
    this.pause();
    this.wanted = entries;
    this.node.ariaBusy = true;
    const replays = await Promise.all(entries.map((entry) => this.library.open(entry)));
    if (this.wanted !== entries) return; // others were chosen meanwhile
    this.replays = replays;
    this.dt = Math.min(...replays.map(({ dt }) => dt));
    const seconds = Math.max(...replays.map(({ length, dt }) => length * dt));
    this.slider.max = Math.ceil(seconds / this.dt - 1e-6);
    this.slider.value = this.slider.max;
    if (seconds > LONGEST_PLAY * SPEEDS[this.speed.selectedIndex] || !this.views) {
      const fastEnough = SPEEDS.find((speed) => speed >= 1 && seconds <= LONGEST_PLAY * speed);
      this.speed.value = `${fastEnough ?? SPEEDS.at(-1)}×`;
    }
    this.drawScenes();
    this.drawTraces(seconds);
    this.showMoment();
    this.node.ariaBusy = false;
  }

  drawScenes() {
    this.left.replaceChildren();
    const scenes = add(this.left, "div", { className: "views" });
    this.views = this.replays.map((replay) => addView(scenes, replay));
    this.zoom.parentNode.hidden = !this.replays.some(({ drawing }) => drawing);
    addSceneLegend(this.left, this.replays);
    const tables = add(this.left, "div", { className: "reward-tables" });
    this.tables = this.replays.map(
      (replay) => replay.terms.length && new RewardTable(tables, replay),
    );
  }

  /** Draw a chart of each quantity. Two replays share each chart, and so its scale. */
  drawTraces(seconds) {
    for (const chart of this.charts) chart.remove();
    this.charts = [];
    const all = this.replays.map(tracesOf);
    for (const title of new Set(all.flatMap((traces) => [...traces.keys()]))) {
      const having = this.replays.map((replay, index) => ({
        replay,
        index,
        ...all[index].get(title),
      }));
      const series = having.filter(({ values }) => values);
      const isSilentTerm = series.every(
        ({ term, values }) => term && values.every((value) => !value),
      );
      if (isSilentTerm) continue;
      const chart = new Chart(this.right, title, "trace-chart");
      const layout = {
        margin: TRACE_MARGIN,
        hovermode: "x",
        xaxis: {
          range: [0, seconds],
          ticksuffix: " s",
          nticks: 5,
          automargin: false,
          fixedrange: true,
        },
        yaxis: { nticks: 4, automargin: false, fixedrange: true },
      };
      chart.draw(
        series.map((one) => this.lineOf(one)),
        layout,
        { xUnit: "s" },
      );
      this.charts.push(chart);
    }
  }

  lineOf({ replay, index, values, term }) {
    const times = values.map((_, step) => step * replay.dt);
    const isAlone = this.replays.length === 1;
    const name = replay.policy || term;
    const label = isAlone ? "" : replay.policy || replay.episode;
    const line = lineTrace(label, name ? colourOf(name) : NEUTRAL, times, values);
    line.line.simplify = false; // Plotly would otherwise skip points that are close together
    if (!isAlone) line.line.width = index ? 1.3 : 2.8; // so that both show where they agree
    if (index && !replay.policy) line.line.dash = "dot";
    return line;
  }

  showMoment() {
    const moment = this.slider.valueAsNumber;
    const seconds = moment * this.dt;
    this.clock.textContent = `step ${moment}, ${seconds.toFixed(this.dt < 0.1 ? 2 : 1)} s`;
    this.right.style.setProperty("--at", moment / this.slider.max);
    this.replays.forEach((replay, index) => {
      const step = Math.min(Math.floor(seconds / replay.dt + 1e-6), replay.length);
      this.views[index]?.show(step, ZOOMS[this.zoom.selectedIndex]);
      if (this.tables[index]) this.tables[index].show(step);
    });
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.button.textContent = "Play";
  }

  play() {
    this.pause();
    if (this.slider.value === this.slider.max) this.slider.value = 0;
    this.button.textContent = "Pause";
    const stepsASecond = SPEEDS[this.speed.selectedIndex] / this.dt;
    const from = this.slider.valueAsNumber;
    const began = performance.now();
    this.timer = setInterval(() => {
      this.slider.value = from + (stepsASecond * (performance.now() - began)) / 1000;
      this.showMoment();
      if (this.slider.value === this.slider.max) this.pause();
    }, 40);
  }

  reveal() {
    this.button.focus({ preventScroll: true });
    this.node.closest("section").scrollIntoView();
  }
}
