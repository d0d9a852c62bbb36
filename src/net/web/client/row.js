// One row of a terminal. A wide character takes two cells, of which the second has no text.

/**
 * @typedef {import("./pen.js").Pen} Pen
 * @typedef {{ text: string, pen: Pen }} Cell
 */

/** @type {Cell} */
export const BLANK = { text: " ", pen: {} };
const NO_WIDTH = /[\p{Mn}\p{Me}\u1160-\u11ff\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]/u;
// JavaScript cannot ask for Unicode's East Asian Width.
const WIDE = new RegExp(
  "(?!\\p{Regional_Indicator})[\\p{Emoji_Presentation}\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\u3247\u3250-\ua4cf" +
    "\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]",
  "u",
);

/** @param {string} character */
export function width(character) {
  return character < "\u0300" ? 1 : NO_WIDTH.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
}

export class Row {
  // Its text goes on in the next row.
  wraps = false;
  // Since it was last drawn.
  hasChanged = true;

  /** @param {Cell[]} cells Those past the end are blank. */
  constructor(cells = []) {
    this.cells = cells;
  }

  /**
   * As an array's, but it leaves no half of a wide character.
   * @param {number} start
   * @param {number} count
   * @param {Cell[]} cells
   */
  splice(start, count, cells = []) {
    this.hasChanged = true;
    while (cells.length && this.cells.length < start) this.cells.push(BLANK);
    for (const cut of [start, start + count]) if (this.cells[cut]?.text === "") this.cells.fill(BLANK, cut - 1, cut + 1);
    this.cells.splice(start, count, ...cells);
  }

  // How many cells are not blanks at its end.
  get length() {
    let length = this.cells.length;
    while (length && this.cells[length - 1] === BLANK) length--;
    return length;
  }
}

/**
 * Breaks the lines of `rows` anew, and follows a place in them.
 * @param {Row[]} rows
 * @param {number} columns
 * @param {{ row: number, column: number }} place
 */
export function rewrap(rows, columns, place) {
  let last = new Row();
  const [result, moved] = [[last], { ...place }];
  /** @param {boolean} wraps */
  const end = (wraps) => {
    last.wraps = wraps;
    result.push((last = new Row()));
  };
  for (const [index, row] of rows.entries()) {
    const column = index === place.row ? place.column : -1;
    const length = Math.max(row.wraps ? row.cells.length : row.length, column);
    for (let at = 0; at <= length; at++) {
      if (at < length && last.cells.length + (row.cells[at + 1]?.text === "" ? 2 : 1) > columns) end(true);
      if (at === column) Object.assign(moved, { row: result.length - 1, column: last.cells.length });
      if (at < length) last.cells.push(row.cells[at] ?? BLANK);
    }
    if (!row.wraps && index < rows.length - 1) end(false);
  }
  return { rows: result, place: moved };
}
