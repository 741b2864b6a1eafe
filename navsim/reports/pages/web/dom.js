"use strict";
// What every part of a page needs: elements, text, numbers and colours.

function add(parent, tag, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  // On Back, a browser would put back a control's value, and not what was drawn for it.
  if (tag === "input" || tag === "select") node.setAttribute("autocomplete", "off");
  return parent.appendChild(node);
}

const LONG_NAME = 20; // characters

/** Add an element with text. A long name may wrap between its parts, and never inside one. */
function addName(parent, tag, text, properties = {}, longest = LONG_NAME) {
  const node = add(parent, tag, properties);
  for (const word of text.split(/(?<= )/)) {
    const [first, ...others] =
      word.length > longest ? word.split(/(?<=[a-z][._=,/])(?=\S)/i) : [word];
    if (first) node.append(first);
    for (const part of others) node.append(document.createElement("wbr"), part);
  }
  node.normalize();
  return node;
}

/** Add the heading of a column, which wraps sooner than other text. */
function addHeading(parent, tag, text, properties = {}) {
  return addName(parent, tag, text, properties, LONG_NAME / 2);
}

/** Add an element with a message, in which backticks mark code. */
function addProse(parent, tag, text, properties = {}) {
  const node = add(parent, tag, properties);
  text.split(/`([^`]+)`/).forEach((part, index) => {
    addName(node, index % 2 ? "code" : "span", part, {}, 2 * LONG_NAME);
  });
  return node;
}

function addNote(parent, text) {
  return addProse(parent, "p", text, { className: "quiet" });
}

function addButton(parent, textContent, onclick, properties = {}) {
  return add(parent, "button", { textContent, onclick, ...properties });
}

/** Add a menu under a visible label. An option's value is its text. */
function addMenu(parent, label, options, onchange) {
  const field = add(parent, "label", { className: "field" });
  add(field, "span", { textContent: label });
  const menu = add(field, "select", { ariaLabel: label, onchange });
  setOptions(menu, options);
  return menu;
}

/** Replace a menu's options, and keep its choice if that is still among them. */
function setOptions(menu, values, textOf = (value) => value) {
  const chosen = menu.value;
  menu.replaceChildren(...values.map((value) => new Option(textOf(value), value)));
  if (values.includes(chosen)) menu.value = chosen;
}

function addSwatch(parent, colour) {
  const swatch = add(parent, "i", { className: "swatch" });
  swatch.style.background = colour;
  return swatch;
}

/** Add a command with a button that copies it, and return the element that holds its text. */
function addCommand(parent, text) {
  const box = add(parent, "div", { className: "command" });
  const code = addName(box, "code", text, {}, 2 * LONG_NAME);
  const button = addButton(box, "Copy", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C"; // a page served over plain HTTP has no clipboard
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  return code;
}

function download(blob, filename) {
  const link = add(document.body, "a", { href: URL.createObjectURL(blob), download: filename });
  link.click();
  link.remove();
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** Return the least and the greatest of any number of values. */
function extent(values) {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const greatest = values.reduce((a, b) => Math.max(a, b), -Infinity);
  return [least, greatest];
}

/** Format a number as `number` does in Python: to four digits, or as a percentage. */
function formatNumber(value, asPercent = false) {
  if (value === null || value === undefined) return "-";
  if (asPercent) return `${(100 * value).toFixed(1)}%`;
  if (value === 0) return "0";
  if (Math.abs(value) >= 1000) return value.toLocaleString("en", { maximumFractionDigits: 0 });
  const rounded = Number(value.toPrecision(4));
  return Math.abs(value) < 1e-4 ? rounded.toExponential() : String(rounded);
}

// Each shows on white and on black. The first are unlike a scene's robot, people and goal.
const PALETTE = [
  "#8a63e8",
  "#0fa3a3",
  "#dd5a9c",
  "#8f9f1c",
  "#a9714b",
  "#56b4e9",
  "#e8742a",
  "#3d6fc9",
  "#c9a400",
  "#b95555",
];
const NEUTRAL = "#7b8696";
const GOLDEN_ANGLE = 137.5; // degrees of hue, so that no later colour repeats an earlier one
const colours = new Map();

/** Return the colour of a variant or a term. It is that name's alone, throughout the page. */
function colourOf(name) {
  if (!colours.has(name)) {
    const index = colours.size;
    const hue = Math.round((index * GOLDEN_ANGLE) % 360);
    colours.set(name, PALETTE[index] ?? `hsl(${hue}, 45%, ${index % 2 ? 42 : 62}%)`);
  }
  return colours.get(name);
}
