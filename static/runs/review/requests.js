// The grid's requests go one at a time and in order, and a change waits out an outage instead of being lost.
import { isOutage } from "../../js/outages.js";
import { csrfHeaders } from "../../js/requests.js";

const RETRY_MS = 2000;
const SIGNED_OUT = "The rows can't be reached. Reload the page: what was saved is kept.";
let unsaved = 0;

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

export class Requests {
  waiting = 0;
  version; // of the rows in the last reply
  #last = Promise.resolve();
  #address;
  #onOutage;

  constructor(address, onOutage) {
    this.#address = address;
    this.#onOutage = onOutage;
  }

  /** Gives the reply. `change` may be a function, to be worked out once the earlier ones have been answered. */
  send(change) {
    this.waiting++;
    if (change) unsaved++;
    this.#last = this.#last
      .then(() => this.#ask(typeof change === "function" ? change() : change))
      .then((reply) => {
        this.version = reply.version;
        return reply;
      })
      .finally(() => {
        this.waiting--;
        if (change) unsaved--;
      });
    return this.#last;
  }

  async #ask(change) {
    const post = change && { method: "POST", headers: csrfHeaders, body: JSON.stringify(change) };
    for (;;) {
      const response = await fetch(this.#address(), post).catch(() => null);
      if (response && !isOutage(response.status)) return response.json().catch(() => ({ closed: SIGNED_OUT }));
      this.#onOutage();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
