// Every episode that did not succeed, by how it ended. Each is a button that shows its replay.
function addFailures(parent, { replays, shapes, episodes: { columns, rows } }, showReplay) {
  const ends = rows.map((row) => row[columns.indexOf("outcome")]).filter((outcome) => outcome !== "success");
  if (!ends.length) return;
  add(parent, "h2", { textContent: `${ends.length} of ${rows.length} episodes failed` });
  for (const outcome of new Set(ends)) {
    const count = ends.filter((own) => own === outcome).length;
    const drawn = [...replays.entries()].filter(([, own]) => own.outcome === outcome).sort(([, a], [, b]) => a.seed - b.seed);
    add(parent, "h3", { textContent: `${outcome}: ${count}${drawn.length < count ? `, of which ${drawn.length} are drawn` : ""}` });
    const grid = add(parent, "div", { className: "failures" });
    for (const [index, replay] of drawn) {
      const button = add(grid, "button", { ariaLabel: `Replay ${replay.label}`, onclick: () => showReplay(index) });
      addThumbnail(button, replay, shapes);
      button.append(`episode ${replay.seed}`);
    }
  }
}

function addEpisodes(parent, { replays, episodes: { columns, rows, count } }, showReplay) {
  const section = add(parent, "section", { className: "episodes" });
  add(section, "h2", { textContent: count > rows.length ? `The first ${rows.length} episodes` : "Every episode" });
  const table = add(add(section, "div", { className: "scroll" }), "table");
  const [head, body] = [add(add(table, "thead"), "tr"), add(table, "tbody")];
  const lines = new Map(rows.map((row) => {
    const line = add(body, "tr");
    for (const value of row) add(line, "td", { textContent: typeof value === "number" ? figure(value) : value ?? "" });
    line.cells[0].textContent = row[0];
    const index = replays.findIndex(({ seed }) => seed === row[0]);
    if (index >= 0) add(line.cells[1], "button", { textContent: "Replay", onclick: () => showReplay(index) });
    return [row, line];
  }));
  columns.forEach((name, k) => {
    const cell = add(head, "th");
    add(cell, "button", { textContent: k ? name : "episode" }).onclick = () => {
      const way = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.cells) other.ariaSort = null;
      cell.ariaSort = way > 0 ? "ascending" : "descending";
      const order = (a, b) => (a[k] === null) - (b[k] === null) || way * ((a[k] > b[k]) - (a[k] < b[k]));
      body.append(...rows.toSorted(order).map((row) => lines.get(row)));
    };
  });
  add(section, "p", { className: "quiet", textContent: "A term's column is its weighted sum. Choose a heading to sort by it." });
}
