// What is selected on the canvas, and what the panel is about. Sends `change`; the address keeps the subject.
import { INPUTS } from "../graph/scene.js";
import { followKey } from "./identity.js";
import { graph } from "./server.js";
import { store } from "./store.js";

export const AGENT = ":agent";
const exists = (key) => key === AGENT || key === INPUTS || graph.scene.nodes.has(key) || graph.scene.links.has(key);

class Selection extends EventTarget {
  keys = [];
  subject = null;

  get nodes() {
    return this.keys.map((key) => graph.scene.nodes.get(key)).filter((node) => node && node.key !== INPUTS);
  }

  get links() {
    return this.keys.map((key) => graph.scene.links.get(key)).filter(Boolean);
  }

  /** An open panel follows a single node, and closes for anything else. */
  set(keys) {
    this.#update(keys, this.subject && keys.length === 1 && graph.scene.nodes.has(keys[0]) ? keys[0] : null);
  }

  toggle(key) {
    this.set(this.keys.includes(key) ? this.keys.filter((other) => other !== key) : [...this.keys, key]);
  }

  /** `focus` is a selector or a place in the subject's settings. */
  open(key, focus) {
    if (exists(key)) this.#update([key], key, { focus });
  }

  closePanel() {
    this.#update(this.keys, null);
  }

  /** Stays with the same items when an edit renames or renumbers them. */
  follow(before) {
    const moved = (key) => followKey(before, key, store.get());
    const [keys, subject] = [this.keys.map(moved).filter(exists), moved(this.subject)];
    if (subject !== this.subject || keys.join() !== this.keys.join())
      this.#update(keys, exists(subject) ? subject : null, { followed: true });
  }

  #update(keys, subject, detail = {}) {
    if (subject !== this.subject)
      history.replaceState(
        history.state,
        "",
        subject ? `#${encodeURIComponent(subject)}` : location.pathname + location.search,
      );
    Object.assign(this, { keys, subject });
    graph.select(...keys);
    this.dispatchEvent(new CustomEvent("change", { detail }));
  }
}

export const selection = new Selection();
store.addEventListener("change", ({ detail }) => selection.follow(detail.before));
