// The panel as it was last drawn. The document may have moved on, so this ties each control to the item that it shows.
import { INPUTS } from "../graph/scene.js";
import { objects, text, titleOf } from "../graph/words.js";
import { anchorOf, counterpart, follow, itemOf, valueAt } from "./identity.js";
import { AGENT } from "./selection.js";
import { store } from "./store.js";

const root = document.getElementById("panel-content");

/** `subject` is the key of what the panel shows, and `drawn` is that step, output or agent as it then was. */
export const panel = { root, subject: null, drawn: null, swapping: false };

export const subjectIn = (agent, key = panel.subject) =>
  key === INPUTS || key === AGENT ? agent : key && itemOf(agent, key);
export const drawnPlaceOf = (control) => JSON.parse(control.closest("[data-place]")?.dataset.place ?? "[]");

/** Where the control's setting is in `subject`, or undefined if its row is gone. */
export const placeOf = (control, subject = subjectIn(store.get())) =>
  follow(panel.drawn, drawnPlaceOf(control), subject);

/** A function that finds the control's item in a later document, also once the panel shows something else. */
export function finderOf(control) {
  const { item } = anchorOf(panel.drawn, drawnPlaceOf(control));
  return (agent = store.get()) => counterpart(agent, item);
}

/** The name of the path that a control under "What comes next" is on: undefined for no path, null for one that is gone. */
export function pathOf(control) {
  const name = control.closest("[data-exit]")?.dataset.exit;
  const path = name && objects(panel.drawn.paths).find((each) => each.name === name);
  return path ? (counterpart(subjectIn(store.get()), path)?.name ?? null) : name || undefined;
}

/** Until the panel is drawn again, what is gone takes no clicks or keys. */
export function disableGone() {
  const subject = subjectIn(store.get());
  for (const control of root.querySelectorAll(
    "#panel-settings :is(button, input, select, textarea):is(:enabled, [data-gone])",
  )) {
    const gone = !placeOf(control, subject) || pathOf(control) === null;
    if (gone && control === document.activeElement) root.focus();
    control.disabled = control.toggleAttribute("data-gone", gone);
  }
}

const shown = (value) => (Array.isArray(value) ? value.join("\n") : String(value ?? ""));

/** Shows at once the texts that have changed since `before`, or the next keystroke would write the old ones back. */
export function updateTexts(before) {
  const subject = subjectIn(store.get());
  for (const field of root.querySelectorAll(":is(input[type=text], textarea)[data-reads]:not([data-uncommitted])")) {
    const [was, now] = [before, subject].map((each) => {
      const place = placeOf(field, each ?? null);
      return place && (field.dataset.reads === "title" ? titleOf(each) : shown(valueAt(each, place)));
    });
    if (typeof now !== "string" || now === was || now === field.value) continue;
    // Measured from the end, the caret keeps its place when a reference before it is renamed.
    const caret = Math.max(0, now.length - (field.value.length - field.selectionEnd));
    field.value = field.defaultValue = now;
    if (field === document.activeElement) field.setSelectionRange(caret, caret);
  }
}

export function updateExits() {
  for (const exit of root.querySelectorAll("[data-exit]")) {
    const name = text(pathOf(exit));
    if (name) [exit.ariaLabel, exit.querySelector("strong").textContent] = [`After path ${name}`, name];
  }
}
