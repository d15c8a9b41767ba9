// The right-hand panel. The server draws it from the document; it is drawn again only when its shape may have changed.

import { icon } from "../../js/icons.js";
import { isOutage, RETRY_MS } from "../../js/outages.js";
import { button, element, makeResizable, makeTabs } from "../dom.js";
import { disableGone, panel, subjectIn, updateExits, updateTexts } from "./drawn.js";
import { aimAt, dropAims, isAiming, isWaiting, keepFocus, reachAims } from "./focus.js";
import { followKey } from "./identity.js";
import { released } from "./pressing.js";
import { showProblemsIn } from "./problems.js";
import { selection } from "./selection.js";
import { editor, graph } from "./server.js";
import { store } from "./store.js";

export { panel };

const aside = document.getElementById("panel");
const { root } = panel;
let asking = false;
let wanted = false;
let failed = false;
let reply;
let retry;
let tab = "tab-settings";

export const coversCanvas = () => getComputedStyle(aside).position === "absolute";
const revealSubject = () =>
  selection.subject && graph.reveal(selection.subject, coversCanvas() ? aside.offsetWidth : 0);

/** Draws the panel again, and then moves to `focus`: a selector or a place. */
export async function refresh(focus) {
  if (focus) aimAt(focus);
  wanted = true;
  if (asking) return;
  clearTimeout(retry);
  aside.ariaBusy = asking = true;
  while (wanted && selection.subject) {
    wanted = false;
    const [subject, agent] = [selection.subject, store.get()];
    const html = await fetchPanel(subject, agent);
    // Drawn before a rename has arrived, it would show the old name again.
    await released(() => store.renaming || isInUse());
    failed = !html;
    if (subject !== selection.subject || (html && agent !== store.get())) wanted = true;
    else if (html) draw(html);
    else if (!wanted) showFailure();
  }
  asking = false;
  aside.ariaBusy = null;
}

for (const type of ["htmx:sendError", "htmx:responseError"]) {
  aside.addEventListener(type, ({ detail: { target, xhr } }) => {
    if (target === root && isOutage(xhr.status)) retry = setTimeout(refresh, RETRY_MS);
  });
}

async function fetchPanel(subject, agent) {
  reply = null;
  const values = { subject, document: JSON.stringify(agent) };
  await htmx.ajax("POST", editor.dataset.panelUrl, { source: aside, target: root, values }).catch(() => {});
  return reply;
}

root.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target !== root || !detail.shouldSwap) return;
  reply = detail.serverResponse;
  detail.shouldSwap = false;
});

// Drawing would close a menu, a list or the file chooser under the user's hand, or cut off a half-composed character.
const OPENED = `:popover-open, [aria-activedescendant]${CSS.supports("selector(:open)") ? ", :is(select, input[list]):open" : ""}`;
let choosingFile = false;
let composing = false;
const isInUse = () =>
  Boolean(panel.drawn && (choosingFile || composing || root.querySelector(OPENED))) || (composing && isWaiting());
root.addEventListener("click", ({ target }) => {
  if (target.matches("[type=file]")) choosingFile = true;
});
for (const type of ["change", "cancel", "pointerdown", "keydown"])
  addEventListener(type, () => (choosingFile = false), true);
for (const type of ["compositionstart", "compositionend", "focusout"])
  aside.addEventListener(type, () => (composing = type === "compositionstart"));

