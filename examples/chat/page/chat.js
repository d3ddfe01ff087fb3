// Whatever a user wrote reaches the page through textContent, and never as markup.
import { Link } from "./link.js";

/** @typedef {import("./link.js").ChatEvent} ChatEvent */

const maxLines = 1000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const text = /** @type {HTMLInputElement} */ (byId("text"));
const sendButton = /** @type {HTMLButtonElement} */ (byId("send"));

/** @type {Set<string>} The ids of the messages that were shown lately, since a history repeats them. */
const shown = new Set();
/** @type {Map<string, string>} What we sent and have not had back, by its ref. */
const unconfirmed = new Map();
let recipient = "";
/** The log keeps its newest line in view, until its reader scrolls up. */
let following = true;

/**
 * @param {string} tag
 * @param {string} content
 */
function element(tag, content) {
  const made = document.createElement(tag);
  made.textContent = content;
  return made;
}

/**
 * @param {string} className
 * @param {...Node} parts
 */
function addLine(className, ...parts) {
  const log = byId("log"), line = element("li", "");
  line.className = className;
  line.append(...parts);
  log.append(line);
  if (log.childElementCount > maxLines) log.firstElementChild?.remove();
  follow();
}

function follow() {
  if (following) byId("log").scrollTop = byId("log").scrollHeight;
}

/** @param {string} words */
const notice = (words) => addLine("notice", element("bdi", words));

/** @param {ChatEvent} message */
function showMessage({ id = "", at = 0, name = "", to, text = "", ref = "" }) {
  unconfirmed.delete(ref);
  if (shown.has(id)) return;
  shown.add(id);
  if (shown.size > maxLines) shown.delete(shown.values().next().value ?? "");
  const who = element("b", "");
  who.append(element("bdi", name), ...(to ? [" to ", element("bdi", to)] : []));
  const time = element("time", new Date(at / 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" }));
  addLine(to ? "direct" : "message", time, who, element("bdi", text));
}

/** @param {number} count */
function showCount(count) {
  byId("count").textContent = `${count.toLocaleString()} here`;
}

/** @param {ChatEvent} roster */
function showPeople({ count = 0, names = [] }) {
  showCount(count);
  byId("people").replaceChildren(...names.map((name) => {
    const item = element("li", "");
    item.appendChild(element("button", name)).onclick = () => writeTo(name);
    return item;
  }));
}

/** @param {string} name is empty for the whole room. */
function writeTo(name) {
  recipient = name;
  byId("recipient").hidden = !name;
  byId("recipient").textContent = `✕ To ${name}`;
  text.focus();
}

/**
 * @param {string} words
 * @param {boolean} connected
 */
function showStatus(words, connected) {
  byId("status").textContent = words;
  byId("status").className = connected ? "" : "away";
  sendButton.disabled = !connected;
}

/** @param {ChatEvent} event */
function show(event) {
  switch (event.type) {
    case "welcome":
      showStatus(`Connected as ${event.name}`, true);
      showPeople(event);
      if (event.missed) notice("Couldn't catch up: messages from while you were away may be missing.");
      event.history?.forEach(showMessage);
      if (event.direct?.some((id) => !shown.has(id))) notice("Direct messages came while you were away, and they aren't kept.");
      event.direct?.forEach((id) => shown.add(id));
      unconfirmed.forEach((words) => notice(`This may not have been sent: ${words}`));
      return unconfirmed.clear();
    case "message":
      return showMessage(event);
    case "presence":
      return showPeople(event);
    case "pong":
      return showCount(event.count ?? 0);
    case "gap":
      return notice("The servers lost touch, so messages may be missing here.");
    case "error":
      notice([event.text, unconfirmed.get(event.ref ?? "")].filter(Boolean).join(" You wrote: "));
      unconfirmed.delete(event.ref ?? "");
  }
}

/**
 * @param {string} room
 * @param {string} name
 */
function enter(room, name) {
  document.title = `${room} · Chat`;
  byId("room").textContent = room;
  byId("chat").hidden = false;
  showStatus("Connecting…", false);
  const url = new URL(`ws?${new URLSearchParams({ room, name })}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const link = new Link(url, show, () => showStatus("Reconnecting…", false));
  byId("recipient").onclick = () => writeTo("");
  const log = byId("log");
  let scrolledTo = 0;
  log.onscroll = () => {
    following = log.scrollHeight - log.scrollTop - log.clientHeight < 40 || following && log.scrollTop >= scrolledTo;
    scrolledTo = log.scrollTop;
  };
  new ResizeObserver(follow).observe(log);
  byId("composer").onsubmit = (submit) => {
    submit.preventDefault();
    if (sendButton.disabled || !text.value.trim()) return;
    const ref = Math.random().toString(36).slice(2);
    unconfirmed.set(ref, text.value);
    link.send({ text: text.value, to: recipient, ref });
    text.value = "";
    following = true;
  };
  text.focus();
}

const query = new URLSearchParams(location.search);
const room = query.get("room")?.trim() || "lobby", name = query.get("name")?.trim() ?? "";
// A page isn't told why a handshake was refused, so it checks what the server would.
if ([room, name].every((word) => /^\P{Cc}{1,64}$/u.test(word))) {
  enter(room, name);
} else {
  byId("join").hidden = false;
  byId("join").querySelector("input")?.focus();
  /** @type {HTMLInputElement} */ (byId("join").querySelector("[name=room]")).value = room.slice(0, 64);
}
