// The client's half of telnet: echo, character mode, the terminal's type and its size.

const [SE, SB, WILL, WONT, DO, DONT, IAC] = [240, 250, 251, 252, 253, 254, 255];
const [ECHO, SUPPRESS_GO_AHEAD, TERMINAL_TYPE, WINDOW_SIZE] = [1, 3, 24, 31];
const encoder = new TextEncoder();

export class Telnet {
  // The options that the server performs, and those that we do.
  /** @type {Set<number>} */
  #theirs = new Set();
  /** @type {Set<number>} */
  #ours = new Set();
  /** @type {number[]} */
  #text = [];
  #decoder = new TextDecoder();
  #parser = this.#parse();

  /**
   * @param {{ send(bytes: Uint8Array): void }} socket
   * @param {{ columns: number, rows: number, write(text: string): void }} terminal
   */
  constructor(socket, terminal) {
    this.socket = socket;
    this.terminal = terminal;
    this.#parser.next();
  }

  get hidesInput() {
    return this.#theirs.has(ECHO);
  }

  get wantsKeys() {
    return this.#theirs.has(SUPPRESS_GO_AHEAD);
  }

  /** @param {Uint8Array} bytes */
  receive(bytes) {
    for (const byte of bytes) this.#parser.next(byte);
    this.terminal.write(this.#decoder.decode(new Uint8Array(this.#text.splice(0)), { stream: true }));
  }

  /**
   * UTF-8 has no byte that needs escaping.
   * @param {string} text
   */
  send(text) {
    this.socket.send(encoder.encode(text));
  }

  reportSize() {
    const { columns, rows } = this.terminal;
    if (this.#ours.has(WINDOW_SIZE)) this.#subnegotiate(WINDOW_SIZE, [columns, rows].flatMap((n) => [n >> 8, n & 255]));
  }

  /**
   * @param {number} option
   * @param {number[]} payload
   */
  #subnegotiate(option, payload) {
    const escaped = payload.flatMap((byte) => (byte === IAC ? [IAC, IAC] : byte));
    this.socket.send(new Uint8Array([IAC, SB, option, ...escaped, IAC, SE]));
  }

  /** @returns {Generator<void, never, number>} */
  *#parse() {
    for (;;) {
      const byte = yield;
      const command = byte === IAC ? yield : IAC;
      if (command === IAC) this.#text.push(byte);
      else if (command >= WILL) this.#negotiate(command, yield);
      else if (command === SB) {
        const option = yield;
        while ((yield) !== IAC || (yield) !== SE);
        if (option === TERMINAL_TYPE) this.#subnegotiate(option, [0, ...encoder.encode("xterm-256color")]);
      }
    }
  }

  /**
   * @param {number} verb
   * @param {number} option
   */
  #negotiate(verb, option) {
    const [enabled, known, yes, no] =
      verb >= DO ? [this.#ours, [TERMINAL_TYPE, WINDOW_SIZE], WILL, WONT] : [this.#theirs, [ECHO, SUPPRESS_GO_AHEAD], DO, DONT];
    const isWanted = verb === WILL || verb === DO;
    if (isWanted === enabled.has(option)) return;
    if (isWanted && known.includes(option)) enabled.add(option);
    else enabled.delete(option);
    this.socket.send(new Uint8Array([IAC, enabled.has(option) ? yes : no, option]));
    if (option === WINDOW_SIZE) this.reportSize();
  }
}
