// What escape sequences do to a screen of ten columns and four rows.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Screen } from "../../src/net/web/client/screen.js";
import { Interpreter } from "../../src/net/web/client/sequences.js";

const FOUR = "a\r\nb\r\nc\r\nd";

/** @param {string} text `~` stands for ESC. */
function after(text, screen = new Screen()) {
  screen.resize(10, 4);
  new Interpreter(screen, () => {}).write(text.replaceAll("~", "\x1b"));
  return screen;
}

/** @param {import("../../src/net/web/client/row.js").Row[]} rows */
const shown = (rows) => rows.map(({ cells }) => cells.map(({ text }) => text).join("").trimEnd()).join("|");

for (const [name, text, rows, history = ""] of [
  ["a full row wraps only when more comes", "0123456789\r\n0123456789x", "0123456789|0123456789|x|"],
  ["wrapping can be off", "~[?7l0123456789xyz", "012345678z|||"],
  ["the screen scrolls into the history", `${FOUR}\r\ne`, "b|c|d|e", "a"],
  ["a region scrolls between its bars", `${FOUR}~[2;3r~[3H\nx`, "a|c|x|d", "b"],
  ["a region scrolls back", `${FOUR}~[2;3r~[2H~Mx`, "a|x|b|d"],
  ["below a region nothing scrolls", `${FOUR}~[1;3r~[4H\n\nx`, "a|b|c|x"],
  ["the cursor stays in a region", "~[2;3r~[2H~[9Bx~[9Ay", "| y|x|"],
  ["rows can count from the region", "~[2;3r~[?6hx~[9;2Hy", "|x| y|"],
  ["rows are inserted", `${FOUR}~[2H~[L`, "a||b|c"],
  ["rows are deleted within the region", `${FOUR}~[1;3r~[2M`, "c|||d"],
  ["cells are inserted", "0123456789~[3G~[2@", "01  234567|||"],
  ["cells are deleted and erased", "0123456789~[3G~[2P~[X", "01 56789|||"],
  ["insert mode", "ac~[D~[4hb", "abc|||"],
  ["the screen is erased up to the cursor", `${FOUR}~[2H~[1J`, "||c|d"],
  ["the screen is erased from the cursor", `${FOUR}~[2;2H~[J`, "a|b||"],
  ["the cursor is saved and restored", "a~7~[3;3Hb~8c~[s~[4Hd~[ue", "ace||  b|d"],
  ["the alternate screen has no history", `a~[?1049h${FOUR}\n\n~[?1049lb`, "ab|||"],
  ["tab stops", "\tx\r\n~[3g~[4G~H\r\ty", "        x|   y||"],
  ["line drawing", "~(0lqk~(Bq~)0\x0ex\x0fx", "┌─┐q│x|||"],
  ["a wide character takes two cells", "中文~[5Gx", "中文x|||"],
  ["a wide character wraps whole", "012345678中", "012345678|中||"],
  ["half a wide character is not left", "中文~[2Gx", " x文|||"],
  ["a mark takes no cell", "e\u0301中\u0301~[4Gx", "e\u0301中\u0301x|||"],
  ["strings and unknown sequences show nothing", "a~]0;title\x07~P1$r~\\~[>1;2m~[2 qb", "ab|||"],
  ["a reset ends the modes", "~[2;3r~(0~[?1049h~cq", "q|||"],
]) {
  test(name, () => {
    const screen = after(text);
    assert.deepEqual([shown(screen.rows), shown(screen.history)], [rows, history]);
  });
}

test("erasing paints with the background", () => {
  assert.deepEqual(after("~[44;1m~[K").rows[0].cells.map(({ pen }) => pen), Array(10).fill({ paper: 4 }));
});

test("lines are wrapped anew for another width, and the cursor follows", () => {
  const screen = after("one 中文 three\r\nnext> ");
  screen.resize(5, 4);
  assert.deepEqual([shown(screen.history), shown(screen.rows), screen.place], ["one", "中文|three|next>|", { row: 3, column: 1 }]);
  screen.resize(20, 4);
  assert.deepEqual([shown(screen.history), shown(screen.rows), screen.place], ["", "one 中文 three|next>||", { row: 1, column: 6 }]);
});

test("whatever comes, the rows fit and the cursor is on them", () => {
  const pieces = ["text", "中", "\u0301", "\r", "\n", "\b", "\t", "~7", "~8", "~M", "~c", "~[?1049h", "~[?1049l", "~[?47l", "~[?6h", "~[?7l", "~[4h"];
  let seed = 1;
  /** @param {number} bound */
  const random = (bound) => (seed = (seed * 48271) % 0x7fffffff) % bound;
  const screen = after("");
  const interpreter = new Interpreter(screen, () => {});
  for (let step = 0; step < 20000; step++) {
    const sequence = `~[${[0, 1, 2, 5, 99999][random(5)]};${random(9)}${"ABCDGHJKLMPSTX@brZ"[random(18)]}`;
    interpreter.write((random(2) ? sequence : pieces[random(pieces.length)]).replace("~", "\x1b"));
    if (random(200) === 0) screen.resize(2 + random(12), 1 + random(6));
    screen.history.length = 0;
    const { rows, columns, cursor } = screen;
    assert.ok(rows[cursor.row] && cursor.column >= 0 && cursor.column <= columns, `the cursor at step ${step}`);
    assert.ok(rows.every(({ cells }) => cells.length <= columns && cells[0]?.text !== ""), `the rows at step ${step}`);
  }
});
