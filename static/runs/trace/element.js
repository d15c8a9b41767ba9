// <run-trace run="UUID" span="ID">: a run's trace, live or afterwards. It sends `trace-select` with {id, step} when
// someone picks an entry, and `trace-events` with the events that it has taken in, model calls aside.
// `span` may also be a step's id. A page may set `actionFor(node)`, which gives a button for an entry's detail.

import { element } from "../../js/elements.js";
import { counted } from "../../js/formats.js";
import { icon } from "../../js/icons.js";
import { followRun } from "../follow.js";
import { Axis } from "./axis.js";
import { Detail } from "./detail.js";
import { TreeRows } from "./rows.js";
import { Tree } from "./tree.js";

const REDRAW_MS = 100;
const CLOCK_MS = 500;
const RETRY_MS = 2000;
const CONNECTION = { reconnecting: "Reconnecting…", deleted: "This run has been deleted." };
const isCall = ({ type }) => ["model.request", "model.wait", "model.rejected"].includes(type);

class RunTrace extends HTMLElement {
  #tree;
  #rows;
  #detail;
  #life;
  #redrawing;
  #wanted; // finds the entry that someone asked for, which may not have arrived yet
  #chosen = false;
  #state = element("span", { className: "muted small", role: "status" });
  #count = element("span", { className: "muted small grow" });

  connectedCallback() {
    this.#life = new AbortController();
    const id = this.getAttribute("span");
    if (id) this.#wanted = () => this.#tree.nodes.get(id) ?? this.#tree.entryOf(id);
    this.replaceChildren(element("div", { className: "skeleton block" }));
    this.#open(this.getAttribute("run"), this.#life.signal);
  }

  disconnectedCallback() {
    this.#life.abort();
  }

  selectStep(stepId) {
    this.#wanted = () => this.#tree.entryOf(stepId);
    this.refresh();
  }

  refresh() {
    if (this.#rows) this.#redraw();
  }

  async #open(runId, signal) {
    const outline = await this.#get(`/runs/${runId}/trace/outline`, signal);
    if (!outline) return;
    const tree = new Tree(outline.step_types, outline.step_names);
    this.#tree = tree;
    for (const event of outline.events)
      tree.add(event, outline.before[event.seq] && Date.parse(outline.before[event.seq]));
    this.#build(runId);
    this.#tell("trace-events", outline.events);

    // Calls are numbered as they come, so new ones wait until the earlier ones have loaded.
    let held = [];
    let before = Date.parse(outline.last_at);
    const stop = followRun(runId, {
      after: outline.last_seq,
      onState: (state) => (this.#state.textContent = CONNECTION[state] ?? ""),
      onEvent: (event) => {
        if (held && isCall(event)) held.push(event);
        else tree.add(event, before);
        before = Date.parse(event.at);
        if (!isCall(event)) this.#tell("trace-events", [event]);
        this.#redrawSoon();
      },
    });
    const clock = setInterval(() => tree.root.openBar && this.#redrawSoon(), CLOCK_MS);
    signal.addEventListener("abort", () => [stop(), clearInterval(clock)]);

    this.ariaBusy = true;
    for (let after = 0; after < outline.last_seq; ) {
      const page = await this.#get(`/runs/${runId}/trace/calls?after=${after}&until=${outline.last_seq}`, signal);
      if (!page) return;
      for (const event of page.events) tree.add(event);
      after = page.after;
      this.#redrawSoon();
    }
    for (const event of held) tree.add(event);
    held = null;
    this.ariaBusy = false;
    this.#redraw();
  }

  /** Keeps trying while the server is away. Undefined means that there is no point in going on. */
  async #get(url, signal) {
    while (!signal.aborted) {
      try {
        const response = await fetch(url, { signal, redirect: "error" });
        this.#state.textContent = "";
        if (response.ok) return await response.json();
        if (response.status === 404)
          return this.replaceChildren(element("p", { className: "empty" }, "This run is no longer there."));
      } catch {
        this.#state.textContent = CONNECTION.reconnecting;
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  #build(runId) {
    const rows = new TreeRows(this.#tree, (node) => this.#choose(node));
    this.#rows = rows;
    this.#detail = new Detail(runId, (node) => this.actionFor?.(node));
    this.#detail.root.addEventListener("click", (event) => this.#followValue(event));
    this.troubleChip = element(
      "button",
      { type: "button", className: "chip", ariaPressed: "false" },
      icon("triangle-alert"),
      "Only problems",
    );
    this.troubleChip.onclick = () => {
      this.troubleChip.ariaPressed = rows.onlyTrouble = !rows.onlyTrouble;
      rows.update();
    };
    const toolbar = element("div", { className: "trace-toolbar" }, this.#count, this.#state, this.troubleChip);
    const left = element("div", { className: "trace-tree" }, toolbar, rows.header, rows.scroller);
    this.replaceChildren(element("div", { className: "trace-panes" }, left, this.#detail.root));
    this.#redraw();
  }

  /** From an input to the pass of the step that gave it. */
  #followValue(event) {
    const link = event.target.closest("a[data-from-step]");
    const source = link && this.#tree.entryOf(link.dataset.fromStep, this.#rows.selected);
    if (!source || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.#choose(source);
    this.#rows.scroller.focus({ preventScroll: true });
  }

  #choose(node) {
    this.#chosen = true;
    this.#wanted = undefined;
    this.#rows.reveal(node);
    this.troubleChip.ariaPressed = this.#rows.onlyTrouble;
    this.#detail.show(node, Date.now());
    this.#tell("trace-select", { id: node.id, step: node.step });
  }

  #redrawSoon() {
    this.#redrawing ??= setTimeout(
      () => {
        this.#redrawing = undefined;
        if (this.isConnected) this.#redraw();
      },
      REDRAW_MS + this.#tree.nodes.size / 200,
    ); // a huge tree takes longer, so it is redrawn less often
  }

  #redraw() {
    const { root, focus, steps } = this.#tree;
    const now = Date.now();
    this.#rows.update(new Axis(root.bars, now, root.status === "waiting"), now);
    const asked = this.#wanted?.();
    if (asked) [this.#chosen, this.#wanted] = [true, undefined];
    const node = asked ?? (this.#chosen ? this.#rows.selected : focus);
    if (node !== this.#rows.selected) this.#rows.reveal(node);
    this.#detail.show(node, now);
    const ran = [...steps.values()].filter((entries) =>
      entries.some((entry) => entry.kind === "step" && entry.status !== "skipped"),
    );
    this.#count.textContent = `${counted(ran.length, "step")}, ${counted(root.requests, "model request")}${this.ariaBusy === "true" ? ", loading…" : ""}`;
    this.troubleChip.ariaPressed = this.#rows.onlyTrouble;
    this.troubleChip.hidden = !root.troubled;
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }
}

customElements.define("run-trace", RunTrace);