function draw(html) {
  const scroll = root.querySelector("#panel-settings")?.scrollTop ?? 0;
  const open = [...root.querySelectorAll("details[open][id]")].map((each) => each.id);
  const [waiting, restoreFocus] = [isWaiting(), keepFocus()];
  panel.swapping = true;
  // Left to htmx, the focus would go to whichever row now has the same id.
  if (root.contains(document.activeElement)) root.focus({ preventScroll: true });
  htmx.swap(root, html, { swapStyle: "innerHTML", settleDelay: 0 });
  Object.assign(panel, { drawn: subjectIn(store.get()), swapping: false });
  const tabs = root.querySelector(":scope > .tabs");
  if (tabs) makeTabs(tabs, rememberTab)(isAiming() ? "tab-settings" : tab);
  showProblemsIn(root, panel.subject);
  for (const id of open) document.getElementById(id)?.toggleAttribute("open", true);
  root.querySelector("#panel-settings").scrollTop = scroll;
  reachAims(waiting);
  if (!waiting) restoreFocus();
}

function showFailure() {
  dropAims();
  if (root.querySelector(".panel-failure")) return;
  const again = button("button", { onclick: () => refresh() }, "Try again");
  root.querySelector(".panel-placeholder")?.remove();
  if (panel.drawn) {
    const words = element(
      "p",
      "",
      "Some settings may be missing until Branchline answers again. Your changes are kept.",
    );
    root.append(
      element(
        "div",
        "panel-failure notice tone-waiting",
        icon("wifi-off"),
        element("div", "stack gap-2", words, again),
      ),
    );
  } else {
    const words = element(
      "p",
      "",
      "These settings can't be shown until Branchline answers again. Your changes are kept.",
    );
    root.append(element("div", "panel-failure empty", icon("wifi-off"), words, again));
  }
}

/** Takes the last subject's settings away at once, so that nothing meant for the new one can land in them. */
function turnTo(subject) {
  // Leaving a field finishes the name in it.
  if (root.contains(document.activeElement)) root.focus();
  dropAims();
  Object.assign(panel, { subject, drawn: null });
  root.replaceChildren(...(subject ? placeholder(graph.scene.nodes.get(subject)) : []));
}

function placeholder(node) {
  const close = button("button quiet icon-only", { ariaLabel: "Close the panel" }, icon("x"));
  const names = node?.step
    ? [element("p", "node-kind", node.kind), element("strong", "panel-title truncate", node.title)]
    : [];
  const header = element(
    "header",
    "panel-header",
    element("span", "node-tile", node?.step && icon(node.icon)),
    element("div", "grow", ...names),
    close,
  );
  close.dataset.command = "close-panel";
  header.dataset.group = node?.group ?? "";
  return [
    header,
    element("div", "panel-placeholder panel-body", element("div", "skeleton block"), element("div", "skeleton")),
  ];
}

function rememberTab(id) {
  tab = id;
  editor.dispatchEvent(new Event("editor:panel"));
}

aside.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || document.querySelector(":popover-open")) return;
  if (coversCanvas()) selection.closePanel();
  graph.focus();
});

store.addEventListener("change", ({ detail: { before, from, group, names, movesOnly } }) => {
  const was = subjectIn(before);
  panel.subject = followKey(before, panel.subject, store.get());
  if (movesOnly || !panel.subject) return;
  const isOwn = from === root.firstElementChild;
  const isKeystroke = isOwn && group && !names;
  if (panel.drawn && !isKeystroke) {
    disableGone();
    updateExits();
    updateTexts(was);
  }
  if (!isOwn) refresh();
});

selection.addEventListener("change", ({ detail: { focus, followed } }) => {
  aside.hidden = !selection.subject;
  // A subject that was only renamed or renumbered keeps its panel.
  const turned = !selection.subject || (!followed && selection.subject !== panel.subject);
  if (turned) turnTo(selection.subject);
  if (!selection.subject) return;
  if (turned || focus || failed) refresh(focus);
  graph.viewport.untouched = false;
  revealSubject();
});

store.addEventListener("status", async () => {
  if (failed && !asking && store.autosave.status === "saved") refresh();
  // A problem's words push the controls below them down.
  await released();
  if (panel.drawn) showProblemsIn(root, panel.subject);
});
graph.root.addEventListener("graph:resize", revealSubject);

makeResizable(aside.querySelector(".panel-handle"), aside, "width");
