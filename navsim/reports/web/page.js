const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const variants = [...new Set((data.sections ?? []).flatMap(({ charts }) =>
  charts.flatMap(({ series }) => series.map(({ name }) => name))))];
// A planner has no curves, and still needs a colour of its own.
const coloured = [...new Set([...variants, ...(data.comparison?.variants ?? []).map(({ name }) => name)])];
const variantColour = (name) => colourOf(Math.max(coloured.indexOf(name), 0));

function addFinding({ severity, message, fixes }) {
  const box = add(main, "div", { className: `finding ${severity}` });
  const line = add(box, "p");
  add(line, "b", { textContent: `${severity[0].toUpperCase()}${severity.slice(1)}. ` });
  line.append(message);
  for (const { text, command } of fixes) addCommand(add(box, "p", { textContent: `Fix: ${text}: ` }), command);
}

function addCommands(commands) {
  const list = add(main, "div", { className: "commands" });
  for (const [textContent, command] of Object.entries(commands)) {
    add(list, "span", { textContent });
    addCommand(list, command);
  }
}

add(main, "h1", { textContent: data.title });
add(main, "p", { textContent: data.subtitle, className: "quiet" });
const answer = add(main, "div", { className: "answer" });
for (const textContent of data.answer) add(answer, "p", { textContent });
data.findings?.forEach(addFinding);
const overview = add(main, "div", { className: "tables" });
for (const table of data.tables) addTable(overview, table);
if (data.ranking) addRanking(overview, data.ranking);
if (data.comparison?.variants.length) addComparison(overview, data.comparison, variantColour);
if (data.commands) addCommands(data.commands);
if (data.search) addSearch(main, data.search);
if (data.sections) addCurves(main, data.sections, variants, variantColour);
if (data.replays.length) {
  add(main, "h2", { textContent: data.sideBySide || "Replays" });
  addPlayers(main, data.replays, Boolean(data.sideBySide));
}
const appendix = add(main, "div", { className: "tables appendix" });
data.appendix?.forEach((table) => addTable(appendix, table));
