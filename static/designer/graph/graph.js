// Draws an agent document in the markup of `{% agent_graph %}`. It changes nothing: the editor builds on it.
import { element } from "../dom.js";
import { arrange, placeFollowers } from "./layout.js";
import { createLink, routeLink } from "./links.js";
import { fillNode, lookOf, markNode } from "./nodes.js";
import { compare } from "./proposal.js";
import { RunMarks } from "./run.js";
import { buildScene } from "./scene.js";
import { Viewport } from "./viewport.js";

const narrow = matchMedia("(max-width: 720px)");
const graphs = new WeakMap();

/** The graph in this element, drawn on first use. It sends `graph:select` with `{key, step, event}` when a node is chosen. */
export function graphOf(root) {
  if (!graphs.has(root)) graphs.set(root, new Graph(root));
  return graphs.get(root);
}

class Graph {
  nodeViews = new Map();
  linkViews = new Map();
  selected = new Set();
  problems = new Map();
  changes = new Map();
  run = new RunMarks();
  #markingSoon = false;

  constructor(root) {
    const { agent, kinds, callees } = JSON.parse(root.querySelector('script[type="application/json"]').textContent);
    Object.assign(this, { root, kinds, callees, editable: root.hasAttribute("data-editable") });
    this.viewport = new Viewport(root, () => this.scene.nodes.values(), { wheelPans: this.editable });
    this.#listen();
    this.showOutline(narrow.matches);
    this.draw(agent);
    this.viewport.frameAll();
    if (root.hasAttribute("data-overview") && this.viewport.cropped) this.showOutline(true);
  }

  draw(agent) {
    this.agent = agent;
    if (!this.proposed) this.#render(agent, new Map());
  }

  /** Shows `proposed` with its differences from the drawn document marked. `null` goes back. */
  showProposal(proposed) {
    this.proposed = proposed;
    this.root.classList.toggle("shows-proposal", Boolean(proposed));
    const { merged, changes } = proposed ? compare(this.agent, proposed) : { merged: this.agent, changes: new Map() };
    // Removed and added steps may claim one place, so only a drawing of the same steps keeps its positions.
    this.#render(merged, changes, { afresh: [...changes.values()].some((change) => change !== "changed") });
    this.viewport.frameAll();
  }

  /** Takes a run's events one at a time, in order. */
  applyEvent(event) {
    const news = this.run.apply(event);
    if (news) this.announce(`${this.scene.nodes.get(event.step)?.title ?? event.step}: ${news}`);
    if (this.#markingSoon) return;
    this.#markingSoon = true;
    requestAnimationFrame(() => this.#mark());
  }

  clearRun() {
    this.run = new RunMarks();
    this.#mark();
  }

  /** `counts` maps a node's key to its numbers of each kind: `{problem, caution}`. */
  showProblems(counts) {
    this.problems = counts;
    this.#mark();
  }

  select(...keys) {
    this.selected = new Set(keys);
    this.#mark();
  }

  reveal(key, covered) {
    const node = this.scene.nodes.get(key);
    if (node && this.isOutline) this.nodeViews.get(key).scrollIntoView({ block: "nearest" });
    else if (node) this.viewport.reveal(node, covered);
  }

  focus(key = this.#tabStop()) {
    (this.nodeViews.get(key)?.firstElementChild ?? this.viewport.frame).focus({ preventScroll: true });
    this.reveal(key);
  }

  announce(words) {
    this.root.querySelector(".graph-news").textContent = words;
  }

  get isOutline() {
    return this.root.classList.contains("as-outline");
  }

  showOutline(shown) {
    this.root.classList.toggle("as-outline", shown);
    this.root.querySelector("[data-outline]").ariaPressed = shown;
    this.viewport.frame.scrollTop = 0;
  }

  nodeAt(target) {
    return this.scene.nodes.get(target?.closest(".node")?.dataset.key);
  }

  /** Moves the elements to where the scene's nodes now stand. */
  place() {
    placeFollowers(this.scene);
    for (const [key, node] of this.scene.nodes) {
      const view = this.nodeViews.get(key);
      // Not `translate`: hundreds of transformed elements make every frame slower to paint.
      if (view.x !== node.x) view.style.left = `${node.x}px`;
      if (view.y !== node.y) view.style.top = `${node.y}px`;
      [view.x, view.y] = [node.x, node.y];
    }
    for (const [key, link] of this.scene.links) routeLink(this.linkViews.get(key), link);
  }

  #render(agent, changes, options) {
    this.scene = buildScene(agent, this.kinds, this.callees);
    const { nodes, links } = this.scene;
    this.changes = changes;
    arrange(this.scene, options);
    const [lines, labels, layer] = [".graph-lines", ".graph-labels", ".graph-nodes"].map((name) =>
      this.root.querySelector(name),
    );
    const focused = layer.contains(document.activeElement) && document.activeElement;
    prune(this.nodeViews, nodes, (view) => view.remove());
    prune(this.linkViews, links, ({ group, label }) => {
      group.remove();
      label.remove();
    });

    let next = layer.firstElementChild;
    for (const [key, node] of nodes) {
      if (!this.nodeViews.has(key)) this.nodeViews.set(key, element("div", "node")).get(key).dataset.key = key;
      const view = this.nodeViews.get(key);
      const look = lookOf(node);
      if (view.look !== look) fillNode(Object.assign(view, { look, marks: null }), node, this.editable);
      if (view === next) next = next.nextElementSibling;
      else layer.insertBefore(view, next);
    }
    for (const [key, link] of links)
      if (!this.linkViews.has(key)) this.linkViews.set(key, createLink(link, lines, labels));
    this.root.classList.toggle("is-empty", !nodes.size);
    this.place();
    this.#mark();
    this.viewport.drawMinimap();
    if (focused && focused !== document.activeElement)
      (focused.isConnected ? focused : this.viewport.frame).focus({ preventScroll: true });
  }

  #tabStop() {
    return [...this.selected].find((key) => this.scene.nodes.has(key)) ?? this.scene.nodes.keys().next().value;
  }

