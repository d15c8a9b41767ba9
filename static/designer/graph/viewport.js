// Panning, zooming and the minimap.
import { trackPointer } from "../dom.js";
import { boundsOf } from "./layout.js";
import { listenForPinch } from "./pinch.js";

const [SMALLEST, LARGEST] = [0.05, 2];
// The smallest scales at which titles alone, then paths and labels, then small print can be read.
const [TITLED, READABLE, DETAILED] = [0.3, 0.42, 0.62];
const MARGIN = 32;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  /** Until someone moves the view, it refits when the frame changes size. */
  untouched = true;

  constructor(root, nodes, { wheelPans }) {
    Object.assign(this, {
      root,
      nodes,
      frame: root.querySelector(".graph-frame"),
      world: root.querySelector(".graph-world"),
      minimap: root.querySelector(".graph-minimap"),
    });
    this.frame.addEventListener("wheel", (event) => this.#wheel(event, wheelPans), { passive: false });
    listenForPinch(this);
    this.minimap.addEventListener("pointerdown", (press) => {
      this.#centreOnMinimap(press);
      trackPointer(press, { move: (event) => this.#centreOnMinimap(event) });
    });
    root.querySelector(".graph-controls").addEventListener("click", ({ target }) => {
      const zoom = target.closest("[data-zoom]")?.dataset.zoom;
      if (zoom === "fit") this.fit();
      else if (zoom) this.zoomTo(zoom === "actual" ? 1 : this.scale * Number(zoom));
    });
    this.#measure();
    new ResizeObserver(() => {
      this.#measure();
      if (this.untouched) this.frameAll();
      else this.#show();
      root.dispatchEvent(new Event("graph:resize"));
    }).observe(this.frame);
  }

  #measure() {
    [this.width, this.height] = [this.frame.clientWidth, this.frame.clientHeight];
  }

  /** A pointer's place in the graph's own coordinates. */
  pointOf({ clientX, clientY }) {
    const box = this.frame.getBoundingClientRect();
    return { x: (clientX - box.left - this.x) / this.scale, y: (clientY - box.top - this.y) / this.scale };
  }

  get centre() {
    return { x: (this.width / 2 - this.x) / this.scale, y: (this.height / 2 - this.y) / this.scale };
  }

  moveTo(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale, untouched: false });
    this.#show();
  }

  pan(press) {
    const { x, y } = this;
    trackPointer(press, { move: (_, dx, dy) => this.moveTo(x + dx, y + dy) });
  }

  zoomTo(wanted, around = this.centre) {
    const scale = clamp(wanted, SMALLEST, LARGEST);
    this.moveTo(this.x + around.x * (this.scale - scale), this.y + around.y * (this.scale - scale), scale);
  }

  fit(smallest = SMALLEST) {
    const box = boundsOf(this.nodes());
    const scale = clamp(
      Math.min((this.width - 2 * MARGIN) / box.width, (this.height - 2 * MARGIN) / box.height),
      smallest,
      1,
    );
    const [first = box] = this.nodes();
    const top =
      box.height * scale > this.height
        ? this.height / 2 - first.y * scale
        : (this.height - box.height * scale) / 2 - box.y * scale;
    this.moveTo(Math.max(MARGIN, (this.width - box.width * scale) / 2) - box.x * scale, top, scale);
  }

  /** All of the graph if it stays readable, else its start. An overview needs only its titles to be readable. */
  frameAll() {
    this.fit();
    this.cropped = this.scale < (this.root.hasAttribute("data-overview") ? TITLED : READABLE);
    if (this.cropped) this.fit(0.75);
    this.untouched = true;
  }

  /** Moves no further than it takes to bring a node into view, with `covered` pixels at the right out of sight. */
  reveal(node, covered = 0) {
    const shift = (offset, start, size, room) =>
      clamp(offset, MARGIN / 2 - start * this.scale, room - MARGIN - (start + size) * this.scale);
    const [x, y] = [
      shift(this.x, node.x, node.width, this.width - covered),
      shift(this.y, node.y, node.height, this.height),
    ];
    if (x !== this.x || y !== this.y) this.moveTo(x, y);
  }

  #wheel(event, wheelPans) {
    const zooms = event.ctrlKey || event.metaKey;
    if (this.root.classList.contains("as-outline") || !(zooms || wheelPans)) return;
    event.preventDefault();
    if (zooms) this.zoomTo(this.scale * Math.exp(-clamp(event.deltaY, -25, 25) / 120), this.pointOf(event));
    else this.moveTo(this.x - event.deltaX, this.y - event.deltaY);
  }

  #show() {
    this.world.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${this.scale})`;
    this.root.classList.toggle("from-afar", this.scale < DETAILED);
    this.root.classList.toggle("titles-only", this.scale < READABLE);
    const grid = 24 * this.scale * 2 ** Math.max(0, Math.ceil(Math.log2(0.7 / this.scale)));
    Object.assign(this.frame.style, {
      backgroundPosition: `${this.x}px ${this.y}px`,
      backgroundSize: `${grid}px ${grid}px`,
    });
    this.root.querySelector('[data-zoom="actual"]').textContent = `${Math.round(this.scale * 100)}%`;
    this.#showWindow();
  }

  drawMinimap() {
    const box = boundsOf(this.nodes());
    this.bounds = box;
    const pad = Math.max(box.width, box.height) * 0.05;
    this.minimap.setAttribute(
      "viewBox",
      `${box.x - pad} ${box.y - pad} ${box.width + 2 * pad} ${box.height + 2 * pad}`,
    );
    this.minimap.firstElementChild.setAttribute("d", [...this.nodes()].map(rectangle).join(""));
    this.#showWindow();
  }

  #showWindow() {
    const seen = {
      x: -this.x / this.scale,
      y: -this.y / this.scale,
      width: this.width / this.scale,
      height: this.height / this.scale,
    };
    const box = this.bounds ?? seen;
    const fits =
      box.x >= seen.x &&
      box.y >= seen.y &&
      box.x + box.width <= seen.x + seen.width &&
      box.y + box.height <= seen.y + seen.height;
    this.minimap.toggleAttribute("hidden", fits);
    this.minimap.lastElementChild.setAttribute("d", rectangle(seen));
  }

  #centreOnMinimap({ clientX, clientY }) {
    const point = new DOMPoint(clientX, clientY).matrixTransform(this.minimap.getScreenCTM().inverse());
    this.moveTo(this.width / 2 - point.x * this.scale, this.height / 2 - point.y * this.scale);
  }
}

const rectangle = ({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h${-width}z`;
