// The browser client, from the game's bytes to the elements of the page.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";
import { Telnet } from "../../src/net/web/client/telnet.js";
import { Terminal } from "../../src/net/web/client/terminal.js";

const [WILL, WONT, DO, DONT, IAC, ECHO] = [251, 252, 253, 254, 255, 1];

// As much of an element as the terminal uses. It is sealed, so setting `innerHTML` throws.
class FakeElement {
  /** @type {FakeElement[]} */
  children = [];
  /** @type {Record<string, string>} */
  style = Object.create({ setProperty() {} });
  /** @type {FakeElement | null} */
  parent = null;
  classList = { add() {}, remove() {} };
  className = "";
  textContent = "";
  clientWidth = 800;
  clientHeight = 240;
  scrollHeight = 0;
  scrollTop = 0;

  constructor() { Object.seal(this); }
  getBoundingClientRect() { return { width: 1000, height: 10 }; }
  get firstElementChild() { return this.children[0] ?? null; }
  /** @returns {FakeElement | null} */
  get nextElementSibling() { return this.parent?.children[this.parent.children.indexOf(this) + 1] ?? null; }
  remove() { this.parent?.children.splice(this.parent.children.indexOf(this), 1); }
  /** @param {FakeElement} child */
  append(child) { this.insertBefore(child, null); }
  /** @type {(child: FakeElement, next: FakeElement | null) => void} */
  insertBefore(child, next) {
    child.remove();
    child.parent = this;
    this.children.splice(next ? this.children.indexOf(next) : this.children.length, 0, child);
  }
  /** @param {FakeElement[]} children */
  replaceChildren(...children) { this.children = children; }
}
Object.assign(globalThis, { document: { createElement: () => new FakeElement() } });

/** @param {(string | number[])[]} messages What the game sends. */
function play(...messages) {
  const page = new FakeElement();
  /** @type {number[]} */
  const sent = [];
  const terminal = new Terminal(/** @type {HTMLElement} */ (/** @type {unknown} */ (page)), (report) => telnet.send(report));
  /** @type {Telnet} */
  const telnet = new Telnet({ send: (bytes) => sent.push(...bytes) }, terminal);
  for (const message of messages) telnet.receive(Buffer.from(message));
  const lines = page.children.map((line) => line.children.map((span) => span.textContent).join(""));
  while (lines.at(-1) === "") lines.pop();
  const styles = page.children.flatMap((line) => line.children.map((span) => ({ ...span.style })));
  return { telnet, sent, lines, styles };
}

test("colours last until they are reset", () => {
  const { lines, styles } = play("\x1b[31ma\x1b[1mb\x1b[0;38;5;196;48;2;1;2;3mc\x1b[md");
  assert.deepEqual(lines, ["abcd"]);
  assert.deepEqual(styles, [
    { color: "#e0605c", background: "var(--paper)" },
    { color: "#ff8782", background: "var(--paper)", fontWeight: "bold" },
    { color: "rgb(255,0,0)", background: "rgb(1,2,3)" },
    { color: "var(--ink)", background: "var(--paper)" },
  ]);
});

test("the cursor moves, overwrites and erases", () => {
  assert.deepEqual(play("one\r\ntwo\x1b[A\x1b[2DX").lines, ["oXe", "two"]);
  assert.deepEqual(play("one\x1b[3;3Hx").lines, ["one", "", "  x"]);
  assert.deepEqual(play("a long prompt\r>\x1b[K").lines, [">"]);
  assert.deepEqual(play("one\r\ntwo\x1b[2J\x1b[Hnew").lines, ["one", "two", "new"]);
});

test("the page follows a region that scrolls, and the alternate screen", () => {
  const bar = "\x1b[4Hstatus\x1b[1;3r";
  assert.deepEqual(play(bar, "a\r\nb\r\nc", "\r\nd").lines, ["a", "b", "c", "d", "status"]);
  assert.deepEqual(play("room", "\x1b[?1049h\x1b[Hmap").lines, ["map"]);
  assert.deepEqual(play("room", "\x1b[?1049h\x1b[Hmap", "\x1b[?1049l!").lines, ["room!"]);
});

test("the game can ask where the cursor is", () => {
  assert.equal(Buffer.from(play("\x1b[999;999H\x1b[6n").sent).toString(), "\x1b[24;80R");
});

test("a colour's numbers may have colons between them", () => {
  const { styles } = play("\x1b[38:5:196ma\x1b[38:2::1:2:3mb\x1b[38:2:4:5:6mc");
  assert.deepEqual(styles.map(({ color }) => color), ["rgb(255,0,0)", "rgb(1,2,3)", "rgb(4,5,6)"]);
});

test("a character or a sequence may be split between messages at any byte", () => {
  const bytes = [...Buffer.from("ä\x1b[32m🐟"), IAC, WILL, ECHO, ...Buffer.from("\x1b]0;title\x1b\\€")];
  for (let cut = 0; cut <= bytes.length; cut++) {
    const { lines, styles, sent } = play(bytes.slice(0, cut), bytes.slice(cut));
    assert.deepEqual(lines, ["ä🐟€"]);
    assert.deepEqual(styles.map(({ color }) => color), ["var(--ink)", "#6fbf73", "#6fbf73"]);
    assert.deepEqual(sent, [IAC, DO, ECHO]);
  }
});

test("input is hidden while the game echoes, and each change is answered once", () => {
  const { telnet, sent } = play([IAC, WILL, ECHO], [IAC, WILL, ECHO]);
  assert.equal(telnet.hidesInput, true);
  telnet.receive(Uint8Array.of(IAC, WONT, ECHO, IAC, WONT, ECHO));
  assert.equal(telnet.hidesInput, false);
  assert.deepEqual(sent, [IAC, DO, ECHO, IAC, DONT, ECHO]);
});

test("an unknown option is refused", () => {
  assert.deepEqual(play([IAC, WILL, 86, IAC, DO, 39]).sent, [IAC, DONT, 86, IAC, WONT, 39]);
});

test("markup from the game stays text", () => {
  assert.deepEqual(play("<b>bold</b> &amp;").lines, ["<b>bold</b> &amp;"]);
});
