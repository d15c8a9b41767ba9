// One line of the tree. It is used again for other entries, since making its elements costs more than changing them.

import { element } from "../../js/elements.js";
import { duration, number } from "../../js/formats.js";
import { icon, statuses } from "../../js/icons.js";

const BAR_TONES = { failed: "failure", stopped: "neutral" };
const span = (className, ...children) => element("span", { className }, ...children);
export const percent = (share) => `${(share * 100).toFixed(3)}%`;

export class Row {
  #shown = {};
  #toggle = span("");
  #icon = icon("circle", "trace-kind");
  #name = span("trace-name", "");
  #status;
  #hint = span("trace-hint", "");
  #label = span("trace-label", this.#toggle, this.#icon, this.#name, this.#hint);
  #time = span("trace-figure", "");
  #tokens = span("trace-figure trace-tokens", "");
  #lane = span("trace-lane");
  root = element("div", { role: "treeitem" }, this.#label, this.#time, this.#tokens, this.#lane);

  /** `open` is null for an entry with nothing inside it. */
  show(node, { open, selected, axis, now }) {
    const look = statuses[node.status];
    const className = `trace-row kind-${node.kind} tone-${BAR_TONES[node.status] ?? (look ? "accent" : "neutral")}`;
    const closedRequests =
      open === false && node.requests > 1 && node.kind !== "tries" && `${number(node.requests)} requests`;
    const hint = [node.replaced && "replaced", node.hint, node.reused && "saved result", closedRequests]
      .filter(Boolean)
      .join(", ");
    const aria = {
      ariaLevel: node.depth + 1,
      ariaPosInSet: node.position,
      ariaSetSize: node.siblings,
      ariaSelected: selected,
      ariaExpanded: open,
    };
    for (const [name, value] of Object.entries({ className, ...aria }))
      if (this.#changes(name, value)) this.root[name] = value;
    this.root.dataset.node = node.id;

    if (this.#changes("depth", node.depth)) this.#label.style.setProperty("--depth", node.depth);
    if (this.#changes("open", open)) {
      this.#toggle.className = open === null ? "trace-indent" : "trace-toggle";
      this.#toggle.replaceChildren(open === null ? "" : icon(open ? "chevron-down" : "chevron-right"));
    }
    if (this.#changes("icon", node.icon)) {
      const old = this.#icon;
      this.#icon = icon(node.icon, "trace-kind");
      old.replaceWith(this.#icon);
    }
    if (this.#changes("status", node.status)) this.#showStatus(node.status, look);
    if (this.#changes("name", node.name)) this.#name.title = this.#name.firstChild.data = node.name;
    if (this.#changes("hint", hint)) this.#hint.title = this.#hint.firstChild.data = hint;
    const time = node.kind !== "mark" && node.bars.length ? duration(node.seconds(now)) : "";
    if (this.#changes("time", time)) this.#time.firstChild.data = time;
    if (this.#changes("tokens", node.tokens)) this.#tokens.firstChild.data = node.tokens ? number(node.tokens) : "";
    this.#showBars(node.bars, axis);
  }

  #changes(name, value) {
    if (name in this.#shown && this.#shown[name] === value) return false;
    this.#shown[name] = value;
    return true;
  }

  #showStatus(status, look) {
    this.#status?.remove();
    if (!look || status === "completed") return;
    this.#status = span(
      `status plain tone-${look.tone}`,
      icon(look.icon),
      status === "completed_with_warnings" ? "Warnings" : look.label,
    );
    this.#hint.before(this.#status);
  }

  #showBars(bars, axis) {
    const lane = this.#lane;
    while (lane.children.length > bars.length) lane.lastChild.remove();
    for (const [index, { from, to, waiting }] of bars.entries()) {
      const bar = lane.children[index] ?? lane.appendChild(span("trace-bar"));
      const left = axis.place(from);
      bar.classList.toggle("hatched", Boolean(waiting));
      if (waiting) bar.title = to ? `Waited ${duration((to - from) / 1000)} for a person` : "Waiting for a person";
      else bar.removeAttribute("title");
      Object.assign(bar.style, { left: percent(left), width: percent(axis.place(to) - left) });
    }
  }
}
