/**
 * A function's name, value, value before, and children.
 * @typedef {{n: string, v: number, b?: number, c?: FlameNode[]}} FlameNode
 * @typedef {{title: string, unit: Unit, each: string, compared: boolean, root: FlameNode}} FlameGraph
 * @typedef {{path: FlameNode[], left: number, button: HTMLButtonElement}} FlameBox
 */

const flameRowHeight = 22;
const narrowestBox = 2; // pixels
const narrowestLabel = 28;

/** The flame graphs, of which one is shown at a time. */
class Flames {
  /**
   * @param {HTMLElement} parent
   * @param {FlameGraph[]} graphs
   */
  constructor(parent, graphs) {
    const controls = append(parent, "div", "controls");
    this.status = append(parent, "p", "status");
    this.status.setAttribute("aria-live", "polite");
    this.area = append(parent, "div", "flame");
    this.graph = graphs[0];
    /** From the root to the function that is zoomed in on. */
    this.zoom = [this.graph.root];
    /** @type {FlameBox[]} */
    this.boxes = [];
    /** Whether widths are the earlier run's, which shows what has gone. */
    this.byEarlier = false;
    this.pixels = 0;

    const tabs = graphs.map((graph) => {
      const tab = append(controls, "button", "", graph.title);
      tab.ariaPressed = String(graph === this.graph);
      tab.onclick = () => {
        tabs.forEach((other) => (other.ariaPressed = String(other === tab)));
        this.graph = graph;
        this.show([graph.root]);
      };
      return tab;
    });
    if (graphs.some((graph) => graph.compared)) {
      const toggle = append(controls, "button", "", "Widths of the earlier run");
      toggle.ariaPressed = "false";
      toggle.onclick = () => {
        toggle.ariaPressed = String((this.byEarlier = !this.byEarlier));
        this.show([this.graph.root]);
      };
    }
    this.search = append(controls, "input");
    this.search.type = "search";
    this.search.placeholder = this.search.ariaLabel = "Search for a function";
    this.search.oninput = () => this.show(this.zoom);
    this.area.onkeydown = (event) => this.takeKey(event);
    this.area.onmouseleave = () => this.sumUp();
    let width = 0;
    new ResizeObserver(() => {
      if (width !== parent.clientWidth) requestAnimationFrame(() => this.show(this.zoom));
      width = parent.clientWidth;
    }).observe(parent);
    this.show(this.zoom);
  }

  /** @param {FlameNode} node */
  width(node) {
    return this.byEarlier && this.graph.compared ? (node.b ?? 0) : node.v;
  }

  /** @param {FlameNode} node */
  matches(node) {
    const text = this.search.value.trim().toLowerCase();
    return text !== "" && node !== this.graph.root && node.n.toLowerCase().includes(text);
  }

  /**
   * The width of the matches at or beneath a node, each stack counted once.
   * @param {FlameNode} node
   * @returns {number}
   */
  matched(node) {
    return this.matches(node) ? this.width(node) : (node.c ?? []).reduce((sum, child) => sum + this.matched(child), 0);
  }

  /** @param {FlameNode} node */
  describe(node) {
    const { unit, each, root, compared } = this.graph;
    const text = `${node.n}: ${formatFigure(node.v, unit)} ${each}, ${threeDigits((100 * node.v) / root.v)}%`;
    return compared ? `${text}; before, ${formatFigure(node.b ?? 0, unit)}` : text;
  }

  sumUp() {
    const { root, compared } = this.graph;
    this.status.textContent = this.search.value.trim()
      ? `Matches are ${threeDigits((100 * this.matched(root)) / this.width(root))}% of all.`
      : `${this.describe(this.zoom[this.zoom.length - 1])}. ` +
        (compared ? "Red costs more than before, and blue less." : "Orange is outside the standard library.");
  }

  /** @param {FlameNode[]} zoom */
  show(zoom) {
    const hadFocus = this.area.contains(document.activeElement);
    this.zoom = zoom;
    this.boxes = [];
    this.area.replaceChildren();
    this.pixels = this.area.clientWidth;
    zoom.slice(0, -1).forEach((_, i) => this.addBox(zoom.slice(0, i + 1), 0, 1).classList.add("above"));
    const whole = this.width(zoom[zoom.length - 1]);
    const narrowest = narrowestBox / this.pixels;
    /** @type {(path: FlameNode[], left: number) => void} */
    const addTree = (path, left) => {
      const node = path[path.length - 1];
      if (!(this.width(node) / whole >= narrowest)) return;
      this.addBox(path, left, this.width(node) / whole);
      for (const child of node.c ?? []) {
        addTree([...path, child], left);
        left += this.width(child) / whole;
      }
    };
    addTree(zoom, 0);
    this.area.style.height = `${flameRowHeight * Math.max(...this.boxes.map((box) => box.path.length))}px`;
    // One stop for the Tab key; the arrow keys do the rest.
    const entry = this.boxes[zoom.length - 1]?.button;
    if (entry) entry.tabIndex = 0;
    if (hadFocus) entry?.focus();
    this.sumUp();
  }

  /**
   * @param {FlameNode[]} path
   * @param {number} left
   * @param {number} width
   */
  addBox(path, left, width) {
    const node = path[path.length - 1];
    const button = append(this.area, "button", this.colorOf(node), node.n.replace(/^[^[(]*\//, ""));
    const change = Math.abs(node.v - (node.b ?? 0)) / Math.max(node.v, node.b ?? 0);
    button.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; top: ${flameRowHeight * (path.length - 1)}px; --strength: ${100 * change}%`;
    if (width * this.pixels < narrowestLabel) button.style.color = "transparent";
    button.tabIndex = -1;
    button.onclick = () => this.show(path);
    button.onfocus = button.onmouseenter = () => (this.status.textContent = this.describe(node));
    this.boxes.push({ path, left, button });
    return button;
  }

  /** @param {FlameNode} node */
  colorOf(node) {
    if (this.matches(node)) return "found";
    if (this.graph.compared) return node.v > (node.b ?? 0) ? "more" : "less";
    // An import path outside the standard library begins with a host.
    return /^main\.|^[^/[(]*\.[^/[(]*\//.test(node.n) ? "program" : "";
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    const at = this.boxes.find((box) => box.button === event.target);
    if (!at) return;
    const depth = at.path.length;
    const row = this.boxes.filter((box) => box.path.length === depth);
    /** @type {Record<string, FlameBox | undefined>} */
    const moves = {
      ArrowLeft: row[row.indexOf(at) - 1],
      ArrowRight: row[row.indexOf(at) + 1],
      ArrowUp: this.boxes.find((box) => box.path.length === depth - 1 && box.path[depth - 2] === at.path[depth - 2]),
      ArrowDown: this.boxes.find((box) => box.path.length === depth + 1 && box.path[depth - 1] === at.path[depth - 1]),
    };
    if (event.key === "Escape") this.show([this.graph.root]);
    if (event.key in moves) event.preventDefault();
    moves[event.key]?.button.focus();
  }
}
