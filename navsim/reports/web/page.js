const FOLLOW = 1500; // milliseconds between two looks of a live page at its own file
const main = document.querySelector("main");
const [lead, training, appendix] = [0, 1, 2].map(() => add(main, "div"));
const coloured = [];
const variantColour = (name) => colourOf(coloured.includes(name) ? coloured.indexOf(name) : coloured.push(name) - 1);
const showCurves = addCurves(training, variantColour);

function addFinding(parent, { severity, message, fixes = [] }) {
  const box = add(parent, "div", { className: `finding ${severity}` });
  const line = add(box, "p");
  add(line, "b", { textContent: `${severity[0].toUpperCase()}${severity.slice(1)}. ` });
  line.append(message);
  for (const { text, command } of fixes) addCommand(add(box, "p", { textContent: `Fix: ${text}: ` }), command);
}

function addCommands(parent, commands) {
  add(parent, "h2", { textContent: "Commands" });
  const list = add(parent, "div", { className: "commands" });
  for (const [textContent, command] of Object.entries(commands)) {
    add(list, "span", { textContent });
    addCommand(list, command);
  }
}

function addHeader(parent, { title, subtitle, command, answer, live, warnings = [], findings = [] }) {
  add(parent, "h1", { textContent: title });
  add(parent, "p", { textContent: subtitle, className: "quiet" });
  if (command) addCommand(add(parent, "p", { className: "quiet made" }), command);
  const box = add(parent, "div", { className: "answer" });
  for (const textContent of answer) add(box, "p", { textContent });
  if (live) add(box, "p", { textContent: `This page follows the training. It was last written at ${live}.`, className: "quiet" });
  for (const finding of findings) addFinding(parent, finding);
  for (const message of warnings) addFinding(parent, { severity: "warning", message });
}

// The curves stay where they are, and all else is built again.
function render(data) {
  for (const part of [lead, appendix]) part.replaceChildren();
  addHeader(lead, data);
  const overview = add(lead, "div", { className: "tables" });
  for (const table of data.tables ?? []) addTable(overview, table);
  if (data.comparison?.variants.length) addComparison(overview, data.comparison, variantColour);
  // A run leads with its robot. Where there are several, the comparison comes first.
  const robot = lead.insertBefore(add(lead, "div"), data.comparison || data.search ? null : overview);
  if (data.replays?.length) {
    add(robot, "h2", { textContent: data.sideBySide || "Replay" });
    const showReplay = addPlayers(robot, data, Boolean(data.sideBySide));
    if (data.episodes) for (const part of [addFailures, addEpisodes]) part(robot, data, showReplay);
  }
  if (data.map) addMap(robot, data);
  if (data.ranking) addRanking(overview, data.ranking);
  if (data.search) addSearch(lead, data.search);
  showCurves(data.sections ?? []);
  if (Object.keys(data.commands ?? {}).length) addCommands(appendix, data.commands);
  const tables = add(appendix, "div", { className: "tables appendix" });
  data.appendix?.forEach((table) => addTable(tables, table));
}

function follow(shown) {
  let frame;
  const timer = setInterval(() => {
    frame?.remove();
    frame = add(document.body, "iframe", { hidden: true, src: `${location.href.split(/[?#]/)[0]}?${Date.now()}#data` });
  }, FOLLOW);
  addEventListener("message", ({ source, data: text }) => {
    if (source !== frame?.contentWindow || text === shown) return;
    const data = JSON.parse((shown = text));
    if (!data.live) clearInterval(timer);
    // What is above the reader may grow, so the first chart in view is held in its place.
    const held = scrollY && [...training.querySelectorAll(".chart")].find((own) => own.getBoundingClientRect().top >= 0 && own.checkVisibility());
    const top = held && held.getBoundingClientRect().top;
    render(data);
    if (held) scrollBy(0, held.getBoundingClientRect().top - top);
  });
}

const data = JSON.parse(published);
render(data);
if (data.live) follow(published);
