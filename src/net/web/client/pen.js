// How text looks: the attributes that SGR sequences set, and their CSS.

/**
 * @typedef {number | string | undefined} Colour One of xterm's 256, a CSS colour, or the default.
 * @typedef {"bold" | "faint" | "italic" | "underline" | "blink" | "inverse" | "hidden" | "struck"} Effect
 * @typedef {{ ink?: Colour, paper?: Colour } & Partial<Record<Effect, boolean>>} Pen Never changed, so cells share it.
 */

const PALETTE = [
  "#14171c", "#e0605c", "#6fbf73", "#d1a954", "#5c8ee0", "#c070cf", "#52b5bf", "#d3d7de",
  "#737b88", "#ff8782", "#95e699", "#ffe07a", "#8ab4ff", "#e69cf2", "#7fe3ed", "#ffffff",
];
// By SGR code.
/** @type {Record<number, Pen>} */
const SWITCHES = {
  1: { bold: true }, 2: { faint: true }, 3: { italic: true }, 4: { underline: true }, 5: { blink: true },
  7: { inverse: true }, 8: { hidden: true }, 9: { struck: true },
  22: { bold: false, faint: false }, 23: { italic: false }, 24: { underline: false }, 25: { blink: false },
  27: { inverse: false }, 28: { hidden: false }, 29: { struck: false },
  39: { ink: undefined }, 49: { paper: undefined },
};
// By the tens of an SGR code.
/** @type {Record<number, "ink" | "paper">} */
const PARTS = { 3: "ink", 4: "paper", 9: "ink", 10: "paper" };

/**
 * The pen that an SGR sequence makes of `old`.
 * @param {Pen} old
 * @param {string} parameters
 */
export function changed(old, parameters) {
  // Colons keep a colour's numbers in one parameter, with room for a colour space, which nobody uses.
  const plain = parameters.replace(/\b([34]8:2):\d*(?=(:\d*){3})/g, "$1");
  const codes = plain.split(";").flatMap((code) => (/^[34]8:/.test(code) ? code.split(":") : code.split(":", 1))).map(Number);
  let pen = { ...old };
  while (codes.length) {
    const code = /** @type {number} */ (codes.shift());
    const [tens, unit] = [Math.floor(code / 10), code % 10];
    const part = PARTS[tens];
    if (code === 0) pen = {};
    else if (code === 38 || code === 48) pen[part] = codes.shift() === 5 ? codes.shift() : `rgb(${codes.splice(0, 3)})`;
    else if (part && unit < 8) pen[part] = unit + (tens > 4 ? 8 : 0);
    else Object.assign(pen, SWITCHES[code]);
  }
  return pen;
}

/** @param {Colour} value */
function colour(value) {
  if (typeof value !== "number") return value;
  if (value < 16) return PALETTE[value];
  /** @param {number} step */
  const cube = (step) => (step % 6 ? 55 + 40 * (step % 6) : 0);
  const levels = [36, 6, 1].map((unit) => (value < 232 ? cube(Math.floor((value - 16) / unit)) : 10 * value - 2312));
  return `rgb(${levels})`;
}

/** @param {Pen} pen */
export function style({ ink, paper, bold, faint, italic, underline, blink, inverse, hidden, struck }) {
  const shade = bold && typeof ink === "number" && ink < 8 ? ink + 8 : ink;
  const colours = [colour(shade) ?? "var(--ink)", colour(paper) ?? "var(--paper)"];
  const [color, background] = inverse ? colours.reverse() : colours;
  return {
    color: hidden ? "transparent" : color,
    background,
    ...(bold && { fontWeight: "bold" }),
    ...(faint && { opacity: "0.65" }),
    ...(italic && { fontStyle: "italic" }),
    ...(blink && { animation: "var(--blink)" }),
    ...((underline || struck) && { textDecoration: `${underline ? "underline" : ""} ${struck ? "line-through" : ""}` }),
  };
}
