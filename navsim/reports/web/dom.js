"use strict";

function add(parent, tag, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  // On Back, a browser would put back a control's value, and not what was drawn for it.
  if (tag === "input" || tag === "select") node.setAttribute("autocomplete", "off");
  return parent.appendChild(node);
}

function addMenu(parent, ariaLabel, labels, selectedIndex, onchange) {
  const menu = add(parent, "select", { ariaLabel, onchange });
  for (const textContent of labels) add(menu, "option", { textContent });
  return Object.assign(menu, { selectedIndex });
}

function addCommand(parent, textContent) {
  const box = add(parent, "span", { className: "command" });
  const code = add(box, "code", { textContent });
  const button = add(box, "button", { textContent: "Copy" });
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C"; // a page served over plain HTTP has no clipboard
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  return code;
}

function addTable(parent, { title, columns, rows, words, note }) {
  const section = add(parent, "section");
  add(section, "h2", { textContent: title });
  const table = add(add(section, "div", { className: "scroll" }), "table");
  [columns, ...rows].forEach((cells, row) => {
    const line = add(table, "tr");
    cells.forEach((text, column) => {
      const cell = add(line, row ? "td" : "th", { className: words.includes(column) ? "word" : "" });
      // A long name may break between its parts, so that the last column stays in view.
      for (const part of text.split(/(?<=[a-z][._=,/])/)) cell.append(part, document.createElement("wbr"));
    });
  });
  if (note) add(section, "p", { textContent: note, className: "quiet" });
  return section;
}

function addCheckbox(parent, name, colour, onchange) {
  const label = add(parent, "label", { style: `color: ${colour}` });
  const box = add(label, "input", { type: "checkbox", checked: true, onchange });
  label.append(` ${name}`);
  return box;
}

function download(blob, filename) {
  const link = add(document.body, "a", { href: URL.createObjectURL(blob), download: filename });
  link.click();
  link.remove();
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 5 });
