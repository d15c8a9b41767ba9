// Turns a run's flat events into a tree. It touches no page, and the same events always give the same tree.
import { counted, duration } from "../../js/formats.js";

const PASSING = new Set(["model.text", "model.status", "progress", "children.awaited", "children.returned"]);
const OF_THEIR_PARENT = new Set(["batch.started", "batch.estimate", "question.asked", "question.answered"]);
// By the status that the run had. Going on after an answer needs no mark, since the Question shows it.
const RESUMED = {
  failed: "Resumed after it failed",
  stopped: "Resumed after it stopped",
  running: "Recovered after an interruption",
  completed_with_warnings: "Resumed after it ended with warnings",
};
const RECEIPTS = {
  sent: "Sent",
  unsent: "Not sent",
  unknown: "May have arrived",
  held: "Would send",
  rejected: "Rejected",
  changed: "Not sent again",
};
const MARKS = {
  note: ({ message }) => ({ icon: "info", name: message }),
  notice: ({ message }) => ({ icon: "info", name: message }),
  "file.saved": ({ name }) => ({ icon: "file", name: `Saved ${name}` }),
  "budget.reached": () => ({ icon: "coins", name: "The budget was reached" }),
  "replies.awaited": ({ replies }) => ({ icon: "clock", name: `Waited for ${counted(replies, "request")} to end` }),
  "effect.receipt": ({ status, what, row, message }) => ({
    icon: "send",
    name: `${row ? `Row ${row}: ` : ""}${RECEIPTS[status]}`,
    hint: status === "held" ? what : message,
    status: { unsent: "failed", unknown: "completed_with_warnings" }[status],
  }),
  "check.failed": () => ({ icon: "shield-check", name: "Output check", status: "failed" }),
  "rows.corrected": ({ by, changes }) => ({
    icon: "pencil",
    name: `${by} corrected ${counted(changes.length, "cell")}`,
  }),
  "rows.reviewed": ({ approved, rejected, changes }) => ({
    icon: "list-checks",
    name: `${approved} approved, ${rejected} rejected, ${counted(changes.length, "cell")} edited`,
  }),
  "learning.declined": ({ by, count }) => ({
    icon: "refresh-cw",
    name: `${by} asked the model about ${counted(count, "learned row")}`,
  }),
  "rows.retried": ({ by, count }) => ({ icon: "refresh-cw", name: `${by} asked ${counted(count, "row")} again` }),
};

class Node {
  children = [];
  seqs = []; // the events that its detail shows
  bars = []; // {from, to, waiting}: times in ms; `to` is null while it goes on
  requests = 0;
  tokens = 0;
  cost = 0;
  sorted = true;
  position = 1; // among its `siblings`, as last drawn
  siblings = 1;
  lastRequest; // the `seq` of the last request inside it
  troubled = false; // it, or something inside it, failed

  constructor(fields) {
    Object.assign(this, fields);
  }

  get openBar() {
    return this.bars.at(-1)?.to === null ? this.bars.at(-1) : undefined;
  }

  /** Model calls are loaded after the outline, so their place among the other children is settled here. */
  get ordered() {
    if (!this.sorted) this.children.sort((a, b) => a.seq - b.seq);
    this.sorted = true;
    return this.children;
  }

  seconds(now) {
    return this.bars.reduce((sum, bar) => sum + (bar.waiting ? 0 : (bar.to ?? now) - bar.from), 0) / 1000;
  }

  start(at, waiting = false) {
    this.end(at);
    this.bars.push({ from: at, to: null, waiting });
  }

  end(at) {
    if (this.openBar) this.openBar.to = at;
  }
}

export class Tree {
  root = new Node({ id: "run", kind: "run", name: "Run", icon: "workflow", seq: 0, depth: 0, status: "queued" });
  nodes = new Map([["run", this.root]]);
  spans = [];
  steps = new Map(); // by step id, an entry for each time that it ran or was skipped

  constructor(stepTypes, stepNames) {
    Object.assign(this, { stepTypes, stepNames: new Map(Object.entries(stepNames)) });
  }

  /** `before` is the time of the event before this one: when an attempt that crashed was last heard of. */
  add(event, before) {
    if (PASSING.has(event.type)) return;
    const at = Date.parse(event.at);
    const [kind, what] = event.type.split(".");
    if (kind === "run") this.#run(what, event, at, before ?? at);
    else if (kind === "child") this.#child(what, event, at);
    else if (event.type === "model.request") this.#request(event, at);
    else if (event.type === "model.wait") this.#wait(event, at);
    else if (event.type === "model.rejected") this.#rejected(event);
    else if (event.type === "step.skipped") this.#skipped(event);
    else if (event.data.span) this.#span(kind, what, event, at);
    else if (OF_THEIR_PARENT.has(event.type)) this.#attach(event, at);
    else this.#mark(event, at);
  }

