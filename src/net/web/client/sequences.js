// Reads the control characters and escape sequences of a VT100, and the common ones of xterm, and works a screen.

import { changed } from "./pen.js";

/** @typedef {import("./screen.js").Screen} Screen */

// A control sequence, a control string, any other escape sequence, or one character.
// eslint-disable-next-line no-control-regex -- ESC and BEL are what it looks for.
const TOKEN = /\x1b\[([<-?]?)([0-?]*)([ -/]*[@-~])|\x1b[\]P^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b([ -/]*[0-~])|[^]/gu;
// eslint-disable-next-line no-control-regex -- ESC and BEL are what it looks for.
const UNFINISHED = /\x1b(?:\[[ -?]{0,256}|[\]P^_][^\x07\x1b]{0,4096}\x1b?|[ -/]{0,4})$/;
// What `_` to `~` stand for in the VT100's second character set.
const LINE_DRAWING = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

export class Interpreter {
  #screen;
  #answer;
  #unfinished = "";
  // For repeating.
  #lastCharacter = "";

  /**
   * @param {Screen} screen
   * @param {(text: string) => void} answer Sends a report to the game.
   */
  constructor(screen, answer) {
    this.#screen = screen;
    this.#answer = answer;
  }

  /** @param {string} text It can end in the middle of a sequence. */
  write(text) {
    text = this.#unfinished + text;
    this.#unfinished = text.match(UNFINISHED)?.[0] ?? "";
    for (const [token, marker, parameters, command, escape] of text.slice(0, text.length - this.#unfinished.length).matchAll(TOKEN)) {
      if (command) this.#sequence(marker + command, parameters);
      else if (escape) this.#escape(escape);
      else if (token < " ") this.#control(token);
      else if (token < "\x7f" || token > "\x9f") this.#print(token);
    }
  }

  /** @param {string} character */
  #print(character) {
    const { drawsLines, characterSet } = this.#screen.cursor;
    this.#lastCharacter = (drawsLines[characterSet] && LINE_DRAWING[character.charCodeAt(0) - 0x5f]) || character;
    this.#screen.put(this.#lastCharacter);
  }

  /** @param {string} character */
  #control(character) {
    const screen = this.#screen;
    switch (character) {
      case "\b": return screen.moveBy(0, -1);
      case "\t": return screen.tab(1);
      case "\n":
      case "\v":
      case "\f": return screen.lineFeed();
      case "\r": return screen.moveTo({ column: 0 });
      case "\x0e":
      case "\x0f": screen.cursor.characterSet = Number(character === "\x0e");
    }
  }

  /** @param {string} name */
  #escape(name) {
    const screen = this.#screen;
    switch (name[0]) {
      case "7": return screen.saveCursor();
      case "8": return screen.restoreCursor();
      case "D": return screen.lineFeed();
      case "E": return [..."\r\n"].forEach((character) => this.#control(character));
      case "H": return screen.setTabStop(true);
      case "M": return screen.reverseLineFeed();
      case "c":
        screen.restoreDefaults();
        screen.eraseInScreen(2);
        return screen.moveTo({ row: 0, column: 0 });
      case "(":
      case ")": screen.cursor.drawsLines = { ...screen.cursor.drawsLines, [Number(name[0] === ")")]: name[1] === "0" };
    }
  }

  /**
   * @param {string} command With its private marker and intermediate characters.
   * @param {string} parameters
   */
  #sequence(command, parameters) {
    const screen = this.#screen;
    const numbers = parameters.split(";").map((digits) => Math.min(parseInt(digits) || 0, 0xffff));
    const [first, second] = numbers;
    const count = first || 1;
    switch (command) {
      case "A": return screen.moveBy(-count, 0);
      case "B":
      case "e": return screen.moveBy(count, 0);
      case "C":
      case "a": return screen.moveBy(0, count);
      case "D": return screen.moveBy(0, -count);
      case "E": return screen.moveBy(count, -screen.columns);
      case "F": return screen.moveBy(-count, -screen.columns);
      case "G":
      case "`": return screen.moveTo({ column: count - 1 });
      case "d": return screen.moveTo({ row: count - 1 });
      case "H":
      case "f": return screen.moveTo({ row: count - 1, column: (second || 1) - 1 });
      case "I": return screen.tab(count);
      case "Z": return screen.tab(-count);
      case "g": return first === 3 ? screen.clearTabStops() : screen.setTabStop(false);
      // 3 would erase the history, which is the player's.
      case "J": return first < 3 && screen.eraseInScreen(first);
      case "K": return first < 3 && screen.eraseInRow(first);
      case "@": return screen.insertCells(count);
      case "P": return screen.deleteCells(count);
      case "X": return screen.eraseCells(count);
      case "L": return screen.deleteRows(-count);
      case "M": return screen.deleteRows(count);
      case "S": return screen.scroll(count);
      case "T": return screen.scroll(-count);
      case "b": return [...this.#lastCharacter.repeat(Math.min(count, screen.columns))].forEach((each) => screen.put(each));
      case "r": return screen.setRegion(count - 1, (second || Infinity) - 1);
      case "s": return screen.saveCursor();
      case "u": return screen.restoreCursor();
      case "h":
      case "l":
      case "?h":
      case "?l": return numbers.forEach((mode) => this.#setMode(command.slice(0, -1) + mode, command.endsWith("h")));
      case "!p": return screen.restoreDefaults();
      case "c": return this.#answer("\x1b[?1;2c");
      case "n": return this.#report(first);
      case "m": screen.cursor.pen = changed(screen.cursor.pen, parameters);
    }
  }

  /**
   * @param {string} mode
   * @param {boolean} isOn
   */
  #setMode(mode, isOn) {
    const screen = this.#screen;
    const flag = /** @type {const} */ ({ "4": "inserts", "?1": "applicationKeys", "?7": "wraps", "?25": "showsCursor" })[mode];
    if (flag) screen.modes[flag] = isOn;
    switch (mode) {
      case "?6":
        screen.cursor.isRelative = isOn;
        return screen.moveTo({ row: 0, column: 0 });
      case "?47":
      case "?1047":
      case "?1049": return isOn ? screen.enterAlternate() : screen.leaveAlternate(mode === "?1049");
      case "?1048": return isOn ? screen.saveCursor() : screen.restoreCursor();
    }
  }

  /** @param {number} kind */
  #report(kind) {
    const { row, column } = this.#screen.place;
    if (kind === 5) this.#answer("\x1b[0n");
    if (kind === 6) this.#answer(`\x1b[${row + 1};${column + 1}R`);
  }
}
