// Beside the grid: the current row's quotes and its document, or else its cells in full.
import { element } from "../../js/elements.js";
import { icon } from "../../js/icons.js";

const QUOTED_CHARACTERS = 300; // they travel in the address
const SETTLE_MS = 150; // no document is fetched for a row that the keys only pass over

export class Aside {
  #root;
  #shown;
  #timer;

  constructor(root) {
    this.#root = root;
  }

  /** `at` is the column that has the focus. */
  show(row, columns, at) {
    const named = columns.map((column, index) => ({ ...column, text: row?.cells[index] }));
    const quotes = named.filter(({ type, text }) => type === "quote" && text);
    const quote = quotes.find((each) => each === named[at]) ?? quotes[0];
    const state = JSON.stringify(row ? [row.number, quote?.name, row.documents.length || row.cells] : null);
    if (state === this.#shown) return;
    this.#shown = state;
    clearTimeout(this.#timer);
    if (!row) return this.#root.replaceChildren();
    const title = element("h3", {}, `Row ${row.number}`);
    if (!row.documents.length) return this.#root.replaceChildren(title, facts(named));

    const page = named.find(({ name }) => name === `${quote?.name}_page`)?.text;
    const place = new URLSearchParams({ page: page || 1, quote: quote?.text.slice(0, QUOTED_CHARACTERS) ?? "" });
    const frames = row.documents.map(() => element("div", {}, element("div", { className: "skeleton block" })));
    const several = `${row.documents.length} of the run's files have this name.`;
    this.#root.replaceChildren(
      ...(row.documents.length > 1 ? [element("p", { className: "help" }, several)] : []),
      ...row.documents.flatMap((file, index) => [
        element(
          "div",
          { className: "row spread" },
          element("h3", { className: "truncate" }, file.name),
          link(file, place),
        ),
        ...(quote && !index ? [element("blockquote", { dir: "auto" }, quote.text)] : []),
        frames[index],
      ]),
    );
    this.#timer = setTimeout(() => {
      for (const [index, file] of row.documents.entries()) this.#load(`${file.preview}?${place}`, frames[index]);
    }, SETTLE_MS);
  }

  async #load(url, target) {
    await htmx.ajax("GET", url, { source: target, target, swap: "innerHTML" }).catch(() => {});
    const [marked, frame] = [target.querySelector("mark")?.getBoundingClientRect(), this.#root.getBoundingClientRect()];
    if (marked?.bottom > frame.bottom) this.#root.scrollTop += marked.top - frame.top - frame.height / 2;
  }
}

const link = (file, place) =>
  element(
    "a",
    { className: "button small quiet", href: `${file.page}?${place}`, target: "_blank" },
    icon("external-link"),
    "Open",
  );

const facts = (cells) =>
  element(
    "dl",
    {},
    ...cells.flatMap(({ name, text }) => [
      element("dt", {}, name),
      element("dd", { className: "pre-wrap", dir: "auto" }, text || "–"),
    ]),
  );
