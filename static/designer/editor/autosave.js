// Keeps the server's draft in step with the store: after a pause in typing, again after a failure, never over another tab's work.
import { same } from "../graph/proposal.js";
import { keepBackup } from "./backup.js";
import { Refusal, request } from "./server.js";

const PAUSE_MS = 350;
const RETRY_MS = 3000;

export class Autosave {
  /** "saved", "saving", "offline", "refused" or "stale". */
  status = "saved";
  reason = "";
  backedUp = true;
  #timer;
  #queue = Promise.resolve();
  /** Drafts that were sent and got no reply. Finding one on the server is no conflict. */
  #unanswered = [];

  /** `state` is the server's last word: `{version, revision, published, problems, cautions}`.
   * `base` is the draft that it has. */
  constructor(store, state, base) {
    Object.assign(this, { store, state, base });
  }

  /** After a save that got no reply, even a document that was undone back to `base` may not be the server's. */
  get dirty() {
    return this.store.get() !== this.base || this.#unanswered.length > 0;
  }

  /** Takes up what a reload or a crash left unsaved. */
  takeUp(backup) {
    if (![backup.base, ...backup.unanswered].some((known) => same(known, this.base))) {
      this.base = backup.base;
      this.state = { ...this.state, version: backup.version };
    }
    this.store.replace(backup.document);
  }

  changed() {
    this.#backUp();
    if (this.status === "stale") return;
    if (this.status !== "offline") this.#report("saving");
    this.#saveIn(PAUSE_MS);
  }

  /** Resolves to whether the server now has the document. */
  save({ publish = false } = {}) {
    clearTimeout(this.#timer);
    this.#queue = this.#queue.then(() => this.#send(publish));
    return this.#queue;
  }

  /** Goes on from the server's draft, as given in a reply, with `document` in the editor. */
  rebase({ document: theirs, ...state }, document = theirs) {
    Object.assign(this, { state, base: theirs, status: "saved" });
    this.#unanswered = [];
    this.store.replace(document);
    return this.save();
  }

  /** Takes another tab's changes, if this one has none of its own. Resolves to whether there were any. */
  async catchUp() {
    const latest = !this.dirty && (await request("draft").catch(() => null));
    if (!latest || this.dirty || latest.version <= this.state.version) return false;
    if (same(latest.document, this.base)) {
      this.#report("saved", latest);
      return false;
    }
    const saved = this.rebase(latest);
    this.store.forgetHistory();
    await saved;
    return true;
  }

  async #send(publish) {
    if (this.status === "stale") return false;
    if (!this.dirty && !publish) return this.#report("saved");
    const document = this.store.get();
    // Only the first can have reached the server before the line dropped, and only the last since it came back.
    this.#unanswered = [...new Set([...this.#unanswered.slice(0, 1), ...this.#unanswered.slice(-1), document])];
    this.#backUp();
    let reply;
    try {
      reply = await request("draft", { document, version: this.state.version, ...(publish && { publish: 1 }) });
    } catch (error) {
      this.reason = error.message;
      if (!(error instanceof Refusal)) this.#saveIn(RETRY_MS);
      return this.#report(error instanceof Refusal ? "refused" : "offline");
    }
    if (reply.stale) {
      if (![this.base, ...this.#unanswered].some((known) => same(known, reply.document))) return this.#report("stale");
      this.state.version = reply.version;
      return this.#send(publish);
    }
    [this.base, this.#unanswered] = [document, []];
    this.#report(this.dirty ? "saving" : "saved", reply);
    return true;
  }

  #saveIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), milliseconds);
  }

  #backUp() {
    const backup = {
      document: this.store.get(),
      base: this.base,
      version: this.state.version,
      unanswered: this.#unanswered,
    };
    this.backedUp = keepBackup(this.dirty ? backup : null);
  }

  #report(status, state = this.state) {
    Object.assign(this, { status, state });
    if (status === "saved" || this.#unanswered.length === 0) this.#backUp();
    this.store.dispatchEvent(new Event("status"));
    return status === "saved";
  }
}