  /** The entry to open on: where a failed run failed, else the step that waits, else the run. */
  get focus() {
    const wanted = { failed: "failed", waiting: "waiting" }[this.root.status];
    return this.spans.findLast((node) => node.kind === "step" && node.status === wanted) ?? this.root;
  }

  /** The entry of a step's last pass, or of its last one before `later` began. */
  entryOf(stepId, later) {
    const entries = this.steps.get(stepId) ?? [];
    return entries.findLast((node) => node.seq < later?.seq) ?? entries.at(-1);
  }

  #parentOf({ data }) {
    return this.nodes.get(data.parent) ?? this.root;
  }

  #insert(parent, event, fields) {
    const node = new Node({
      id: `event-${event.seq}`,
      parent,
      depth: parent.depth + 1,
      seq: event.seq,
      step: event.step,
      ...fields,
    });
    if (parent.children.at(-1)?.seq > node.seq) parent.sorted = false;
    parent.children.push(node);
    this.nodes.set(node.id, node);
    passTroubleUp(node);
    return node;
  }

  #run(what, event, at, before) {
    const { root } = this;
    const { seq, data } = event;
    if (what === "resumed" && root.status in RESUMED) {
      const seqs = root.status === "running" ? [seq] : root.seqs.slice(-1);
      this.#insert(root, event, {
        kind: "mark",
        icon: "play",
        name: RESUMED[root.status],
        seqs,
        bars: [{ from: at, to: at }],
      });
    }
    const starting = what === "started" || what === "resumed";
    root.seqs.push(seq);
    root.name = data.agent ?? root.name;
    root.status = starting ? "running" : data.status;
    root.end(before);
    for (const node of this.spans.filter((span) => span.openBar)) {
      if (node.openBar.waiting && what !== "finished") continue;
      node.end(node.openBar.waiting ? at : before);
      node.status = data.status === "failed" && node.status === "running" ? "failed" : "stopped";
    }
    for (const node of what === "finished" ? this.nodes.values() : [])
      if (node.kind === "child" && ["running", "waiting"].includes(node.status)) {
        node.end(at);
        node.status = "stopped";
      }
    if (starting) root.start(at);
  }

  #span(kind, what, event, at) {
    const { data } = event;
    let node = this.nodes.get(data.span);
    if (!node) {
      const type = this.stepTypes[data.step_type];
      const look = type
        ? { kind, name: this.stepNames.get(event.step), icon: type.icon, about: type.title }
        : { kind, name: data.name, icon: "layers" };
      // An agent step's own tools, such as save_file, and calls that it repeats are recorded as stages.
      if (data.tool) Object.assign(look, { kind: "tool", name: this.stepNames.get(data.tool) ?? data.tool, own: true });
      if (look.kind === "tool") look.icon = "wrench";
      node = this.#insert(this.#parentOf(event), event, { id: data.span, type: data.step_type, ...look });
      this.spans.push(node);
    }
    if (node.type) this.#enter(node);
    node.seqs.push(event.seq);
    if (what === "started" || what === "resumed") {
      node.start(at);
      node.status = "running";
      return;
    }
    node.end(at);
    node.status = data.result?.warnings.length ? "completed_with_warnings" : data.status;
    // A Question that ends its turn after its answer has sent a draft back, and waits for nobody.
    if (what === "waiting" && node.answered) node.status = "completed";
    if (node.status === "waiting") node.start(at, true);
    if (this.stepTypes[node.type]?.hasExits && data.result) node.hint = `took “${data.result.data.path}”`;
    node.reused = data.reused;
    passTroubleUp(node);
  }

  /** A run that a step called. It has one entry, however often it goes on. */
  #child(what, event, at) {
    const { data } = event;
    const id = `child-${data.run}`;
    const look = { id, kind: "child", icon: "workflow", name: data.label || data.agent, about: data.agent };
    const node = this.nodes.get(id) ?? this.#insert(this.#parentOf(event), event, look);
    node.seqs.push(event.seq);
    if (what === "started") {
      Object.assign(node, { status: "running", hint: data.label && data.agent });
      return node.start(at);
    }
    node.end(at);
    Object.assign(node, { status: data.status, hint: data.error ?? node.hint });
    passTroubleUp(node);
    addUsage(node, data.requests, data.tokens, data.cost);
  }

  #skipped(event) {
    const look = { kind: "step", name: this.stepNames.get(event.step), icon: "circle-dashed", status: "skipped" };
    this.#enter(this.#insert(this.root, event, { ...look, seqs: [event.seq] }));
  }

  /** A step that runs again on other inputs gets another entry, and only the last one counts. A tool's calls all do. */
  #enter(node) {
    const others = (this.steps.get(node.step) ?? []).filter((other) => other !== node);
    this.steps.set(node.step, [...others, node]);
    for (const other of others) other.replaced = other.kind === "step";
    node.replaced = false;
  }

  #attach(event, at) {
    const node = this.#parentOf(event);
    node.seqs.push(event.seq);
    if (event.type === "batch.started") node.hint = counted(event.data.total, "row");
    if (event.type === "question.answered") {
      const { value } = event.data;
      node.answered = true;
      node.hint = value?.name ? "answered" : `answered “${value}”`;
      if (node.openBar?.waiting) node.end(at);
    }
  }

  #mark(event, at) {
    const look = MARKS[event.type]?.(event.data) ?? { icon: "circle", name: event.type };
    const parent = this.#parentOf(event);
    if (this.stepTypes[parent.type]?.hasExits && event.data.path) return; // its entry says which path it took, and why
    // A stage has no result of its own: its notes and files are what it gave.
    if (parent.kind === "stage" || parent.own) parent.seqs.push(event.seq);
    if (parent.own && event.type === "note") {
      if (!parent.children.length) parent.hint = event.data.message; // else it only names the file that was saved
      return;
    }
    this.#insert(parent, event, { kind: "mark", seqs: [event.seq], bars: [{ from: at, to: at }], ...look });
  }

  #request(event, at) {
    const { data } = event;
    const tries = data.retry_of && this.#triesOf(data.retry_of);
    const parent = tries || this.#parentOf(event);
    const status = data.error ? "failed" : "completed";
    if (!tries) parent.asked = (parent.asked ?? 0) + 1;
    const node = this.#insert(parent, event, {
      id: data.request,
      kind: "request",
      icon: "sparkles",
      name: tries ? `Try ${data.attempt}` : `Request ${parent.asked}`,
      hint: data.error ?? (data.rows && !tries ? counted(data.rows, "row") : ""),
      status,
      seqs: [event.seq],
      bars: [{ from: at - data.seconds * 1000, to: at }],
    });
    if (tries) {
      Object.assign(tries, {
        status,
        seqs: node.seqs,
        hint: `${data.rows ? `${counted(data.rows, "row")}, ` : ""}${data.attempt} tries`,
      });
      tries.bars[0].to = at;
    }
    addUsage(node, 1, data.prompt_tokens + data.completion_tokens, data.cost);
    for (let each = node; each; each = each.parent) if (each.step === event.step) each.lastRequest = event.seq;
  }

  #wait(event, at) {
    const { seconds, reason, request } = event.data;
    const bars = [{ from: at, to: at + seconds * 1000 }];
    const look = { kind: "wait", icon: "hourglass", name: `Waited ${duration(seconds)}`, hint: reason };
    this.#insert(this.#triesOf(request) ?? this.#parentOf(event), event, { ...look, seqs: [event.seq], bars });
  }

  /** The reply came, but some of its rows failed their checks and are asked again. */
  #rejected({ seq, data }) {
    const request = this.nodes.get(data.request);
    const shown = request?.parent.kind === "tries" ? [request, request.parent] : [request];
    for (const node of shown.filter(Boolean)) {
      node.seqs = [...node.seqs, seq];
      node.status = "completed_with_warnings";
      node.hint = `${counted(data.rows.length, "row")} rejected: ${data.reasons[0]}`;
      passTroubleUp(node);
    }
  }

  /** The entry that holds all tries of a request. It takes the first try's place when there is more to show. */
  #triesOf(requestId) {
    const first = this.nodes.get(requestId);
    if (!first) return undefined;
    if (first.parent.kind === "tries") return first.parent;
    const tries = new Node({
      ...first,
      id: `tries-${first.id}`,
      kind: "tries",
      children: [first],
      bars: [{ ...first.bars[0] }],
    });
    first.parent.children[first.parent.children.lastIndexOf(first)] = tries;
    Object.assign(first, { parent: tries, depth: first.depth + 1, name: "Try 1" });
    this.nodes.set(tries.id, tries);
    return tries;
  }
}

function passTroubleUp(node) {
  if (node.status !== "failed" && node.status !== "completed_with_warnings") return;
  for (let each = node; each; each = each.parent) each.troubled = true;
}

/** To the node and all around it. One unknown cost makes their sums unknown. */
function addUsage(node, requests, tokens, cost) {
  for (let each = node; each; each = each.parent) {
    each.requests += requests;
    each.tokens += tokens;
    each.cost = each.cost === null || cost === null ? null : each.cost + cost;
  }
}
