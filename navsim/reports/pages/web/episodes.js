// A run's failures as small pictures, and the table of all of its episodes.

const FIRST_FAILURES = 12; // of each kind, that are shown before the reader asks for all

/** Add a small picture of an episode's path, or in a task with no scene of its first trace. */
async function addThumbnail(parent, library, entry) {
  const { drawing, traces } = await library.open(entry);
  if (drawing) {
    new Scene(parent, { ...drawing, unit: "" }).showPath();
    return;
  }
  const values = traces[0]?.[2] ?? [0];
  const [low, high] = extent(values);
  const points = values.map(
    (value, step) => `${step / values.length} ${(value - low) / (high - low || 1)}`,
  );
  const { world } = new Plane(parent, [-0.1, -0.1, 1.1, 1.1], "", "The first trace");
  addSvg(world, "path", { d: `M${points.join("L")}`, fill: "none", stroke: INK, ...HAIRLINE });
}

function addFailures(parent, { groups, episodes }, { library, player }) {
  const failed = sum(groups.map(([, names]) => names.length));
  addNote(
    add(parent, "div", { className: "block wide" }),
    `${failed} of ${episodes} episodes failed. Choose one to replay it.`,
  );
  for (const [ending, names] of groups) {
    const block = add(parent, "div", { className: "block" });
    add(block, "h3", { textContent: `${ending}: ${names.length}` });
    const entries = names.map((name) => library.find(name)).filter(Boolean);
    const grid = add(block, "div", { className: "failures" });
    const addFailure = (entry) => {
      const ariaLabel = `Replay ${entry.episode}: ${ending}`;
      const button = addButton(grid, entry.episode, () => player.show(entry.episode), {
        ariaLabel,
      });
      addThumbnail(button, library, entry);
    };
    entries.slice(0, FIRST_FAILURES).forEach(addFailure);
    if (entries.length > FIRST_FAILURES) {
      const more = addButton(
        block,
        `Show all ${entries.length}`,
        () => {
          entries.slice(FIRST_FAILURES).forEach(addFailure);
          grid.children[FIRST_FAILURES].focus();
          more.remove();
        },
        { className: "more" },
      );
    }
    if (entries.length < names.length)
      addNote(block, `${names.length - entries.length} of these have no replay in this page.`);
  }
}

function addEpisodes(parent, { columns, rows, count }, { library, player }) {
  const block = add(parent, "div", { className: "block wide episodes" });
  const which = count > rows.length ? `These are the first ${rows.length} of ${count}. ` : "";
  addNote(
    block,
    `${which}A term's column is its weighted sum. ` +
      "Choose a row to replay it, or a heading to sort by it.",
  );
  const table = add(add(block, "div", { className: "scroll" }), "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const lines = new Map();
  for (const row of rows) {
    const [seed, ...values] = row;
    const line = add(body, "tr");
    add(line, "td", { textContent: seed });
    for (const value of values) {
      add(line, "td", { textContent: typeof value === "string" ? value : formatNumber(value) });
    }
    if (library.find(`episode ${seed}`)) {
      line.className = "playable";
      line.onclick = () => player.show(`episode ${seed}`);
    }
    lines.set(row, line);
  }
  columns.forEach((name, column) => {
    const cell = add(head, "th");
    addHeading(cell, "button", name).onclick = () => {
      const way = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.cells) other.ariaSort = null;
      cell.ariaSort = way > 0 ? "ascending" : "descending";
      const sorted = rows.toSorted((a, b) => compareCells(a[column], b[column], way));
      body.append(...sorted.map((row) => lines.get(row)));
    };
  });
}

/** Order two cells, up or down. An empty one comes last either way. */
function compareCells(a, b, way) {
  if (a === null || b === null) return (a === null) - (b === null);
  return way * ((a > b) - (a < b));
}
