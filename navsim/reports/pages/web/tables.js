// Tables, bars and lists of commands.

// A table that is too wide for its place shows each row as a card, so that no column is cut off.
const tableFitting = new ResizeObserver((entries) => {
  for (const { target: box } of entries) {
    if (box.clientWidth === box.fittedWidth) continue;
    box.fittedWidth = box.clientWidth;
    requestAnimationFrame(() => {
      box.classList.remove("stacked");
      box.classList.toggle("stacked", box.firstChild.offsetWidth > box.clientWidth + 1);
    });
  }
});

function addTable(parent, { title, columns, rows, words, note, tones = [] }) {
  const block = add(parent, "div", { className: "block table" });
  if (title) addName(block, "h3", title);
  const box = add(block, "div");
  const table = add(box, "table");
  const alignment = (column) => (words.includes(column) ? "word" : "");
  const head = add(add(table, "thead"), "tr");
  columns.forEach((text, column) => addHeading(head, "th", text, { className: alignment(column) }));
  const body = add(table, "tbody");
  for (const cells of rows) {
    const line = add(body, "tr");
    cells.forEach((text, column) => {
      const cell = add(line, "td", { className: alignment(column) });
      cell.dataset.column = columns[column];
      addName(cell, "span", text);
    });
  }
  for (const [row, column, tone] of tones) body.rows[row].cells[column].classList.add(tone);
  if (note) addNote(block, note);
  tableFitting.observe(box);
  return block;
}

function addBars(parent, { title, rows, columns }) {
  const block = add(parent, "div", { className: "block" });
  add(block, "h3", { textContent: title });
  const grid = add(block, "div", { className: "bars" });
  grid.style.setProperty("--columns", columns.length);
  add(grid, "span");
  for (const column of columns) addName(grid, "span", column.title, { className: "heading" });
  rows.forEach((name, row) => {
    addName(grid, "span", name);
    for (const { values, texts, low, high, variant } of columns) {
      const percent = (value) => `${(100 * value) / (high - low || 1)}%`;
      const value = values[row] ?? 0;
      const track = add(grid, "span", { className: "track" });
      track.style.setProperty("--zero", percent(-low));
      const bar = add(track, "i");
      bar.style.left = percent(Math.min(value, 0) - low);
      bar.style.width = percent(Math.abs(value));
      bar.style.background = colourOf(variant ?? name);
      add(grid, "span", { className: "amount", textContent: texts[row] });
    }
  });
}

function addCommands(parent, { commands }) {
  const list = add(parent, "div", { className: "block wide commands" });
  for (const [label, command] of commands) {
    addName(list, "span", label);
    addCommand(list, command);
  }
}
