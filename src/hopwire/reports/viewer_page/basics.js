// Elements, colours and numbers. Text only ever enters the page as text, and never as markup.

// The first four are those of reports/style.py.
const ON = "#1f6fb2", OFF = "#b4bcc4", FAULT = "#d1342f", HEALTHY = "#2aa876";
const INK = "#1c232a", GRID_LINES = "#e6e9ec";
// Shown signals take these in turn. None is one of the colours above.
const PALETTE = [
  "#e07b00", "#7b3fb5", "#00a0b0", "#c2308f", "#8c5a2b", "#8a9400", "#16307a", "#f078a0",
];
const PREFIXES = {
  "-18": "a", "-15": "f", "-12": "p", "-9": "n", "-6": "µ", "-3": "m", 0: "", 3: "k", 6: "M",
  9: "G", 12: "T",
};
const NO_VALUE = "–";
const MOST_DIGITS = 6;

/** Make an element with these properties. A child that is a string becomes text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Make a short line in the style of a trace, for a key. */
function swatch(colour, style = "solid") {
  const made = element("span", { className: "swatch" });
  Object.assign(made.style, { borderTopColor: colour, borderTopStyle: style });
  return made;
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function decadeOf(value) {
  return Number(value.toExponential().split("e")[1]);
}

/** Write a value with an SI prefix, and with no digit finer than `step`. */
function engineering(value, unit, step = 0, digits = MOST_DIGITS) {
  if (!Number.isFinite(value)) return NO_VALUE;
  const coarse = step ? 10 ** Math.ceil(Math.log10(step) - 1e-9) : 0;
  const kept = coarse ? Math.round(value / coarse) * coarse : value;
  const rounded = Number(kept.toPrecision(digits));
  if (!unit) return String(rounded).replace("-", "−");
  if (!rounded) return `0 ${unit}`;
  const power = clamp(3 * Math.floor(decadeOf(rounded) / 3), -18, 12);
  const mantissa = Number((rounded / 10 ** power).toPrecision(digits));
  return `${String(mantissa).replace("-", "−")} ${PREFIXES[power]}${unit}`;
}

/** Read a time such as "2.5 ms", "40u" or "1e-3". Anything else gives NaN. */
function parseTime(text) {
  const match = /^([\d.]+(?:e[-+]?\d+)?)\s*([afpnuµμmk]?)s?$/.exec(text.trim());
  if (!match) return NaN;
  const prefix = match[2].replace(/[uμ]/, "µ");
  return Number(match[1]) * 10 ** Object.keys(PREFIXES).find((key) => PREFIXES[key] === prefix);
}
