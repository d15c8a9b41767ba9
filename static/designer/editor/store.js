// The document being edited: the one truth from which the canvas and the panel are drawn.
// It sends `change` (the detail is the edit's options) and, when saving moves on, `status`.
import { objects } from "../graph/words.js";
import { Autosave } from "./autosave.js";
import { graph, request } from "./server.js";

const UNDO_STEPS = 200;
const TYPING_MS = 1500;

class Store extends EventTarget {
  #document = graph.agent;
  #past = [];
  #future = [];
  #last = {};
  #renaming = Promise.resolve();
  autosave = new Autosave(this, JSON.parse(document.getElementById("draft-state").textContent), this.#document);

  /** Never change what this returns. */
  get() {
    return this.#document;
  }

  /** The draft's version on the server. It is that of `get()` once `flush()` has resolved to true. */
  get version() {
    return this.autosave.state.version;
  }

  /** One undo step. Edits with the same `group` in quick succession, such as keystrokes, share theirs. */
  replace(document, options = {}) {
    if (document === this.#document) return;
    const continues = options.group && options.group === this.#last.group && Date.now() - this.#last.at < TYPING_MS;
    if (!continues) this.#past = [...this.#past.slice(-UNDO_STEPS), this.#document];
    this.#future = [];
    this.#set(document, options);
  }

  /** Calls `change` with a copy to alter, and returns what it returns. */
  edit(change, options) {
    const copy = structuredClone(this.#document);
    for (const list of ["inputs", "steps", "edges", "outputs"]) copy[list] = objects(copy[list]);
    const result = change(copy);
    this.replace(copy, options);
    return result;
  }

  /** Renames inputs, steps or fields with their references. Rejects, with the reason, if a new name can't be used. */
  rename(names, options) {
    const attempt = async () => {
      const sent = this.#document;
      const renamed = await request("rename", { document: sent, names });
      return sent === this.#document ? this.replace(renamed, { ...options, names }) : attempt();
    };
    const done = this.#renaming.then(attempt);
    this.#renaming = done.catch(() => {});
    return done;
  }

  /** Saves the draft now, and with `publish` makes it the revision. Resolves to whether that worked. */
  async flush(options) {
    await this.#renaming;
    return this.autosave.save(options);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#document);
    this.#set(from.pop(), {});
  }

  #set(document, options) {
    this.#document = document;
    this.#last = { group: options.group, at: Date.now() };
    graph.draw(document);
    this.dispatchEvent(new CustomEvent("change", { detail: options }));
    this.autosave.changed();
  }
}

export const store = new Store();
