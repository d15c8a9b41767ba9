// The right-hand panel. The server draws it from the document; it is drawn again only when its shape may have changed.
import { icon } from "../../js/icons.js";
import { button, element, makeResizable, makeTabs } from "../dom.js";
import { elementAt, showProblemsIn } from "./problems.js";
import { selection } from "./selection.js";
import { editor, graph } from "./server.js";
import { store } from "./store.js";

const aside = document.getElementById("panel");
const root = document.getElementById("panel-content");

/** `subject` is what the panel now shows. `outdated` is set while its rows no longer match the document's. */
export const panel = { root, subject: null, outdated: false, swapping: false };
let asked = null;
let wanted = false;
let failed = false;
let nextFocus;
let tab = "tab-settings";

export const coversCanvas = () => getComputedStyle(aside).position === "absolute";
const revealSubject = () => selection.subject && graph.reveal(selection.subject, coversCanvas() ? aside.offsetWidth : 0);

/** Draws the panel again, and then moves to `focus`: a selector or a place. */
export async function refresh(focus) {
  nextFocus = focus ?? nextFocus;
  wanted = true;
  if (asked) return;
  while (wanted && selection.subject) {
    wanted = false;
    asked = { subject: selection.subject, document: store.get(), drawn: false };
    const values = { subject: asked.subject, document: JSON.stringify(asked.document) };
    await htmx.ajax("POST", editor.dataset.panelUrl, { source: aside, target: root, swap: "innerHTML settle:0ms", values }).catch(() => {});
    failed = !asked.drawn && !wanted;
    if (failed) showFailure();
  }
  asked = null;
}

function showFailure() {
  if (panel.subject === selection.subject && !panel.outdated) return;
  panel.subject = null;
  const words = element("p", "", "These settings can't be shown until Branchline answers again. Your changes are kept.");
  const close = button("button quiet", { onclick: () => selection.closePanel() }, "Close");
  root.replaceChildren(element("div", "empty", icon("wifi-off"), words, button("button", { onclick: () => refresh() }, "Try again"), close));
}

let pressing = false;
root.addEventListener("pointerdown", ({ target, button: which }) => (pressing = !which && Boolean(target.closest("button, summary"))));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressing = false));

let kept;
root.addEventListener("htmx:beforeSwap", (event) => {
  if (event.detail.target !== root || !event.detail.shouldSwap) return;
  if (pressing || asked.subject !== selection.subject || asked.document !== store.get()) {
    // Drawing this reply would lose the click that has begun, or undo what was typed while it was on its way.
    wanted = true;
    return event.preventDefault();
  }
  const field = root.contains(document.activeElement) && document.activeElement;
  kept = panel.subject === asked.subject && {
    scroll: root.querySelector("#panel-settings")?.scrollTop,
    open: [...root.querySelectorAll("details[open][id]")].map((each) => each.id),
    hadFocus: Boolean(field),
    typed: field?.dataset?.uncommitted && [field.id, field.value],
  };
  panel.swapping = true;
});

root.addEventListener("htmx:afterSwap", (event) => {
  if (event.detail.target !== root) return;
  asked.drawn = true;
  Object.assign(panel, { subject: asked.subject, outdated: false, swapping: false });
  const tabs = root.querySelector(":scope > .tabs");
  if (tabs) makeTabs(tabs, rememberTab)(nextFocus ? "tab-settings" : tab);
  showProblemsIn(root, panel.subject);
  if (kept) restore(kept);
  takeFocus();
});

function restore({ scroll, open, hadFocus, typed }) {
  for (const id of open) document.getElementById(id)?.toggleAttribute("open", true);
  root.querySelector("#panel-settings").scrollTop = scroll;
  const field = typed && document.getElementById(typed[0]);
  if (field) Object.assign(field, { value: typed[1] }).dataset.uncommitted = "yes";
  if (hadFocus && !root.contains(document.activeElement)) root.focus();
}

function takeFocus() {
  const focus = nextFocus;
  nextFocus = undefined;
  if (!focus) return;
  const holder = typeof focus === "string" ? root.querySelector(focus) : elementAt(root, focus);
  const fields = "input:not([type=search], [hidden]), select, textarea";
  const field = holder?.matches(`${fields}, button`) ? holder : (holder?.querySelector(fields) ?? holder?.querySelector("button"));
  field?.closest("details")?.toggleAttribute("open", true);
  (field && !field.disabled ? field : root).focus();
  if (field?.matches('[data-reads="title"], [data-reads="name"], [data-reads="path-name"]')) field.select();
  (holder?.closest(".setting-card") ?? field)?.scrollIntoView({ block: "nearest" });
}

function rememberTab(id) {
  tab = id;
  editor.dispatchEvent(new Event("editor:panel"));
}

root.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || document.querySelector(":popover-open")) return;
  if (coversCanvas()) selection.closePanel();
  graph.focus();
});

store.addEventListener("change", ({ detail }) => {
  if (detail.names && Object.hasOwn(detail.names, panel.subject)) panel.subject = detail.names[panel.subject];
  if (!detail.movesOnly && (detail.from !== root.firstElementChild || panel.subject !== selection.subject)) refresh();
});

selection.addEventListener("change", ({ detail: { focus } }) => {
  aside.hidden = !selection.subject;
  if (!selection.subject) {
    panel.subject = null;
    return root.replaceChildren();
  }
  // A rename reaches the selection before it reaches the panel, and is no reason to draw again.
  queueMicrotask(() => (focus || selection.subject !== panel.subject) && refresh(focus));
  graph.viewport.untouched = false;
  revealSubject();
});

store.addEventListener("status", () => {
  if (panel.subject) showProblemsIn(root, panel.subject);
  if (failed && store.autosave.status === "saved") refresh();
});
graph.root.addEventListener("graph:resize", revealSubject);

makeResizable(aside.querySelector(".panel-handle"), aside, "width");
