// <row-review>: a grid in which a person edits cells, and approves or rejects rows. Each change is saved as it is made.
import { element } from "../../js/elements.js";
import { counted, number } from "../../js/formats.js";
import { toast } from "../../js/toasts.js";
import { Aside } from "./aside.js";
import { bodyRow, fieldFor, headerRow, LEADING, textIn, update } from "./cells.js";
import { Requests } from "./requests.js";

const DECISIONS = { a: "approve", r: "reject", u: "" };
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const TYPING_MS = 250;

class RowReview extends HTMLElement {
  #view = { show: "all", search: "", page: 1 };
  #state; // the server's last reply, with the changes that are still on their way
  #place = { line: 0, cell: LEADING };
  #selected = new Set();
  #undoable = [];
  #editing;
  #requests;
  #aside;
  #body;

  connectedCallback() {
    if (this.#requests) return;
    this.#body = this.querySelector("tbody");
    this.#aside = new Aside(this.querySelector(".review-aside"));
    this.#requests = new Requests(
      () => `${this.dataset.url}&${new URLSearchParams(this.#view)}`,
      () => this.#say("Not saved yet: Branchline can't be reached. Trying again…", true),
    );
    this.addEventListener("click", (event) => this.#clicked(event));
    this.#body.addEventListener("dblclick", async ({ target }) => {
      if (!target.closest(".review-editor") && (await this.#commit())) this.#edit();
    });
    this.#body.addEventListener("keydown", (event) => (this.#editing ? this.#typed(event) : this.#pressed(event)));
    this.#body.addEventListener("focusin", ({ target }) => this.#arrive(target.closest("td")));
    let timer;
    this.querySelector("[type=search]").addEventListener("input", ({ target }) => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#look({ search: target.value, page: 1 }), TYPING_MS);
    });
    this.#send();
  }

