// Lays out a page: its header, its first screen, and each section's blocks.

const curves = new Curves(); // it outlives each version of a live page

// How each kind of block is drawn. `page` holds the replays, and the player once there is one.
const BLOCKS = {
  answer: addAnswer,
  table: addTable,
  bars: addBars,
  commands: addCommands,
  dots: addDots,
  failures: addFailures,
  episodes: addEpisodes,
  map: addMap,
  plane: addPlane,
  curves: (parent, block) => curves.show(parent, block),
  ranking: (parent, block) => new Ranking(parent, block),
  episode_player: (parent, _, page) => (page.player = new EpisodePlayer(parent, page.library)),
  pair_player: (parent, block, page) =>
    (page.player = new PairPlayer(parent, page.library, block.policies)),
};

function addAnswer(parent, { lines }) {
  const block = add(parent, "div", { className: "block answer" });
  for (const line of lines) addProse(block, "p", line);
}

function addHeader(parent, { kind, name, subtitle, command }) {
  const header = add(parent, "header");
  const title = add(header, "h1");
  add(title, "span", { className: "kind", textContent: `${kind} ` });
  addName(title, "span", name);
  addNote(header, subtitle);
  if (command) addCommand(header, command);
}

function anchorOf(title) {
  return title.toLowerCase().replaceAll(" ", "-");
}

function addNavigation(parent, titles) {
  const nav = add(parent, "nav", { ariaLabel: "Sections" });
  for (const title of titles) add(nav, "a", { href: `#${anchorOf(title)}`, textContent: title });
}

function addHeadlines(parent, headlines) {
  const row = add(parent, "div", { className: "headlines" });
  for (const { label, value, detail, tone } of headlines) {
    const card = add(row, "div", { className: `headline ${tone ?? ""}` });
    card.dataset.label = label;
    addName(card, "span", label, { className: "label" });
    const [amount, ...unit] = value.split(" ");
    const figure = add(card, "b", { textContent: amount });
    if (unit.length) add(figure, "small", { textContent: ` ${unit.join(" ")}` });
    addName(card, "span", detail, { className: "detail" });
  }
}

function addNotice(parent, { severity, message }) {
  const notice = add(parent, "details", { className: `notice ${severity}` });
  const line = addProse(notice, "summary", message);
  line.prepend(
    add(line, "b", { textContent: `${severity[0].toUpperCase()}${severity.slice(1)}. ` }),
  );
}

function render(data) {
  const main = document.querySelector("main");
  const page = { library: data.replays && new Library(data.replays) };
  const addBlocks = (parent, blocks) =>
    blocks.forEach((block) => BLOCKS[block.kind](parent, block, page));
  data.variants.forEach(colourOf);
  main.replaceChildren();
  addHeader(main, data);
  addNavigation(main, ["Overview", ...Object.keys(data.sections)]);

  const overview = add(main, "section", { id: "overview" });
  addHeadlines(overview, data.headlines);
  if (data.progress) add(overview, "p", { className: "progress", role: "status" });
  for (const notice of data.notices) addNotice(overview, notice);
  const glance = add(overview, "div", { className: "glance" });
  addBlocks(add(glance, "div"), data.overview);

  for (const [title, blocks] of Object.entries(data.sections)) {
    const section = add(main, "section", { id: anchorOf(title) });
    add(section, "h2", { textContent: title });
    addBlocks(add(section, "div", { className: "blocks" }), blocks);
  }
  if (page.player) addPicture(glance, page.player);
}

function start() {
  let data = JSON.parse(published);
  const showProgress = () => {
    if (!data.progress) return;
    document.querySelector(".progress").textContent = describeProgress(data.progress);
    document.querySelector("#overview").classList.toggle("silent", isSilent(data.progress));
  };
  const show = (latest) => {
    data = latest;
    render(data);
    showProgress();
  };
  show(data);
  if (data.progress) follow(published, show, showProgress);
}

start();