  #mark() {
    this.#markingSoon = false;
    const tabStop = this.#tabStop();
    for (const [key, node] of this.scene.nodes) {
      const view = this.nodeViews.get(key);
      const { status, note } = this.proposed ? {} : this.run.ofNode(node);
      const [problems, change] = [this.proposed ? undefined : this.problems.get(key), this.changes.get(key)];
      const marks = { status, note, problems, change, selected: this.selected.has(key), tabStop: key === tabStop };
      const wanted = JSON.stringify(marks);
      if (wanted === view.marks) continue;
      view.marks = wanted;
      markNode(view, marks);
      view.classList.toggle("selected", marks.selected);
      Object.assign(view.firstElementChild, { tabIndex: marks.tabStop ? 0 : -1, ariaPressed: marks.selected });
    }
    for (const [key, link] of this.scene.links) {
      const { group, label } = this.linkViews.get(key);
      const change =
        this.changes.get(key) ??
        [link.from, link.to].map((node) => this.changes.get(node.key)).find((kind) => kind && kind !== "changed");
      const state = this.selected.has(key) ? "selected" : this.proposed ? (change ?? "") : this.run.ofLink(link);
      if (group.dataset.state !== state) group.dataset.state = label.dataset.state = state;
    }
  }

  #listen() {
    const { root, viewport } = this;
    narrow.addEventListener("change", () => this.showOutline(narrow.matches));
    root.querySelector("[data-outline]").addEventListener("click", () => this.showOutline(!this.isOutline));
    viewport.frame.addEventListener("pointerdown", (press) => {
      const pans = !this.editable || this.proposed;
      if (pans && press.button < 2 && !this.isOutline) viewport.pan(press);
    });
    viewport.frame.addEventListener("click", (event) => {
      const node = event.target.closest(".node-body, .node-exit > span") && this.nodeAt(event.target);
      if (node) this.#choose(node, event);
    });
    viewport.frame.addEventListener(
      "focusin",
      ({ target }) => target.matches(".node-body:focus-visible") && this.reveal(this.nodeAt(target).key),
    );
    viewport.frame.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const zoom = {
        1: () => viewport.fit(),
        0: () => viewport.zoomTo(1),
        "+": () => viewport.zoomTo(viewport.scale * 1.25),
        "-": () => viewport.zoomTo(viewport.scale * 0.8),
      };
      if (event.key.startsWith("Arrow")) this.#travel(event);
      else if (zoom[event.key.replace("=", "+")]) zoom[event.key.replace("=", "+")]();
      else return;
      event.preventDefault();
    });
  }

  #choose(node, event) {
    if (!this.editable) this.select(node.key);
    this.root.dispatchEvent(
      new CustomEvent("graph:select", {
        bubbles: true,
        detail: { key: node.key, step: node.step?.id ?? node.output?.from, event },
      }),
    );
  }

  /** Left and right follow edges; up and down go to the nearest node that way, or along the outline. */
  #travel(event) {
    const all = [...this.scene.nodes.values()];
    const node = this.nodeAt(event.target);
    const way = ["ArrowDown", "ArrowRight"].includes(event.key) ? 1 : -1;
    const nearest = (candidates) => candidates.toSorted((a, b) => distance(node, a) - distance(node, b))[0];
    let next;
    if (!node) next = this.scene.nodes.get(this.#tabStop());
    else if (this.isOutline) next = all[all.indexOf(node) + way];
    else if (event.key === "ArrowRight")
      next =
        (node.owner ?? node).out.find((link) => link.role !== "tool")?.to ??
        nearest(all.filter((other) => other.x > node.x));
    else if (event.key === "ArrowLeft") next = node.into[0]?.from ?? nearest(all.filter((other) => other.x < node.x));
    else next = nearest(all.filter((other) => (other.y - node.y) * way > 0));
    if (!next) return;
    this.focus(next.key);
    this.#choose(next, event);
  }
}

const distance = (a, b) => Math.abs(a.x - b.x) * 3 + Math.abs(a.y - b.y);

function prune(views, wanted, remove) {
  for (const [key, view] of views) {
    if (wanted.has(key)) continue;
    remove(view);
    views.delete(key);
  }
}

document.querySelectorAll(".graph").forEach(graphOf);
