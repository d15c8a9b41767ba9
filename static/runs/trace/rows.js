// The tree with its waterfall. Only the rows in sight are in the page, however many there are.
import { element } from "../../js/elements.js";
import { duration } from "../../js/formats.js";
import { percent, Row } from "./row.js";

const ROW_HEIGHT = matchMedia("(max-width: 720px)").matches ? 44 : 32;
const SPARE_ROWS = 8;
const MOST_SHOWN_UNASKED = 30;

export class TreeRows {
  onlyTrouble = false;
  #toggled = new Map();
  #visible = [];
  #drawn = new Map(); // rows, by the entry that they show
  #selectedIndex = -1;

  constructor(tree, onSelect) {
    Object.assign(this, { tree, onSelect, prefix: `trace-${Math.random().toString(36).slice(2)}` });
    this.ruler = element("div", { className: "trace-lane trace-ruler" });
    this.sheet = element("div", { className: "trace-sheet" });
    this.scroller = element(
      "div",
      { className: "trace-scroll", role: "tree", tabIndex: 0, ariaLabel: "Trace" },
      this.sheet,
    );
    const titles = [
      element("span", {}, "Step"),
      element("span", { className: "trace-figure" }, "Time"),
      element("span", { className: "trace-figure trace-tokens" }, "Tokens"),
    ];
    this.header = element("div", { className: "trace-row trace-titles", ariaHidden: "true" }, ...titles, this.ruler);
    this.scroller.addEventListener("scroll", () => this.#draw(), { passive: true });
    this.scroller.addEventListener("keydown", (event) => this.#press(event));
    // Rows are redrawn while a run goes on, so one may have moved before a click on it ends.
    this.scroller.addEventListener("mousedown", ({ target }) => {
      const node = tree.nodes.get(target.closest("[data-node]")?.dataset.node);
      if (node && target.closest(".trace-toggle")) this.#setOpen(node, !this.#isOpen(node));
      else if (node) onSelect(node);
    });
    new ResizeObserver(() => this.#draw()).observe(this.scroller);
  }

  /** Call it when the tree has changed. */
  update(axis = this.axis, now = this.now) {
    Object.assign(this, { axis, now });
    this.#visible = [];
    const visit = (node, position, siblings) => {
      node.position = position;
      node.siblings = siblings;
      this.#visible.push(node);
      if (!node.children.length || !this.#isOpen(node)) return;
      const children = this.onlyTrouble ? node.ordered.filter((child) => child.troubled) : node.ordered;
      for (const [index, child] of children.entries()) visit(child, index + 1, children.length);
    };
    visit(this.tree.root, 1, 1);
    this.sheet.style.height = `${this.#visible.length * ROW_HEIGHT}px`;
    this.#selectedIndex = this.#visible.indexOf(this.selected);
    this.#drawRuler();
    this.#draw(true);
  }

  reveal(node) {
    this.selected = node;
    this.onlyTrouble &&= node.troubled;
    for (let above = node.parent; above; above = above.parent) if (!this.#isOpen(above)) this.#toggled.set(above, true);
    this.update();
    const top = this.#selectedIndex * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.scroller;
    if (top < scrollTop - ROW_HEIGHT || top > scrollTop + clientHeight)
      this.scroller.scrollTop = top - clientHeight / 2;
    else this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
  }

  /** The last step is open whatever its size, since nothing is pushed out of sight by it. */
  #isOpen(node) {
    const small = node.children.length <= MOST_SHOWN_UNASKED;
    return (
      this.#toggled.get(node) ?? (this.onlyTrouble || node.depth === 0 || small || node === this.tree.spans.at(-1))
    );
  }

  #setOpen(node, open) {
    this.#toggled.set(node, open);
    this.update();
  }

  #press(event) {
    const node = this.selected;
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const open = node.children.length > 0 && this.#isOpen(node);
    const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT);
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
      ...(open && { ArrowRight: 1 }),
    };
    if (event.key in moves) {
      this.onSelect(
        this.#visible[Math.max(0, Math.min(this.#selectedIndex + moves[event.key], this.#visible.length - 1))],
      );
    } else if (event.key === "ArrowLeft" && !open) {
      this.onSelect(node.parent ?? node);
    } else if (["ArrowLeft", "ArrowRight", "Enter", " "].includes(event.key)) {
      this.#setOpen(node, !open);
    } else return;
    event.preventDefault();
  }

  #draw(changed = false) {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(
      this.#visible.length,
      first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS,
    );
    const wanted = new Map(this.#visible.slice(first, end).map((node, offset) => [node, first + offset]));
    if (this.#selectedIndex >= 0) wanted.set(this.selected, this.#selectedIndex); // a screen reader is still on it
    // An entry keeps its row while it is in sight, so that what the pointer is on stays what it was.
    const free = [];
    for (const [node, row] of this.#drawn) {
      if (wanted.has(node)) continue;
      free.push(row);
      this.#drawn.delete(node);
    }
    for (const [node, index] of wanted) {
      if (changed || !this.#drawn.has(node)) this.#fill(this.#drawn.get(node) ?? free.pop() ?? new Row(), node, index);
    }
    for (const row of free) row.root.remove();
    if (changed) this.#putInOrder(wanted);
    if (this.#selectedIndex >= 0)
      this.scroller.setAttribute("aria-activedescendant", this.#drawn.get(this.selected).root.id);
    else this.scroller.removeAttribute("aria-activedescendant");
  }

  /** Scrolling shuffles the rows in the page, which only a reader of the page's order notices. */
  #putInOrder(indexes) {
    let next = this.sheet.firstChild;
    for (const [node] of [...indexes].sort((a, b) => a[1] - b[1])) {
      const { root } = this.#drawn.get(node);
      if (root === next) next = next.nextSibling;
      else this.sheet.insertBefore(root, next);
    }
  }

  #fill(row, node, index) {
    const open = node.children.length ? this.#isOpen(node) : null;
    row.show(node, { open, selected: node === this.selected, axis: this.axis, now: this.now });
    row.root.id = `${this.prefix}-${node.id}`;
    Object.assign(row.root.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    if (!row.root.parentNode) this.sheet.append(row.root);
    this.#drawn.set(node, row);
  }

  #drawRuler() {
    const pauses = this.axis.stretches
      .filter((stretch) => stretch.pause)
      .map(({ from, to, left, width }) => {
        const title = to === Infinity ? "Waiting" : `A pause of ${duration((to - from) / 1000)}, not to scale`;
        const band = element("span", { className: "trace-bar hatched", title });
        Object.assign(band.style, { left: percent(left), width: percent(width) });
        return band;
      });
    this.ruler.replaceChildren(
      element("span", {}, "0"),
      element("span", {}, duration(this.tree.root.seconds(this.now))),
      ...pauses,
    );
  }
}
