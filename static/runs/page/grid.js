// The row grid's own behaviour: searching, choosing rows, and the drawer of one row.
import { byId } from "../../js/elements.js";
import { counted } from "../../js/formats.js";
import { toast } from "../../js/toasts.js";
import { amend, parameter } from "./address.js";

const TYPING_MS = 250;
const RANKING_MS = 700;
const drawer = document.getElementById("drawer");
const boxes = () => [...document.querySelectorAll("#row-table tbody [type=checkbox]")];
const chosen = new Set();
let chosenIn;
let askingAgain;

/** Put back what only the browser knows, after the grid has been drawn anew. */
export function dressGrid() {
  const { batch } = byId("panel").dataset;
  if (batch !== chosenIn) chosen.clear();
  chosenIn = batch;
  if (!batch) return;
  for (const box of boxes()) box.checked = chosen.has(box.value);
  if (byId("choose-all")) byId("choose-all").checked = boxes().length > 0 && boxes().every((box) => box.checked);
  for (const row of document.querySelectorAll("#row-table tbody tr"))
    row.ariaCurrent = row.dataset.row === parameter("row") ? "true" : null;
  if (document.activeElement !== byId("row-search")) byId("row-search").value = parameter("q") ?? "";
  // Sorting is no part of the run, so no event tells of its progress.
  clearTimeout(askingAgain);
  if (byId("ranking-progress")) askingAgain = setTimeout(() => htmx.trigger(document.body, "rows-ranking"), RANKING_MS);
  const button = byId("ask-again");
  if (!button) return;
  const failed = Number(button.dataset.failed);
  button.hidden = !chosen.size && !failed;
  button.lastElementChild.textContent = `Ask ${chosen.size ? counted(chosen.size, "chosen row") : counted(failed, "failed row")} again`;
}

function openRow(number) {
  const link = byId(`row-${number}`);
  if (link) htmx.ajax("GET", link.dataset.drawer, { target: drawer });
  else toast(`Row ${number} is not among the finished rows shown here.`, { level: "warning" });
}

/** Leaving the drawer saves what was typed in it. A second try leaves without, in case that was refused. */
function saveOnLeaving(event) {
  if (!drawer.querySelector(".row-drawer[data-edited]")) return;
  event.preventDefault();
  event.stopPropagation();
  byId("save-row").click();
}

export function setUpGrid(inspector) {
  const root = byId("inspector");
  let typing;
  let turning = false;
  root.addEventListener("input", ({ target }) => {
    if (target.id !== "row-search") return;
    clearTimeout(typing);
    typing = setTimeout(() => {
      amend({ batch: chosenIn, q: target.value.trim(), page: "" });
      inspector.now();
    }, TYPING_MS);
  });
  root.addEventListener("change", ({ target }) => {
    if (!target.matches("#row-table [type=checkbox]")) return;
    for (const box of target.id === "choose-all" ? boxes() : [target])
      chosen[target.checked ? "add" : "delete"](box.value);
    dressGrid();
  });
  root.addEventListener("click", (event) => {
    const { target } = event;
    if (target.closest("#ask-again"))
      htmx.ajax("GET", `${byId("ask-again").dataset.url}?rows=${[...chosen]}`, { target: "#dialog" });
    const row = target.closest("#row-table tbody tr");
    if (!row || target.matches("input") || event.ctrlKey || event.metaKey || !getSelection().isCollapsed) return;
    event.preventDefault();
    openRow(row.dataset.row);
  });

  drawer.addEventListener("htmx:afterSettle", () => {
    const form = drawer.querySelector(".row-drawer");
    if (!form) return;
    amend({ batch: chosenIn, row: form.dataset.row, page: parameter("page") ?? byId("row-table").dataset.page });
    dressGrid();
    // From row to row the focus stays on the same field or button, so that a column can be corrected quickly.
    const stays = turning && form.contains(document.activeElement);
    turning = true;
    (
      form.querySelector("[aria-invalid]") ?? (stays ? null : form.querySelector("#turn-next:enabled, [data-close]"))
    )?.focus();
  });
  drawer.addEventListener("input", ({ target }) => target.closest(".row-drawer")?.toggleAttribute("data-edited", true));
  drawer.addEventListener("cancel", saveOnLeaving);
  drawer.addEventListener(
    "click",
    (event) => event.target.closest("[data-close], a[href]") && saveOnLeaving(event),
    true,
  );
  drawer.addEventListener("close", () => {
    turning = false;
    const row = parameter("row");
    if (!row) return;
    amend({ row: "" });
    dressGrid();
    byId(`row-${row}`)?.focus();
  });
  document.addEventListener("rows-changed", inspector.now);
  document.addEventListener("rows-ranking", inspector.soon);
  document.addEventListener("rows-asked", () => chosen.clear());

  dressGrid();
  if (chosenIn && parameter("row")) openRow(parameter("row"));
}
