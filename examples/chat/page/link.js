/**
 * @typedef {object} ChatEvent What the server sends. README.md has the fields of each type.
 * @property {"welcome" | "message" | "presence" | "pong" | "gap" | "error"} type
 * @property {number} [at]
 * @property {string} [id]
 * @property {string} [name]
 * @property {string} [to]
 * @property {string} [text]
 * @property {string} [ref]
 * @property {number} [count]
 * @property {string[]} [names]
 * @property {ChatEvent[]} [history]
 * @property {string[]} [direct]
 * @property {boolean} [missed]
 * @property {number} [heartbeat_ms]
 */

const firstWait = 500, longestWait = 30_000, patience = 10_000;

/** Link keeps a connection to the server, through any number of losses. */
export class Link {
  /** @type {WebSocket | undefined} */
  #socket;
  #timer = 0;
  #heartbeat = patience;
  #pinged = false;
  #failures = 0;
  #welcomed = 0;
  #since = 0;

  /**
   * @param {URL} url
   * @param {(event: ChatEvent) => void} onEvent
   * @param {() => void} onLost
   */
  constructor(url, onEvent, onLost) {
    this.url = url;
    this.onEvent = onEvent;
    this.onLost = onLost;
    addEventListener("online", () => this.#socket ?? this.#connect());
    this.#connect();
  }

  /** @param {Record<string, string>} request */
  send(request) {
    this.#socket?.send(JSON.stringify(request));
  }

  #connect() {
    this.url.searchParams.set("since", String(this.#since));
    this.#socket = new WebSocket(this.url);
    this.#socket.onmessage = (message) => this.#hear(JSON.parse(message.data));
    this.#socket.onclose = () => this.#lose();
    this.#after(patience, () => this.#lose());
  }

  /** @param {ChatEvent} event */
  #hear(event) {
    if (event.heartbeat_ms) {
      this.#heartbeat = event.heartbeat_ms;
      this.#welcomed = performance.now();
    }
    if (event.at) this.#since = event.at;
    // A page can't see the protocol's own pings, and a dead connection may never say so.
    // Messages don't put ours off, since a crowded room's count comes with the pong.
    if (event.type == "welcome" || event.type == "pong") {
      this.#pinged = false;
      this.#after(this.#heartbeat, () => {
        this.send({ type: "ping" });
        this.#awaitPong();
      });
    } else if (this.#pinged) {
      this.#awaitPong();
    }
    this.onEvent(event);
  }

  #awaitPong() {
    this.#pinged = true;
    this.#after(Math.min(2 * this.#heartbeat, patience), () => this.#lose());
  }

  #lose() {
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    // Only a connection that lasted shows that the server is well again.
    if (this.#welcomed && performance.now() - this.#welcomed > patience) this.#failures = 0;
    this.#socket = undefined;
    this.#welcomed = 0;
    // The wait is random, or all who were cut off together would come back together.
    this.#after(Math.random() * Math.min(firstWait * 2 ** this.#failures++, longestWait), () => this.#connect());
    this.onLost();
  }

  /**
   * There is one timer, for whatever is next.
   * @param {number} milliseconds
   * @param {() => void} then
   */
  #after(milliseconds, then) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, milliseconds);
  }
}
