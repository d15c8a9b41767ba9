// The keyboard's place in the panel: kept when it is drawn again, and moved to a field that is still on its way.
import { toast } from "../../js/toasts.js";
import { drawnPlaceOf, panel, placeOf, subjectIn } from "./drawn.js";
import { follow } from "./identity.js";
import { elementAt } from "./problems.js";
import { selection } from "./selection.js";
import { store } from "./store.js";

const { root } = panel;
const FIELDS = "input:not([type=search], [hidden]), select, textarea";
const TEXTS = "input[type=text], input[type=search], textarea";

/** Has the focus until the wanted field is there. On the canvas or in the last field, the same keys would do harm. */
const standIn = document.getElementById("panel-stand-in");
/** Fields that were asked for, each with what was `typed` for it: texts, and the Enter or Tab after each. */
const aims = [];

/** `focus` is a selector or a place in the selected subject, which the next drawing will have. */
export function aimAt(focus) {
  aims.push({ focus, subject: subjectIn(store.get(), selection.subject), typed: [{ words: "" }] });
  standIn.value = "";
  standIn.focus({ preventScroll: true });
}

export const isAiming = () => aims.length > 0;

/** The fields that were asked for won't come. */
export function dropAims() {
  for (const aim of aims.splice(0)) {
    sayNotEntered(aim.typed);
    aim.settle?.();
  }
  if (document.activeElement === standIn) root.focus();
}

function sayNotEntered(typed) {
  const words = typed
    .map((each) => each.words)
    .join(" ")
    .trim();
  if (words) toast(`“${words}” was not entered, because its field was not open.`, { level: "warning" });
}

standIn.addEventListener("input", () => {
  const aim = aims.at(-1);
  if (!aim) return;
  aim.typed.at(-1).words = standIn.value;
  // Until they are in their field, these words are unsaved work.
  if (!aim.settle) store.expect(new Promise((resolve) => (aim.settle = resolve)));
});
standIn.addEventListener("keydown", (event) => {
  if (!aims.length || !["Enter", "Tab"].includes(event.key) || event.isComposing || event.ctrlKey || event.metaKey)
    return;
  event.preventDefault();
  const { typed } = aims.at(-1);
  Object.assign(typed.at(-1), { key: event.key, way: event.shiftKey ? -1 : 1 });
  standIn.value = "";
  typed.push({ words: "" });
});

/** Goes to each field that was asked for, and enters what was typed for it. With `stay`, remains in the last. */
export function reachAims(stay) {
  const due = aims.splice(0);
  for (const aim of due) {
    aim.settle?.();
    if (!(stay && aim === due.at(-1)) && !aim.typed.some(({ words }) => words)) continue;
    goTo(aim);
    enter(aim.typed);
  }
}

export const isWaiting = () => document.activeElement === standIn;

function goTo({ focus, subject }) {
  const place = typeof focus !== "string" && follow(subject, focus, panel.drawn);
  const holder = typeof focus === "string" ? root.querySelector(focus) : place && elementAt(root, place);
  const field = holder?.matches(`${FIELDS}, button`)
    ? holder
    : (holder?.querySelector(FIELDS) ?? holder?.querySelector("button"));
  field?.closest("details")?.toggleAttribute("open", true);
  (field && !field.disabled ? field : root).focus();
  if (field?.matches('[data-reads="title"], [data-reads="name"], [data-reads="path-name"]')) field.select();
  (holder?.closest(".setting-card") ?? field)?.scrollIntoView({ block: "nearest" });
}

function enter(typed) {
  for (const { words, key, way } of typed) {
    const field = document.activeElement;
    const written = key === "Enter" && field.matches("textarea") ? `${words}\n` : words;
    if (!field.matches(TEXTS)) sayNotEntered([{ words }]);
    else if (written) document.execCommand("insertText", false, written);
    if (key === "Enter") field.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    if (key !== "Tab") continue;
    const stops = [...root.querySelectorAll(`${FIELDS}, button, summary`)].filter(
      (each) => !each.disabled && each.tabIndex >= 0 && each.checkVisibility(),
    );
    const next = stops[stops.indexOf(field) + way];
    next?.focus();
    if (next?.matches("input[type=text]")) next.select();
  }
}

// An id holds a row's number, which may be another row's by now. So a control is known by its place and its kind.
const kindOf = ({ tagName, type, dataset: { action, by, step, command } }) =>
  [tagName, type, action, by, step, command].join();
const peersOf = (control, place) =>
  [...root.querySelectorAll(control.tagName)].filter(
    (each) => kindOf(each) === kindOf(control) && drawnPlaceOf(each).join() === place.join(),
  );

/** Call before drawing. Returns a function that puts the focus back, with the text as it was typed and the caret. */
export function keepFocus() {
  const old = document.activeElement;
  if (old === root || !root.contains(old)) return () => old.focus({ preventScroll: true });
  const [place, nth] = [placeOf(old), peersOf(old, drawnPlaceOf(old)).indexOf(old)];
  const { value, defaultValue, selectionStart, selectionEnd, selectionDirection, scrollTop } = old;
  return () => {
    const control = place && peersOf(old, place)[nth];
    control?.closest("details > :not(summary)")?.parentElement.toggleAttribute("open", true);
    (control && !control.disabled ? control : root).focus({ preventScroll: true });
    if (control?.dataset.action === "move") control.closest(".setting-card").scrollIntoView({ block: "nearest" });
    if (!control?.matches(TEXTS)) return;
    Object.assign(control, { defaultValue, value, scrollTop }).setSelectionRange(
      selectionStart,
      selectionEnd,
      selectionDirection,
    );
    if (old.dataset.uncommitted) control.dataset.uncommitted = "yes";
  };
}
