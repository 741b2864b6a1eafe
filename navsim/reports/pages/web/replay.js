// An environment's own pictures, which may be fewer than the frames.
function addFilm(parent, { film, steps }) {
  const image = add(parent, "img", { className: "scene", alt: "The environment's own picture" });
  return (frame) => {
    const nearest = film.steps.findLastIndex((step) => step <= steps[frame]);
    image.src = `data:image/jpeg;base64,${film.frames[nearest]}`;
  };
}

function panelsOf({ traces, actions, terms, rewards, sums, counts, toGo, gamma }) {
  const ofTerms = (isShown, line) =>
    Object.fromEntries(terms.flatMap((term, k) => (isShown(counts[k]) ? [[term, line(k)]] : [])));
  return [
    ...traces.map(([name, unit, values]) => [
      unit ? `${name} (${unit})` : name,
      { [name]: values },
    ]),
    ["action", actions],
    [
      "reward per step",
      ofTerms(
        (count) => count > 1,
        (k) => rewards[k],
      ),
    ],
    // A bonus that comes once would flatten the steady terms, so it has a panel of its own.
    [
      "one-off rewards",
      ofTerms(
        (count) => count === 1,
        (k) => sums[k].map((own, f) => own - (sums[k][f - 1] ?? 0)),
      ),
    ],
    [`return to go (γ = ${gamma})`, { "return to go": toGo }],
  ]
    .map(([title, lines]) => ({ title, lines }))
    .filter(({ lines }) => Object.keys(lines).length);
}

// Plots the traces up to that time, and returns the function that moves their cursor to a frame.
function addTraces(parent, replay, until) {
  const [panels, terms, seconds] = [
    panelsOf(replay),
    replay.terms,
    replay.steps.map((step) => step * replay.dt),
  ];
  const layout = {
    height: 86 * panels.length + 40,
    margin: { l: 50, r: 10, t: 20, b: 36 },
    grid: { rows: panels.length, columns: 1, ygap: 0.5 },
    hovermode: "x unified",
    xaxis: { title: { text: "seconds" }, range: [0, until] },
    annotations: [],
  };
  const lines = panels.flatMap(({ title, lines }, row) => {
    const yaxis = row ? `y${row + 1}` : "y";
    const names = Object.keys(lines);
    // A term keeps its colour from one replay to the next.
    const colours = names.map((name, k) =>
      colourOf(terms.includes(name) ? terms.indexOf(name) : k),
    );
    const key = names.map((name, k) => `<span style="color:${colours[k]}">${plain(name)}</span>`);
    const named = names.length > 1 || !title.startsWith(names[0]);
    layout[yaxis.replace("y", "yaxis")] = { nticks: 4 };
    layout.annotations.push({
      text: `<b>${plain(title)}</b>${named ? `${names.length > 2 ? "<br>" : "  "}${key.join("  ")}` : ""}`,
      showarrow: false,
      align: "left",
      xref: "paper",
      x: 0,
      xanchor: "left",
      yref: `${yaxis} domain`,
      y: 1,
      yanchor: "bottom",
      font: { size: 11 },
    });
    return names.map((name, k) => ({
      x: seconds,
      y: lines[name],
      yaxis,
      name: plain(name),
      mode: "lines",
      showlegend: false, // the titles name them
      line: { color: colours[k], width: 1.5 },
    }));
  });
  const plot = addChart(parent, "replay")(lines, layout);
  const cursor = {
    type: "line",
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: "#64748b", width: 1 },
  };
  return (frame) =>
    Plotly.relayout(plot, { shapes: [{ ...cursor, x0: seconds[frame], x1: seconds[frame] }] });
}

// What each term gave on a step, and so far. Returns the function that moves it to a frame.
function addRewards(parent, { terms, rewards, sums, steps }) {
  const names = [...terms, "total"];
  const section = addTable(parent, {
    title: "",
    columns: ["term", "this step", "so far"],
    words: [0],
    rows: names.map((name) => [name, "", ""]),
  });
  section.className = "rewards";
  const [, ...lines] = section.querySelectorAll("tr");
  return (frame) => {
    section.firstChild.textContent = `Reward at step ${steps[frame]}`;
    [rewards, sums]
      .map((table) => table.map((own) => own[frame]))
      .forEach((values, column) =>
        [...values, sum(values)].forEach(
          (value, k) => (lines[k].cells[column + 1].textContent = figure(value + 0)),
        ),
      );
  };
}

// One replay, chosen from a menu. `show` moves it to a time; past its end, it stays there.
function addPlayer(parent, { replays, shapes }, first, onchange) {
  const node = add(parent, "div", { className: "player" });
  const menu = addMenu(
    node,
    "episode",
    replays.map(({ label }) => label),
    first,
    onchange,
  );
  const stage = add(node, "div", { className: "stage" });
  let replay, movers;
  return {
    node,
    menu,
    clear() {
      stage.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
      stage.replaceChildren();
    },
    load(until) {
      replay = replays[menu.selectedIndex];
      const side = add(stage, "div");
      const view = replay.drawing
        ? addScene(side, replay.drawing, shapes)
        : replay.film && addFilm(side, replay);
      movers = [view, addRewards(side, replay), addTraces(stage, replay, until)].filter(Boolean);
    },
    show(seconds) {
      const step = Math.min(Math.floor(seconds / replay.dt + 1e-6), replay.steps.at(-1));
      const frame = replay.steps.findLastIndex((own) => own <= step);
      for (const move of movers) move(frame);
    },
  };
}

// One player, or two side by side on one clock. Returns the function that shows a replay by its index.
function addPlayers(parent, data, areTwo) {
  const { replays } = data;
  const controls = add(parent, "div", { className: "controls" });
  const button = add(controls, "button", { textContent: "Play" });
  const slider = add(controls, "input", {
    type: "range",
    min: 0,
    ariaLabel: "time",
    title: "The arrow keys move by one step",
  });
  const clock = add(controls, "output");
  const choice = add(controls, "label", { hidden: replays.length < 2 });
  const both = add(choice, "input", { type: "checkbox", checked: areTwo, onchange: load });
  choice.append(" side by side");
  const row = add(parent, "div", { className: "players" });
  const all = replays.slice(0, 2).map((_, k) => addPlayer(row, data, k, k ? load : pair));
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
    const shown = players.map(({ menu }) => replays[menu.selectedIndex]);
    for (const player of players)
      player.load(Math.max(...shown.map((own) => own.steps.at(-1) * own.dt)));
    dt = Math.min(...shown.map((replay) => replay.dt));
    // It opens at the end, where the trail shows the whole episode.
    slider.max = Math.max(
      ...shown.map((replay) => Math.ceil((replay.steps.at(-1) * replay.dt) / dt - 1e-6)),
    );
    slider.value = slider.max;
    show();
  }
  // The second follows the first to its episode, where another variant has that.
  function pair() {
    const [first, second] = all.map(({ menu }) => replays[menu.selectedIndex]);
    const fits = ({ seed, variant }) => seed === first.seed && variant !== first.variant;
    if (second && !fits(second) && replays.some(fits))
      all[1].menu.selectedIndex = replays.findIndex(fits);
    load();
  }

  slider.oninput = () => {
    pause();
    show();
  };
  button.onclick = () => (timer ? pause() : play());
  pair();
  return (index) => {
    all[0].menu.selectedIndex = index;
    pair();
    button.focus({ preventScroll: true });
    controls.scrollIntoView();
  };
}