  get #row() {
    return this.#state.rows[this.#place.line];
  }

  get #cell() {
    return this.#body.rows[this.#place.line]?.cells[this.#place.cell];
  }

  #button(name) {
    return this.querySelector(`[data-do=${name}]`);
  }

  // The server

  async #send(change) {
    if (change) this.#say("Saving…");
    const reply = await this.#requests.send(change);
    if (reply.finished || reply.closed) return this.#close(reply);
    // A reply that is overtaken would undo on screen the changes made since.
    if (!this.#requests.waiting) {
      this.#state = reply;
      this.#view.page = reply.page;
      this.#draw();
    }
    if (reply.refusal) this.#say(reply.refusal, true);
    return reply;
  }

  #close({ finished, closed }) {
    toast(finished ? "Review sent." : closed, { level: finished ? "success" : "warning" });
    const target = this.closest(".open-questions");
    this.remove();
    if (!target?.isConnected) return;
    htmx.ajax("GET", this.dataset.questionsUrl, { source: target, target, swap: "outerHTML" }).catch(() => {});
    htmx.trigger(document.body, "question-answered", { run: this.dataset.run });
  }

  #look(view) {
    if ("show" in view || "search" in view) this.#selected.clear();
    Object.assign(this.#view, view);
    this.#place.line = 0;
    return this.#send();
  }

  // Drawing

  #say(words, isTrouble = false) {
    const status = this.querySelector(".review-status");
    status.textContent = words;
    status.classList.toggle("trouble", isTrouble);
  }

  #draw() {
    const { columns, rows, counts, page, pages, mayAdd } = this.#state;
    const head = this.querySelector("thead");
    if (!head.rows.length) head.append(headerRow(columns));
    const hadFocus = this.#body.contains(document.activeElement);
    const numbers = rows.map((row) => String(row.number));
    if (numbers.join() !== [...this.#body.rows].map((line) => line.dataset.row).join()) {
      const current = numbers.indexOf(this.#body.rows[this.#place.line]?.dataset.row);
      this.#place.line = Math.max(0, Math.min(current < 0 ? this.#place.line : current, rows.length - 1));
      this.#replaceRows(numbers);
    }
    for (const chip of this.querySelectorAll("[data-filter]")) {
      chip.ariaPressed = chip.dataset.filter === this.#view.show;
      chip.lastElementChild.textContent = number(counts[chip.dataset.filter]);
    }
    this.querySelector(".review-earlier").hidden = !counts.open;
    this.querySelector(".review-none").hidden = rows.length > 0;
    this.querySelector(".review-pages").hidden = pages < 2;
    this.querySelector(".review-pages span").textContent = `Page ${page} of ${pages}`;
    this.#button("previous").disabled = page === 1;
    this.#button("next").disabled = page === pages;
    this.#button("add").hidden = !mayAdd;
    const left = counts.open ? `${counted(counts.open, "row")} to decide.` : "Every row is decided.";
    this.#say(`${left} Your work is saved as you go.`);
    this.#drawRows();
    this.#arrive(this.#cell);
    if (hadFocus && !this.#body.contains(document.activeElement)) this.#cell?.focus();
  }

  /** Rows that stay keep their elements, and with them the focus and an open field. */
  #replaceRows(numbers) {
    const { rows, columns } = this.#state;
    if (this.#editing && !numbers.includes(String(this.#editing.row.number))) this.#editing = undefined;
    for (const line of [...this.#body.rows]) if (!numbers.includes(line.dataset.row)) line.remove();
    rows.forEach((row, index) => {
      const there = this.#body.rows[index] ?? null;
      if (there?.dataset.row !== numbers[index]) this.#body.insertBefore(bodyRow(row, columns), there);
    });
  }

  #drawRows() {
    const { rows, matching } = this.#state;
    for (const [index, row] of rows.entries()) update(this.#body.rows[index], row, this.#selected.has(row.number));
    const [all, chosen] = [this.querySelector("thead input"), this.#selected.size];
    all.checked = chosen > 0 && matching.every(([row]) => this.#selected.has(row));
    all.indeterminate = chosen > 0 && !all.checked;
    const open = this.#openRows().length;
    const whom = chosen ? `${number(chosen)} selected` : open ? `${number(open)} undecided` : "selected";
    for (const [name, word] of Object.entries({ approve: "Approve", reject: "Reject" })) {
      this.#button(name).lastElementChild.textContent = `${word} ${whom}`;
      this.#button(name).disabled = !chosen && !open;
    }
    this.#button("undo").disabled = !this.#undoable.length;
  }

  #arrive(cell) {
    for (const other of this.#body.querySelectorAll('[tabindex="0"]')) other.tabIndex = -1;
    this.#body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (cell) {
      this.#place = { line: cell.parentElement.sectionRowIndex, cell: cell.cellIndex };
      cell.tabIndex = 0;
      cell.parentElement.ariaCurrent = "true";
    }
    this.#aside.show(this.#row, this.#state.columns, this.#place.cell - LEADING);
  }

  // Deciding

  #openRows() {
    return this.#state.matching.filter(([, decision]) => !decision).map(([row]) => row);
  }

  #decide(numbers, decision) {
    const before = new Map(this.#state.matching);
    const decisions = (value) => Object.fromEntries(numbers.map((row) => [row, value ?? before.get(row) ?? ""]));
    this.#undoable.push({ do: "decide", decisions: decisions() });
    const [chosen, change] = [new Set(numbers), { do: "decide", decisions: decisions(decision) }];
    for (const row of this.#state.rows) if (chosen.has(row.number)) row.decision = decision;
    for (const pair of this.#state.matching) if (chosen.has(pair[0])) pair[1] = decision;
    for (const row of numbers) this.#selected.delete(row);
    this.#drawRows();
    return this.#send(change);
  }

  #select(numbers, isOn) {
    for (const row of numbers) this.#selected[isOn ? "add" : "delete"](row);
    this.#drawRows();
  }

  #selectAll(isOn) {
    this.#select(
      this.#state.matching.map(([row]) => row),
      isOn,
    );
  }

  async #reuse(button) {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    const { reused } = await this.#send({ do: "reuse", version: button.dataset.offer });
    if (!this.isConnected) return;
    if (reused) {
      this.#undoable.push({ do: "undo_reuse", reused });
      toast(`Filled in ${counted(Object.keys(reused).length, "row")}.`, { level: "success" });
    }
    this.#drawRows();
    this.#cell?.focus();
    this.#refreshOffer();
  }

  #refreshOffer() {
    htmx.trigger(this.querySelector(".review-earlier"), "refresh");
  }

  async #undo() {
    const change = this.#undoable.pop();
    if (change) await this.#send(change);
    if (change?.do === "undo_reuse") this.#refreshOffer();
  }

  // Editing

  #edit() {
    const [row, at] = [this.#row, this.#place.cell - LEADING];
    if (this.#editing || !row || at < 0) return;
    const column = this.#state.columns[at];
    if (!column.editable) return this.#say(`“${column.name}” can't be edited in this review.`);
    const [field, cell] = [fieldFor(column, row.cells[at]), this.#cell];
    this.#editing = { field, cell, row, at, opened: textIn(field), was: row.cells[at] };
    cell.replaceChildren(field);
    field.addEventListener("blur", () => document.hasFocus() && this.#commit());
    field.focus();
    field.select?.();
  }

  /** True once the field has closed. One that was refused stays open, with the reason under it. */
  async #commit() {
    const editing = this.#editing;
    if (!editing) return true;
    editing.saving ??= this.#save(editing).finally(() => delete editing.saving);
    return editing.saving;
  }

  async #save(editing) {
    const { field, cell, row, at, opened, was } = editing;
    const text = textIn(field);
    if (text !== opened) {
      const reply = await this.#send({ do: "edit", row: row.number, column: at, text, was });
      if (!reply) return false;
      const saved = reply.rows.find((each) => each.number === row.number)?.cells[at];
      if (reply.refusal) {
        editing.was = saved ?? was;
        field.ariaInvalid = "true";
        cell.querySelector("p")?.remove();
        cell.append(element("p", { className: "field-error" }, reply.refusal));
        field.focus();
        return false;
      }
      row.cells[at] = saved ?? text;
      this.#undoable.push({ do: "edit", row: row.number, column: at, text: was, was: row.cells[at] });
    }
    if (this.#editing === editing) this.#stopEditing();
    return true;
  }

  #stopEditing() {
    const { cell, field } = this.#editing;
    this.#editing = undefined;
    if (document.activeElement === field) cell.focus();
    cell.replaceChildren();
    this.#drawRows();
  }

  // Keys and clicks

  #typed(event) {
    event.stopPropagation();
    if (event.isComposing || event.target !== this.#editing.field) return;
    if (event.key === "Escape") {
      this.#stopEditing();
      this.#draw();
    } else if (event.key === "Enter" && !event.shiftKey) this.#commit();
    else if (event.key === "Tab") this.#commit().then((closed) => closed && this.#move(0, event.shiftKey ? -1 : 1));
    else return;
    event.preventDefault();
  }

  #pressed(event) {
    const { key, shiftKey } = event;
    const [letter, withCommand, row] = [key.toLowerCase(), event.ctrlKey || event.metaKey, this.#row.number];
    if (event.altKey) return;
    if (withCommand && letter === "a") this.#selectAll(true);
    else if (withCommand && letter === "z") this.#undo();
    else if (withCommand) return;
    else if (key in MOVES) {
      this.#move(...MOVES[key]);
      if (shiftKey && MOVES[key][0]) this.#select([row, this.#row.number], true);
    } else if (letter in DECISIONS) {
      const many = [...this.#selected];
      this.#decide(many.length ? many : [row], DECISIONS[letter]);
      // Where decided rows leave the view, the next page's come up by themselves.
      if (!many.length && DECISIONS[letter]) this.#move(1, 0, this.#view.show === "all");
    } else if (key === " ") this.#select([row], !this.#selected.has(row));
    else if (key === "Enter" || key === "F2") this.#edit();
    else if (key === "Escape" && this.#selected.size) this.#select([...this.#selected], false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async #move(down, right, turnsPages = true) {
    const { page, pages, rows } = this.#state;
    let line = this.#place.line + down;
    if (turnsPages && (line < 0 ? page > 1 : line === rows.length && page < pages)) {
      this.#body.inert = true; // a key pressed meanwhile would decide the last row again
      await this.#look({ page: page + down });
      this.#body.inert = false;
      line = down < 0 ? this.#state.rows.length - 1 : 0;
    }
    this.#body.rows[line]?.cells[this.#place.cell + right]?.focus();
  }

  async #clicked({ target, shiftKey }) {
    if (!this.#state) return;
    const [button, line] = [target.closest("button"), target.closest(".review-rows tbody tr")];
    if (target.matches(".review-rows thead input")) this.#selectAll(target.checked);
    else if (line && target.matches("[type=checkbox]")) this.#ticked(line.sectionRowIndex, target.checked, shiftKey);
    else if (line && button) {
      const row = this.#state.rows[line.sectionRowIndex];
      this.#decide([row.number], row.decision === button.value ? "" : button.value);
    } else if (line && matchMedia("(pointer: coarse)").matches) this.#edit();
    else if (button?.matches("[data-filter], [data-do]") && (await this.#commit())) this.#act(button);
  }

  #lastTicked = 0;
  #ticked(line, isOn, asRange) {
    const [from, to] = [asRange ? this.#lastTicked : line, line].sort((one, other) => one - other);
    this.#lastTicked = line;
    this.#select(
      this.#state.rows.slice(from, to + 1).map((row) => row.number),
      isOn,
    );
  }

  async #act(button) {
    const { filter, do: action } = button.dataset;
    const { page, counts } = this.#state;
    if (filter) this.#look({ show: filter, page: 1 });
    else if (action === "approve" || action === "reject")
      this.#decide(this.#selected.size ? [...this.#selected] : this.#openRows(), action);
    else if (action === "reuse") await this.#reuse(button);
    else if (action === "undo") this.#undo();
    else if (action === "previous" || action === "next") this.#look({ page: page + (action === "next" ? 1 : -1) });
    else if (action === "add") await this.#add(counts.all);
    else if (!this.#button("finish").ariaBusy) {
      this.#button("finish").ariaBusy = "true";
      await this.#send(() => ({ do: "finish", version: this.#requests.version }));
      this.#button("finish")?.removeAttribute("aria-busy");
    }
  }

  async #add(rowsSoFar) {
    this.querySelector("[type=search]").value = "";
    this.#view = { show: "all", search: "", page: rowsSoFar + 1 }; // past the last page is the last page
    if ((await this.#send({ do: "add" }))?.refusal) return;
    this.#body.lastElementChild?.cells[LEADING].focus();
    this.#edit();
  }
}

customElements.define("row-review", RowReview);
