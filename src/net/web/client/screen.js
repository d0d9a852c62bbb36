// What a terminal holds: the rows in view and those that have scrolled out, the cursor, and the modes.

import { BLANK, Row, rewrap, width } from "./row.js";

const SCROLLBACK = 5000;
// More marks than any script puts on one letter are dropped.
const MAX_CELL_TEXT = 32;

/**
 * All that saving the cursor keeps. Its column is one past the last while a wrap is pending.
 * @typedef {object} Cursor
 * @property {number} row
 * @property {number} column
 * @property {import("./pen.js").Pen} pen
 * @property {boolean} isRelative Rows are counted from the top of the scrolling region.
 * @property {Record<number, boolean>} drawsLines For each of the two character sets.
 * @property {number} characterSet
 */

/** @returns {Cursor} */
const home = () => ({ row: 0, column: 0, pen: {}, isRelative: false, drawsLines: {}, characterSet: 0 });
const usualModes = () => ({ wraps: true, inserts: false, showsCursor: true, applicationKeys: false });
/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Screen {
  columns = 80;
  /** @type {Row[]} */
  history = [];
  rows = [new Row()];
  cursor = home();
  modes = usualModes();
  // By column, where they are not at every eighth.
  /** @type {boolean[] | null} */
  #tabStops = null;
  // The scrolling region's first and last row.
  #top = 0;
  #bottom = 0;
  #saved = home();
  // The main screen, while the alternate one is shown.
  /** @type {{ rows: Row[], cursor: Cursor } | null} */
  #main = null;

  get #row() {
    return this.rows[this.cursor.row];
  }

  // The cursor's place, as the game counts it.
  get place() {
    const { row, column, isRelative } = this.cursor;
    return { row: row - (isRelative ? this.#top : 0), column: Math.min(column, this.columns - 1) };
  }

  // Puts back all that a game can set, and keeps the text.
  restoreDefaults() {
    this.leaveAlternate(true);
    this.cursor = { ...home(), row: this.cursor.row, column: this.cursor.column };
    [this.modes, this.#saved, this.#tabStops] = [usualModes(), home(), null];
    [this.#top, this.#bottom] = [0, this.rows.length - 1];
  }

  /**
   * The main screen's lines are broken anew. The alternate one is cut, since its game draws it again.
   * @param {number} columns
   * @param {number} height
   */
  resize(columns, height) {
    if (columns === this.columns && height === this.rows.length) return;
    const main = this.#main ?? this;
    let rows = [...this.history, ...main.rows];
    let place = { row: this.history.length + main.cursor.row, column: main.cursor.column };
    while (rows.length > place.row + 1 && !rows[rows.length - 1].length) rows.pop();
    if (columns !== this.columns) ({ rows, place } = rewrap(rows, columns, place));
    this.history = rows.splice(0, clamp(rows.length - height, 0, place.row));
    Object.assign(main.cursor, { row: place.row - this.history.length, column: place.column });
    /** @param {Row[]} some */
    const fitted = (some) => Array.from({ length: height }, (_, index) => some[index] ?? new Row());
    main.rows = fitted(rows);
    [this.columns, this.#top, this.#bottom] = [columns, 0, height - 1];
    if (!this.#main) return;
    this.rows = fitted(this.rows);
    for (const row of this.rows) row.splice(columns, Infinity);
    this.#go(this.cursor.row, this.cursor.column);
  }

  forgetOldHistory() {
    this.history.splice(0, this.history.length - SCROLLBACK);
  }

  /** @param {string} text One character. */
  put(text) {
    const [cursor, size] = [this.cursor, width(text)];
    if (size === 0) return this.#combine(text);
    if (cursor.column + size > this.columns && this.modes.wraps) {
      this.#row.wraps = true;
      this.lineFeed();
      cursor.column = 0;
    }
    cursor.column = Math.min(cursor.column, this.columns - size);
    if (this.modes.inserts) this.insertCells(size);
    const { pen } = cursor;
    this.#row.splice(cursor.column, size, size === 1 ? [{ text, pen }] : [{ text, pen }, { text: "", pen }]);
    cursor.column = Math.min(cursor.column + size, this.columns - (this.modes.wraps ? 0 : 1));
  }

  /** @param {string} mark */
  #combine(mark) {
    const { cells } = this.#row;
    const at = this.cursor.column - (cells[this.cursor.column - 1]?.text === "" ? 2 : 1);
    if (!cells[at] || cells[at].text.length > MAX_CELL_TEXT) return;
    cells[at] = { ...cells[at], text: cells[at].text + mark };
    this.#row.hasChanged = true;
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  #go(row, column, top = 0, bottom = this.rows.length - 1) {
    Object.assign(this.cursor, { row: clamp(row, top, bottom), column: clamp(column, 0, this.columns - 1) });
  }

  /** @param {{ row?: number, column?: number }} place */
  moveTo({ row = this.place.row, column = this.place.column }) {
    if (this.cursor.isRelative) this.#go(this.#top + row, column, this.#top, this.#bottom);
    else this.#go(row, column);
  }

  /**
   * The cursor can enter the scrolling region, but not leave it.
   * @param {number} down
   * @param {number} right
   */
  moveBy(down, right) {
    const { row } = this.cursor;
    const [top, bottom] = [row < this.#top ? 0 : this.#top, row > this.#bottom ? this.rows.length - 1 : this.#bottom];
    this.#go(row + down, this.place.column + right, top, bottom);
  }

  /** @param {number} count Backwards if negative. */
  tab(count) {
    const step = Math.sign(count);
    let { column } = this.place;
    while (count && column + step >= 0 && column + step < this.columns) {
      column += step;
      if (this.#isTabStop(column)) count -= step;
    }
    if (column !== this.place.column) this.cursor.column = column;
  }

  /** @param {number} column */
  #isTabStop(column) {
    return this.#tabStops ? this.#tabStops[column] : column % 8 === 0;
  }

  /** @param {boolean} isSet */
  setTabStop(isSet) {
    this.#tabStops ??= Array.from({ length: this.columns }, (_, column) => this.#isTabStop(column));
    this.#tabStops[this.place.column] = isSet;
  }

  clearTabStops() {
    this.#tabStops = [];
  }

  lineFeed() {
    if (this.cursor.row === this.#bottom) this.scroll(1);
    else if (this.cursor.row < this.rows.length - 1) this.cursor.row++;
  }

  reverseLineFeed() {
    if (this.cursor.row === this.#top) this.scroll(-1);
    else if (this.cursor.row > 0) this.cursor.row--;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  setRegion(top, bottom) {
    bottom = Math.min(bottom, this.rows.length - 1);
    if (top >= bottom) return;
    [this.#top, this.#bottom] = [top, bottom];
    this.moveTo({ row: 0, column: 0 });
  }

  /**
   * What leaves the region at its top is kept, even below a status bar.
   * @param {number} count Rows up, or down if negative.
   */
  scroll(count) {
    const gone = this.#shift(this.#top, count);
    if (count > 0 && !this.#main) this.history.push(...gone);
  }

  /** @param {number} count Rows to delete at the cursor, or to insert if negative. */
  deleteRows(count) {
    if (this.cursor.row < this.#top || this.cursor.row > this.#bottom) return;
    this.#shift(this.cursor.row, count);
    this.cursor.column = 0;
  }

  /**
   * Moves the region's rows from `top` on, and gives those that fall out.
   * @param {number} top
   * @param {number} count
   */
  #shift(top, count) {
    const size = Math.min(Math.abs(count), this.#bottom + 1 - top);
    const [from, to] = count > 0 ? [top, this.#bottom + 1 - size] : [this.#bottom + 1 - size, top];
    const gone = this.rows.splice(from, size);
    this.rows.splice(to, 0, ...gone.map(() => this.#blankRow()));
    return gone;
  }

  /**
   * Erasing paints with the pen's background.
   * @param {number} count
   * @returns {import("./row.js").Cell[]}
   */
  #blanks(count) {
    const { paper } = this.cursor.pen;
    return Array(count).fill(paper === undefined ? BLANK : { text: " ", pen: { paper } });
  }

  #blankRow() {
    return new Row(this.cursor.pen.paper === undefined ? [] : this.#blanks(this.columns));
  }

  /** @param {number} count */
  #upToTheEdge(count) {
    return Math.min(count, this.columns - this.cursor.column);
  }

  /** @param {number} count */
  insertCells(count) {
    this.#row.splice(this.cursor.column, 0, this.#blanks(this.#upToTheEdge(count)));
    this.#row.splice(this.columns, Infinity);
  }

  /** @param {number} count */
  deleteCells(count) {
    count = this.#upToTheEdge(count);
    this.#row.splice(this.cursor.column, count);
    this.#row.splice(this.columns - count, 0, this.#blanks(count));
  }

  /** @param {number} count */
  eraseCells(count) {
    count = this.#upToTheEdge(count);
    this.#row.splice(this.cursor.column, count, this.#blanks(count));
  }

  /** @param {number} part 0 is from the cursor on, 1 up to it, and 2 everything. */
  eraseInRow(part) {
    const [start, end] = [part ? 0 : this.cursor.column, part === 1 ? this.place.column + 1 : this.columns];
    this.#row.splice(start, end - start, this.#blanks(end - start));
    this.#row.wraps &&= part === 1;
  }

  /** @param {number} part As for a row, but what 2 clears is kept in the history. */
  eraseInScreen(part) {
    if (part < 2) this.eraseInRow(part);
    else if (!this.#main) this.history.push(...this.rows.slice(0, this.rows.map((row) => row.length > 0).lastIndexOf(true) + 1));
    const [start, end] = [part ? 0 : this.cursor.row + 1, part === 1 ? this.cursor.row : this.rows.length];
    for (let row = start; row < end; row++) this.rows[row] = this.#blankRow();
  }

  saveCursor() {
    this.#saved = { ...this.cursor };
  }

  restoreCursor(saved = this.#saved) {
    this.cursor = { ...saved };
    this.#go(saved.row, saved.column);
  }

  enterAlternate() {
    if (this.#main) return;
    this.#main = { rows: this.rows, cursor: { ...this.cursor } };
    this.rows = this.rows.map(() => new Row());
  }

  /** @param {boolean} restoresCursor */
  leaveAlternate(restoresCursor) {
    if (!this.#main) return;
    this.rows = this.#main.rows;
    if (restoresCursor) this.restoreCursor(this.#main.cursor);
    this.#main = null;
  }
}
