// A formula or a query: offers columns and functions, and shows its result on the sample while it is typed.
import { button, element, typeInto } from "../dom.js";
import { panel, placeOf } from "./drawn.js";
import { request } from "./server.js";
import { store } from "./store.js";

const PAUSE_MS = 250;
const COLUMNS_SHOWN = 12;
const WORD = /(?<![\p{L}\d_{'.])"?[\p{L}_][\p{L}\d_]*$/u;
// The panel is drawn again after many edits. What each editor last showed stays until its next reply.
const lastReplies = new Map();

class FormulaEditor extends HTMLElement {
  reply = { columns: [], functions: [] };

  connectedCallback() {
    [this.field, this.offers, this.result] = this.children;
    this.key = `${panel.subject} ${this.field.id}`;
    const last = lastReplies.get(this.key);
    if (last?.text === this.field.value) this.show(last);
    this.field.addEventListener("input", () => {
      this.offer();
      this.askSoon();
    });
    this.field.addEventListener("keydown", (event) => this.complete(event));
    this.offers.addEventListener("pointerdown", (event) => event.target.closest("button") && event.preventDefault());
    this.askSoon(0);
  }

  askSoon(pause = PAUSE_MS) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.ask(), pause);
  }

  /** One request at a time, so that a slow query can't pile up. */
  async ask() {
    const place = this.isConnected && placeOf(this.field);
    if (!place || this.asking) return;
    const text = this.field.value;
    this.asking = true;
    const fields = { document: store.get(), subject: panel.subject, operation: place[1], text };
    const reply = await request("formula", fields).catch((error) => ({ ...this.offered(), caption: error.message }));
    this.asking = false;
    if (text !== this.field.value) return this.ask();
    lastReplies.set(this.key, { ...reply, text });
    this.show({ ...reply, text });
  }

  offered() {
    return { columns: this.reply.columns, functions: this.reply.functions };
  }

  show(reply) {
    this.reply = reply;
    this.offer();
    const caption = reply.caption && element("p", "help", reply.caption);
    const parts = reply.mistake ? [mistakeOf(reply)] : [reply.header && tableOf(reply), caption];
    this.result.replaceChildren(...parts.filter(Boolean));
  }

  /** The start of a name that stands before the caret. */
  typed() {
    return document.activeElement === this.field
      ? (WORD.exec(this.field.value.slice(0, this.field.selectionStart))?.[0] ?? "")
      : "";
  }

  offer() {
    const start = bare(this.typed());
    const { columns, functions } = this.reply;
    const all = [...columns.map((name) => ({ example: name })), ...functions];
    this.matches = start ? all.filter(({ example }) => bare(example).startsWith(start) && bare(example) !== start) : [];
    const shown = this.matches.length ? this.matches : all.slice(0, columns.length);
    const chips = shown.slice(0, COLUMNS_SHOWN).map((each) => {
      const onclick = () => this.insert(each.example, this.matches.includes(each));
      return button("chip mono", { title: each.does ?? "A column", onclick }, each.example);
    });
    this.menu ??= functions.length ? this.functionMenu(functions) : null;
    const last = this.matches.length ? element("span", "help", "Tab takes the first") : this.menu;
    if (this.offers.contains(document.activeElement)) return;
    this.offers.replaceChildren(...chips, ...(last ? [last] : []));
  }

  functionMenu(functions) {
    const rows = functions.map(({ example, does }) => {
      const onclick = () => {
        list.hidePopover();
        this.insert(example, false);
      };
      return button("", { onclick }, element("code", "", example), element("span", "help", does));
    });
    const list = Object.assign(element("div", "menu formula-functions", ...rows), { popover: "auto" });
    list.id = `${this.field.id}-functions`;
    const opener = button("button quiet small", {}, "Functions…");
    opener.setAttribute("popovertarget", list.id);
    return element("span", "", opener, list);
  }

  complete(event) {
    if (event.key !== "Tab" || event.shiftKey || event.defaultPrevented || !this.typed() || !this.matches?.length)
      return;
    event.preventDefault();
    this.insert(this.matches[0].example, true);
  }

  /** A function's first value is left selected. */
  insert(words, completes) {
    const { field } = this;
    field.focus();
    const start = field.selectionStart - (completes ? this.typed().length : 0);
    typeInto(field, words, start);
    const first = /^(\w+\()([a-z]+)(?=[,)])/.exec(words);
    if (first) field.setSelectionRange(start + first[1].length, start + first[0].length);
    this.offer();
  }
}

const bare = (name) => name.replaceAll('"', "").toLowerCase();

function mistakeOf({ text, mistake, start = 0, end = 0 }) {
  const letters = [...text];
  const part = (from, to) => letters.slice(Math.max(0, from), to).join("");
  const place =
    end > start &&
    element("code", "", part(start - 60, start), element("mark", "", part(start, end)), part(end, end + 60));
  return element("div", "formula-mistake", place, element("p", "", mistake));
}

function tableOf({ header, rows }) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const head = element("thead", "", row("th", header));
  const table = element("table", "table", head, element("tbody", "", ...rows.map((cells) => row("td", cells))));
  return Object.assign(element("div", "table-scroll", table), { tabIndex: 0, role: "group", ariaLabel: "Result" });
}

customElements.define("formula-editor", FormulaEditor);
