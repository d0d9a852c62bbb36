// The page: the connection, the input line and its history.

import { Telnet } from "./telnet.js";
import { Terminal } from "./terminal.js";

const MAX_HISTORY = 500;
const MAX_PAUSE_SECONDS = 30;
// What is sent for these keys, while the game wants each key.
/** @type {Record<string, string>} */
const KEYS = {
  Enter: "\r\0", Backspace: "\x7f", Tab: "\t", Escape: "\x1b", Delete: "\x1b[3~", PageUp: "\x1b[5~", PageDown: "\x1b[6~",
};
// And how the sequences of these end.
/** @type {Record<string, string>} */
const CURSOR_KEYS = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F" };

const form = /** @type {HTMLFormElement} */ (document.getElementById("form"));
const line = /** @type {HTMLInputElement} */ (document.getElementById("line"));
const status = /** @type {HTMLOutputElement} */ (document.getElementById("status"));
const button = /** @type {HTMLButtonElement} */ (document.getElementById("button"));
const terminal = new Terminal(/** @type {HTMLElement} */ (document.getElementById("terminal")), (report) => telnet?.send(report));
/** @type {string[]} */
const history = [];
// The place in the history, counted from its end, and what was being typed before.
let [recalled, draft] = [0, ""];
/** @type {WebSocket | null} */
let socket = null;
/** @type {Telnet | null} */
let telnet = null;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let retry;
let pause = 1;

function connect() {
  clearTimeout(retry);
  show("Connecting…");
  socket = new WebSocket(new URL(".", location.href).href.replace(/^http/, "ws"), "telnet");
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    telnet = new Telnet(/** @type {WebSocket} */ (socket), terminal);
    show("");
  };
  socket.onmessage = ({ data }) => {
    if (!telnet) return;
    pause = 1;
    telnet.receive(new Uint8Array(data));
    showModes();
  };
  socket.onclose = ({ wasClean }) => {
    if (telnet) terminal.endSession();
    socket = telnet = null;
    // Half a password must not come into view.
    if (line.type === "password") line.value = "";
    showModes();
    // A player who has quit stays out.
    if (wasClean) return show("Disconnected.");
    show(`Connection lost. Trying again in ${pause} s.`);
    retry = setTimeout(connect, 1000 * pause);
    pause = Math.min(2 * pause, MAX_PAUSE_SECONDS);
  };
}

/** @param {string} text */
function show(text) {
  status.value = text;
  button.textContent = telnet ? "Send" : "Reconnect";
}

function showModes() {
  line.type = telnet?.hidesInput ? "password" : "text";
  terminal.element.classList.toggle("takes-keys", Boolean(telnet?.wantsKeys));
}

/** @param {string} text */
function sendLine(text) {
  if (!telnet) return;
  telnet.send(`${text}\r\n`);
  if (!telnet.hidesInput) terminal.echo(text);
  if (text && !telnet.hidesInput && text !== history.at(-1)) history.push(text);
  if (history.length > MAX_HISTORY) history.shift();
  [line.value, recalled] = ["", 0];
}

/** @param {number} step */
function recall(step) {
  if (recalled === 0) draft = line.value;
  recalled = Math.min(Math.max(recalled + step, 0), history.length);
  line.value = recalled ? history[history.length - recalled] : draft;
}

/** @param {SubmitEvent} event */
form.onsubmit = (event) => {
  event.preventDefault();
  if (telnet) sendLine(line.value);
  else if (!socket) connect();
  line.focus();
};

/**
 * What is sent for a key that types no text.
 * @param {KeyboardEvent} event
 */
function sequenceOf({ key, ctrlKey, altKey }) {
  if (CURSOR_KEYS[key]) return (terminal.screen.modes.applicationKeys ? "\x1bO" : "\x1b[") + CURSOR_KEYS[key];
  // Ctrl-V still pastes.
  if (ctrlKey && !altKey && /^[a-uw-z]$/.test(key)) return String.fromCharCode(key.charCodeAt(0) & 0x1f);
  return KEYS[key];
}

/** @param {KeyboardEvent} event */
line.onkeydown = (event) => {
  const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  if (event.isComposing) return;
  const sequence = sequenceOf(event);
  if (telnet?.wantsKeys && sequence) telnet.send(sequence);
  else if (step && line.type === "text") recall(step);
  else return;
  event.preventDefault();
};

/** @param {Event & { isComposing?: boolean }} event */
function sendKeys(event) {
  if (!telnet?.wantsKeys || event.isComposing) return;
  telnet.send(line.value);
  if (!telnet.hidesInput) terminal.write(line.value);
  line.value = "";
}
line.oninput = sendKeys;
line.addEventListener("compositionend", sendKeys);

/** @param {ClipboardEvent} event */
line.onpaste = (event) => {
  const lines = (event.clipboardData?.getData("text") ?? "").split(/\r\n|\r|\n/);
  if (!telnet || lines.length === 1) return;
  event.preventDefault();
  lines[0] = line.value + lines[0];
  const last = /** @type {string} */ (lines.pop());
  lines.forEach(sendLine);
  line.value = last;
};

terminal.element.onclick = () => getSelection()?.isCollapsed && line.focus();

window.onresize = () => {
  terminal.fit();
  telnet?.reportSize();
};

document.title = location.hostname;
connect();
