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
  style = {};
  textContent = "";
  clientWidth = 800;
  clientHeight = 240;
  scrollHeight = 0;
  scrollTop = 0;

  constructor() { Object.seal(this); }
  getBoundingClientRect() { return { width: 100, height: 10 }; }
  // Only the sample that the terminal measures comes and goes by these two.
  append() {}
  remove() {}
  /** @param {FakeElement} child */
  appendChild(child) { this.children.push(child); return child; }
  /** @param {FakeElement[]} children */
  replaceChildren(...children) { this.children = children; }
}
Object.assign(globalThis, { document: { createElement: () => new FakeElement() } });

/** @param {(string | number[])[]} messages What the game sends. */
function play(...messages) {
  const page = new FakeElement();
  /** @type {number[]} */
  const sent = [];
  const terminal = new Terminal(/** @type {HTMLElement} */ (/** @type {unknown} */ (page)));
  const telnet = new Telnet({ send: (bytes) => sent.push(...bytes) }, terminal);
  for (const message of messages) telnet.receive(Buffer.from(message));
  const lines = page.children.map((line) => line.children.map((span) => span.textContent).join(""));
  const styles = page.children.flatMap((line) => line.children.map((span) => span.style));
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
  assert.deepEqual(play("one\r\ntwo\x1b[2J\x1b[Hnew").lines, ["new", ""]);
});

test("a character or a sequence may be split between messages at any byte", () => {
  const bytes = [...Buffer.from("ä\x1b[32m🐟"), IAC, WILL, ECHO, ...Buffer.from("\x1b]0;title\x1b\\€")];
  for (let cut = 0; cut <= bytes.length; cut++) {
    const { lines, styles, sent } = play(bytes.slice(0, cut), bytes.slice(cut));
    assert.deepEqual(lines, ["ä🐟€"]);
    assert.deepEqual(styles.map(({ color }) => color), ["var(--ink)", "#6fbf73"]);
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
