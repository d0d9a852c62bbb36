// A terminal with scrollback: colours, cursor movement and erasing, as in ECMA-48. Long lines are wrapped by the page.

/**
 * @typedef {number | string | undefined} Colour One of xterm's 256, a CSS colour, or the default.
 * @typedef {Partial<Record<"bold" | "faint" | "italic" | "underline" | "inverse", boolean>>} Effects
 * @typedef {{ ink?: Colour, paper?: Colour } & Effects} Pen
 * @typedef {{ text: string, pen: Pen }} Cell
 * @typedef {{ cells: Cell[], element: HTMLElement }} Line
 */

const SCROLLBACK = 5000;
const MAX_COLUMN = 1000;
const PALETTE = [
  "#14171c", "#e0605c", "#6fbf73", "#d1a954", "#5c8ee0", "#c070cf", "#52b5bf", "#d3d7de",
  "#737b88", "#ff8782", "#95e699", "#ffe07a", "#8ab4ff", "#e69cf2", "#7fe3ed", "#ffffff",
];
// By SGR code.
/** @type {Record<number, Pen>} */
const SWITCHES = {
  1: { bold: true }, 2: { faint: true }, 3: { italic: true }, 4: { underline: true }, 7: { inverse: true },
  22: { bold: false, faint: false }, 23: { italic: false }, 24: { underline: false }, 27: { inverse: false },
  39: { ink: undefined }, 49: { paper: undefined },
};
// By the tens of an SGR code.
/** @type {Record<number, "ink" | "paper">} */
const PARTS = { 3: "ink", 4: "paper", 9: "ink", 10: "paper" };
// A control sequence, an operating system command, any other escape sequence, or one character.
// eslint-disable-next-line no-control-regex -- ESC and BEL are what it looks for.
const TOKEN = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[^]/gu;
// eslint-disable-next-line no-control-regex -- ESC and BEL are what it looks for.
const UNFINISHED = /\x1b(?:\[[ -?]{0,64}|\][^\x07\x1b]{0,1024}\x1b?|[ -/]{0,4})$/;
const BLANK = { text: " ", pen: {} };

/** @param {Colour} value */
function colour(value) {
  if (typeof value !== "number") return value;
  if (value < 16) return PALETTE[value];
  /** @param {number} step */
  const cube = (step) => (step % 6 ? 55 + 40 * (step % 6) : 0);
  const levels = [36, 6, 1].map((unit) => (value < 232 ? cube(Math.floor((value - 16) / unit)) : 10 * value - 2312));
  return `rgb(${levels})`;
}

/**
 * @param {Pen} pen
 * @param {string} text
 */
function span({ ink, paper, bold, faint, italic, underline, inverse }, text) {
  const shade = bold && typeof ink === "number" && ink < 8 ? ink + 8 : ink;
  const colours = [colour(shade) ?? "var(--ink)", colour(paper) ?? "var(--paper)"];
  const element = document.createElement("span");
  element.textContent = text;
  [element.style.color, element.style.background] = inverse ? colours.reverse() : colours;
  if (bold) element.style.fontWeight = "bold";
  if (faint) element.style.opacity = "0.65";
  if (italic) element.style.fontStyle = "italic";
  if (underline) element.style.textDecoration = "underline";
  return element;
}

