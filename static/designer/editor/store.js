// The document being edited: the one truth from which the canvas and the panel are drawn.
// It sends `change` (the detail is the edit's options, and the document `before`) and, when saving moves on, `status`.
import { objects } from "../graph/words.js";
import { Autosave } from "./autosave.js";
import { markAlike, markCopy } from "./identity.js";
import { released } from "./pressing.js";
import { graph, request } from "./server.js";

const UNDO_STEPS = 200;
const TYPING_MS = 1500;

class Store extends EventTarget {
  #document = graph.agent;
  #past = [];
  #future = [];
  #last = {};
  #queue = Promise.resolve();
  #queued = 0;
  #pending = new Set();
  autosave = new Autosave(this, JSON.parse(document.getElementById("draft-state").textContent), this.#document);

  /** Never change what this returns. */
  get() {
    return this.#document;
  }

  /** The draft's version on the server. It is that of `get()` once `flush()` has resolved to true. */
  get version() {
    return this.autosave.state.version;
  }

  /** One undo step. Edits with the same `group` in quick succession, such as keystrokes, share theirs.
   * One that `amends` the last edit shares that one's. */
  replace(document, options = {}) {
    if (document === this.#document) return;
    markAlike(this.#document, document);
    const continues = options.group && options.group === this.#last.group && Date.now() - this.#last.at < TYPING_MS;
    if (!continues && !options.amends) this.#past = [...this.#past.slice(-UNDO_STEPS), this.#document];
    this.#future = [];
    this.#set(document, options);
  }

  /** Calls `change` with a copy to alter, and returns what it returns. */
  edit(change, options) {
    const copy = structuredClone(this.#document);
    markCopy(this.#document, copy);
    for (const list of ["inputs", "steps", "edges", "outputs"]) copy[list] = objects(copy[list]);
    const result = change(copy);
    this.replace(copy, options);
    return result;
  }

  /** Counts `work`, which will end in an edit, as unsaved until it does. */
  expect(work) {
    const ended = work
      .catch(() => {})
      .then(() => {
        this.#pending.delete(ended);
        this.dispatchEvent(new Event("status"));
      });
    this.#pending.add(ended);
    this.dispatchEvent(new Event("status"));
    return work;
  }

  /** Runs a task that changes names: after the earlier ones, and never in the middle of a click or a drag. */
  inTurn(task) {
    this.#queued++;
    const done = this.#queue
      .then(() => released())
      .then(task)
      .finally(() => this.#queued--);
    this.#queue = done.catch(() => {});
    return this.expect(done);
  }

  /** Renames inputs, steps or fields with their references. Rejects, with the reason, if a new name can't be used.
   * `wanted` maps old names to new. Where they may change before its turn, it is a function that gives the map, or nothing. */
  rename(wanted, options) {
    const attempt = async () => {
      const [sent, names] = [this.#document, typeof wanted === "function" ? wanted() : wanted];
      if (!names) return;
      const renamed = await request("rename", { document: sent, names });
      await released();
      if (sent !== this.#document) return attempt();
      markCopy(sent, renamed);
      this.replace(renamed, { ...options, names });
    };
    return this.inTurn(attempt);
  }

  get renaming() {
    return this.#queued > 0;
  }

  /** Whether a rename, a paste or an upload has yet to reach the document. */
  get expecting() {
    return this.#pending.size > 0;
  }

  /** Whether the server's draft may lack anything that the user has done. */
  get unsaved() {
    return this.expecting || this.autosave.dirty;
  }

  /** Saves the draft now, and with `publish` makes it the revision. Resolves to whether that worked. */
  async flush(options) {
    while (this.expecting) await Promise.all(this.#pending);
    return this.autosave.save(options);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  undo() {
    this.#afterRenames(() => this.#travel(this.#past, this.#future));
  }

  redo() {
    this.#afterRenames(() => this.#travel(this.#future, this.#past));
  }

  /** For when the next undo would throw away someone else's work. */
  forgetHistory() {
    [this.#past, this.#future] = [[], []];
    this.dispatchEvent(new Event("status"));
  }

  #afterRenames(task) {
    if (this.renaming) this.inTurn(task);
    else task();
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#document);
    this.#set(from.pop(), {});
  }

  #set(document, options) {
    const before = this.#document;
    this.#document = document;
    this.#last = { group: options.group, at: Date.now() };
    graph.draw(document);
    this.dispatchEvent(new CustomEvent("change", { detail: { ...options, before } }));
    this.autosave.changed();
  }
}

export const store = new Store();
