// Names from a model only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const note = (text) => element("p", { className: "note" }, text);
const button = (text, onclick) => element("button", { onclick }, text);
const cell = (...content) => element("td", {}, ...content);
const numberCell = (text) => element("td", { className: "number" }, text);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const count = (whole) => whole.toLocaleString("en-US");

// A button that is really disabled would drop the keyboard's focus.
const setEnabled = (id, enabled) => byId(id).setAttribute("aria-disabled", !enabled);

const FORMATS = {};
function formatted(value, digits = 6) {
  const amount = Number(value); // infinities arrive as text
  const size = Math.abs(amount);
  if (value === null || Number.isNaN(amount)) return "?";
  if (size === Infinity) return amount > 0 ? "∞" : "−∞";
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-4);
  const kept = isExtreme ? digits : Math.max(digits, Math.round(size).toString().length);
  FORMATS[[kept, isExtreme]] ??= new Intl.NumberFormat("en-US", {
    maximumSignificantDigits: kept,
    notation: isExtreme ? "scientific" : "standard",
  });
  return FORMATS[[kept, isExtreme]].format(amount + 0).replaceAll("-", "−").replace("E", "e");
}

function table(titles, numbersFrom, rows) {
  const heads = titles.map((title, column) =>
    element("th", { scope: "col", className: column < numbersFrom ? "" : "number" }, title),
  );
  const head = element("thead", {}, element("tr", {}, ...heads));
  return element("table", {}, head, element("tbody", {}, ...rows));
}
