// <document-picker>, from designer/files/_picker.html. Its form hears a `change` only when the choice changes.
import { fetchThroughOutage } from "../../js/outages.js";

const TYPING_MS = 200;

class DocumentPicker extends HTMLElement {
  #loading;
  #timer;

  connectedCallback() {
    const search = this.querySelector("[type=search]");
    search.onchange = (event) => event.stopPropagation();
    search.oninput = (event) => {
      event.stopPropagation();
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.load(), TYPING_MS);
    };
    search.onfocus = () => this.load(); // something may have been uploaded in another tab
    this.onclick = ({ target }) => this.#toggleRadio(target);
    this.load();
  }

  disconnectedCallback() {
    this.#loading?.abort();
  }

  get chosen() {
    return [...this.querySelectorAll(":checked")].map((input) => input.value);
  }

  /** A browser never unticks a radio button, but a choice of one file must be undoable too. */
  #toggleRadio(input) {
    if (input.type !== "radio") return;
    const wasChosen = input.defaultChecked;
    for (const radio of this.querySelectorAll("[type=radio]")) radio.defaultChecked = false;
    input.defaultChecked = input.checked = !wasChosen;
    if (wasChosen) input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  async load() {
    this.#loading?.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    const { url, name, multiple = "" } = this.dataset;
    const chosen = this.chosen.join();
    const query = new URLSearchParams({ name, multiple, chosen, q: this.querySelector("[type=search]").value });
    const { ok, text: options } = await fetchThroughOutage(`${url}?${query}`, signal);
    if (!ok) return; // what is ticked stays as it is
    if (chosen !== this.chosen.join()) return this.load();
    this.querySelector(".picker-options").innerHTML = options;
  }
}

customElements.define("document-picker", DocumentPicker);
