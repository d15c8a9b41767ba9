// What stands to the right of the tree. The figures come from the tree, and the rest from the server.

import { element } from "../../js/elements.js";
import { cost, duration, number } from "../../js/formats.js";
import { icon, statusPill } from "../../js/icons.js";
import { fetchThroughOutage } from "../../js/outages.js";

const MOST_EVENTS = 60;
const FIRST_EVENTS = 5; // they say what the entry is
const SPANS = ["step", "tool", "stage"];
const KINDS = {
  run: "The whole run",
  tool: "Tool call",
  request: "Model request",
  tries: "Model request, as last tried",
};

export class Detail {
  head = element("div", { className: "trace-detail-head" });
  body = element("div", { className: "trace-detail-body" });
  root = element(
    "div",
    { className: "trace-detail", role: "region", ariaLabel: "Detail", tabIndex: 0 },
    this.head,
    this.body,
  );
  #url;
  #node;
  #loading = new AbortController();

  /** `actionFor(node)` may give a button to stand beside the entry's figures. */
  constructor(runId, actionFor) {
    Object.assign(this, { runId, actionFor });
  }

  show(node, now) {
    if (node !== this.#node) this.root.scrollTop = 0;
    this.#node = node;
    const title = element(
      "h2",
      { className: "grow" },
      node.kind === "mark" && node.icon === "info" ? "Note" : node.name,
    );
    const about = [KINDS[node.kind], node.about, node.replaced && "Replaced by a later pass"]
      .filter(Boolean)
      .join(" · ");
    this.head.replaceChildren(
      element(
        "div",
        { className: "row" },
        element("span", { className: "tile" }, icon(node.icon)),
        element("div", { className: "grow" }, title, element("p", { className: "help" }, about)),
        node.status ? statusPill(node.status) : "",
      ),
    );
    const timed = ["run", ...SPANS].includes(node.kind) && node.bars.length;
    const below = [timed && figures(node, now), this.actionFor(node)].filter(Boolean);
    if (below.length) this.head.append(element("div", { className: "cluster spread" }, ...below));

    // While it runs, its last request keeps changing.
    const asked = SPANS.includes(node.kind) && node.status !== "running" && node.lastRequest;
    const all = asked ? [...node.seqs, asked] : node.seqs;
    const seqs =
      all.length > MOST_EVENTS ? [...all.slice(0, FIRST_EVENTS), ...all.slice(FIRST_EVENTS - MOST_EVENTS)] : all;
    const url = `/runs/${this.runId}/trace/detail?${new URLSearchParams(seqs.map((seq) => ["seq", seq]))}`;
    if (url !== this.#url) this.#load(url);
  }

  async #load(url) {
    this.#url = url;
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    this.body.ariaBusy = true;
    const waiting = () => this.body.replaceChildren(element("p", { className: "help" }, "Reconnecting…"));
    const { ok, text } = await fetchThroughOutage(url, signal, waiting);
    if (signal.aborted) return;
    if (ok) htmx.swap(this.body, text, { swapStyle: "innerHTML", settleDelay: 0 });
    else {
      const again = element(
        "button",
        { type: "button", className: "link-button", onclick: () => this.#load(url) },
        "Try again",
      );
      this.body.replaceChildren(element("p", {}, "The detail could not be loaded. ", again));
    }
    this.body.ariaBusy = false;
  }
}

function figures(node, now) {
  const waited = node.bars.filter((bar) => bar.waiting && bar.to).reduce((sum, bar) => sum + bar.to - bar.from, 0);
  const shown = {
    Time: duration(node.seconds(now)),
    ...(waited && { "Waited for a person": duration(waited / 1000) }),
    ...(node.requests && { Requests: number(node.requests), Tokens: number(node.tokens), Cost: cost(node.cost) }),
  };
  const figure = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", { className: "stats" }, ...Object.entries(shown).map(figure));
}
