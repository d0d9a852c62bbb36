// A terminal in the page: one element for each row of its screen and history.

import { style } from "./pen.js";
import { Screen } from "./screen.js";
import { Interpreter } from "./sequences.js";

/** @typedef {import("./row.js").Row} Row */

/**
 * A span for each run of cells with one pen. A wide character has its own, since fonts do not make it two cells wide.
 * @param {Row} row
 */
function spans({ cells, length }) {
  /** @type {(import("./row.js").Cell & { isWide: boolean })[]} */
  const runs = [];
  for (const [column, { text, pen }] of cells.slice(0, length).entries()) {
    const [last, isWide] = [runs.at(-1), cells[column + 1]?.text === ""];
    if (last && (text === "" || (last.pen === pen && !last.isWide && !isWide))) last.text += text;
    else runs.push({ text, pen, isWide });
  }
  return runs.map(({ text, pen, isWide }) => {
    const element = document.createElement("span");
    element.textContent = text;
    if (isWide) element.className = "wide";
    Object.assign(element.style, style(pen));
    return element;
  });
}

export class Terminal {
  screen = new Screen();
  #interpreter;
  /** @type {Map<Row, HTMLElement>} */
  #elements = new Map();
  /** @type {HTMLElement | undefined} */
  #cursorRow;

  /**
   * @param {HTMLElement} element
   * @param {(text: string) => void} answer Sends a report to the game.
   */
  constructor(element, answer) {
    this.element = element;
    this.#interpreter = new Interpreter(this.screen, answer);
    this.fit();
  }

  get columns() {
    return this.screen.columns;
  }

  get rows() {
    return this.screen.rows.length;
  }

  // Gives the screen the size of the element.
  fit() {
    const sample = document.createElement("div");
    sample.style.width = "100ch";
    this.element.append(sample);
    const { width, height } = sample.getBoundingClientRect();
    sample.remove();
    // A hidden page has no size.
    if (!width || !height) return;
    const [columns, rows] = [(100 * this.element.clientWidth) / width, this.element.clientHeight / height];
    // What is left over goes below, or a slice of the history would show above the screen.
    this.element.style.paddingBottom = `${this.element.clientHeight % height}px`;
    this.screen.resize(Math.max(2, Math.floor(columns)), Math.max(1, Math.floor(rows)));
    this.#draw();
    this.scrollToEnd();
  }

  /** @param {string} text */
  write(text) {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    this.#interpreter.write(text);
    this.#draw();
    // Someone who has scrolled back is reading.
    if (scrollHeight - scrollTop - clientHeight < 40) this.scrollToEnd();
  }

  /**
   * Shows what the player has typed, and leaves the game's colours as they were.
   * @param {string} text
   */
  echo(text) {
    const { cursor } = this.screen;
    const { pen } = cursor;
    cursor.pen = { ink: 3 };
    this.write(`${text}\r\n`);
    cursor.pen = pen;
    this.scrollToEnd();
  }

  // Undoes what a game has left behind, and starts a row below its text.
  endSession() {
    this.write("\x1b[!p");
    const row = this.screen.rows.map((each) => each.length > 0).lastIndexOf(true);
    this.write(`\x1b[${row + 1}H\r\n`);
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  // Rows that are as they were are left alone, so that a selection stays and a screen reader tells only what is new.
  #draw() {
    const { screen } = this;
    screen.forgetOldHistory();
    const rows = new Set([...screen.history, ...screen.rows]);
    for (const [row, element] of this.#elements) if (!rows.has(row) && this.#elements.delete(row)) element.remove();
    let next = this.element.firstElementChild;
    for (const row of rows) {
      let element = this.#elements.get(row);
      if (row.hasChanged || !element) {
        this.#elements.set(row, (element ??= document.createElement("div")));
        element.replaceChildren(...spans(row));
        row.hasChanged = false;
      }
      if (element === next) next = next.nextElementSibling;
      else this.element.insertBefore(element, next);
    }
    this.#cursorRow?.classList.remove("cursor");
    this.#cursorRow = screen.modes.showsCursor ? this.#elements.get(screen.rows[screen.cursor.row]) : undefined;
    this.#cursorRow?.classList.add("cursor");
    this.#cursorRow?.style.setProperty("--cursor", `${screen.place.column}ch`);
  }
}