export class Terminal {
  columns = 1;
  rows = 1;
  /** @type {Line[]} */
  #lines = [];
  /** @type {Set<Line>} */
  #changed = new Set();
  #row = 0;
  #column = 0;
  /** @type {Pen} */
  #pen = {};
  #unfinished = "";

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.measure();
  }

  // Sets `columns` and `rows` to what fits.
  measure() {
    const sample = document.createElement("div");
    sample.style.width = "10ch";
    this.element.append(sample);
    const { width, height } = sample.getBoundingClientRect();
    sample.remove();
    this.columns = Math.max(1, Math.floor((10 * this.element.clientWidth) / width));
    this.rows = Math.max(1, Math.floor(this.element.clientHeight / height));
  }

  /** @param {string} text */
  write(text) {
    text = this.#unfinished + text;
    this.#unfinished = text.match(UNFINISHED)?.[0] ?? "";
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    for (const [token, parameters, command] of text.slice(0, text.length - this.#unfinished.length).matchAll(TOKEN)) {
      if (command) this.#obey(command, parameters);
      else this.#put(token);
    }
    this.#draw();
    // Someone who has scrolled back is reading.
    if (scrollHeight - scrollTop - clientHeight < 40) this.scrollToEnd();
  }

  /**
   * Shows what the player has typed, and leaves the game's colours as they were.
   * @param {string} text
   */
  echo(text) {
    const pen = this.#pen;
    this.#pen = { ink: 3 };
    this.write(`${text}\r\n`);
    this.#pen = pen;
    this.scrollToEnd();
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  // The cells of a row, which is about to change.
  #cells(row = this.#row) {
    while (this.#lines.length <= row) {
      this.#lines.push({ cells: [], element: this.element.appendChild(document.createElement("div")) });
    }
    this.#changed.add(this.#lines[row]);
    return this.#lines[row].cells;
  }

  /** @param {string} text */
  #put(text) {
    const cells = this.#cells();
    if (text === "\n") this.#cells(++this.#row);
    else if (text === "\r") this.#column = 0;
    else if (text === "\b") this.#column = Math.max(0, this.#column - 1);
    else if (text === "\t") this.#column += 8 - (this.#column % 8);
    else if (text >= " " && text !== "\x7f") {
      while (cells.length < this.#column) cells.push(BLANK);
      cells[this.#column++] = { text, pen: this.#pen };
    }
  }

  /**
   * @param {string} command
   * @param {string} parameters
   */
  #obey(command, parameters) {
    const numbers = parameters.split(";").map(Number);
    if (numbers.some(Number.isNaN)) return;
    const [first, second] = numbers;
    const [count, top] = [first || 1, Math.max(0, this.#lines.length - this.rows)];
    /** @type {(row: number, column: number) => void} */
    const moveTo = (row, column) => {
      this.#row = Math.min(Math.max(row, top), top + this.rows - 1);
      this.#column = Math.min(Math.max(column, 0), MAX_COLUMN);
    };
    switch (command) {
      case "m": return this.#setPen(numbers);
      case "A": return moveTo(this.#row - count, this.#column);
      case "B": return moveTo(this.#row + count, this.#column);
      case "C": return moveTo(this.#row, this.#column + count);
      case "D": return moveTo(this.#row, this.#column - count);
      case "G": return moveTo(this.#row, count - 1);
      case "H":
      case "f": return moveTo(top + count - 1, (second || 1) - 1);
      case "K": return this.#eraseInLine(first);
      case "J": return this.#eraseInScreen(first, top);
    }
  }

  /** @param {number} part 0 is from the cursor on, 1 up to it, and 2 everything. */
  #eraseInLine(part) {
    const cells = this.#cells();
    if (part === 1) cells.fill(BLANK, 0, this.#column + 1);
    else cells.splice(part ? 0 : this.#column);
  }

  /**
   * @param {number} part
   * @param {number} top
   */
  #eraseInScreen(part, top) {
    this.#eraseInLine(part);
    const [start, end] = [part ? top : this.#row + 1, part === 1 ? this.#row : this.#lines.length];
    for (let row = start; row < end; row++) this.#cells(row).length = 0;
  }

  /** @param {number[]} codes */
  #setPen(codes) {
    let pen = { ...this.#pen };
    while (codes.length) {
      const code = /** @type {number} */ (codes.shift());
      const [tens, unit] = [Math.floor(code / 10), code % 10];
      const part = PARTS[tens];
      if (code === 0) pen = {};
      else if (code === 38 || code === 48) pen[part] = codes.shift() === 5 ? codes.shift() : `rgb(${codes.splice(0, 3)})`;
      else if (part && unit < 8) pen[part] = unit + (tens > 4 ? 8 : 0);
      else Object.assign(pen, SWITCHES[code]);
    }
    this.#pen = pen;
  }

  #draw() {
    for (const line of this.#lines.splice(0, Math.max(0, this.#lines.length - SCROLLBACK))) {
      line.element.remove();
      this.#changed.delete(line);
      this.#row--;
    }
    for (const { cells, element } of this.#changed) {
      /** @type {Cell[]} */
      const runs = [];
      for (const { text, pen } of cells) {
        const last = runs.at(-1);
        if (last?.pen === pen) last.text += text;
        else runs.push({ text, pen });
      }
      element.replaceChildren(...runs.map(({ pen, text }) => span(pen, text)));
    }
    this.#changed.clear();
  }
}
