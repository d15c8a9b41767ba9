// The save state in the top bar, Save and Run, and what happens when another tab got there first.
import { byId } from "../../js/elements.js";
import { counted } from "../../js/formats.js";
import { icon } from "../../js/icons.js";
import { toast } from "../../js/toasts.js";
import { element } from "../dom.js";
import { text } from "../graph/words.js";
import { editor, request } from "./server.js";
import { store } from "./store.js";

const { autosave } = store;
const conflict = byId("conflict");

const statusNow = () => (autosave.status === "saved" && store.expecting ? "saving" : autosave.status);

function showStatus() {
  const [status, { state, backedUp, reason }] = [statusNow(), autosave];
  const [iconName, words, tone] = {
    saved: ["check", state.published ? `Saved as revision ${state.revision}` : "Draft saved", "neutral"],
    saving: ["cloud", "Saving the draft…", "neutral"],
    offline: ["wifi-off", backedUp ? "Offline: kept in this browser" : "Offline: keep this tab open", "waiting"],
    refused: ["circle-alert", "Not saved", "failure"],
    stale: ["triangle-alert", "Changed elsewhere", "waiting"],
  }[status];
  const line = byId("save-state");
  if (line.textContent !== words) line.replaceChildren(icon(iconName), element("span", "", words));
  line.className = `save-state toned tone-${tone}`;
  line.dataset.status = status;
  byId("refusal").hidden = status !== "refused";
  byId("refusal").querySelector("span").textContent = reason;
  if (status === "stale" && conflict.hidden) settleConflict();
  conflict.hidden = status !== "stale";
}

/** Asks what the other side did, which also puts both drafts into History. Then takes the `choice`, if there is one. */
async function settleConflict(choice) {
  const mine = store.get();
  let reply;
  try {
    reply = await request("reconcile", { base: autosave.base, document: mine });
  } catch (error) {
    return toast(error.message, { level: "error" });
  }
  if (autosave.status !== "stale") return;
  // What was typed meanwhile is in neither the combined draft nor History.
  if (choice && mine !== store.get()) return settleConflict(choice);
  const { merged, changes, ...theirs } = reply;
  const shown = changes.length > 3 ? [...changes.slice(0, 3), `And ${changes.length - 3} more.`] : changes;
  conflict.querySelector("ul").replaceChildren(...shown.map((words) => element("li", "", words)));
  conflict.querySelector('[data-keep="both"]').hidden = !merged;
  const kept = { both: merged, mine: { ...mine }, theirs: theirs.document }[choice];
  if (kept && (await autosave.rebase(theirs, kept)))
    toast("Done. Both earlier drafts are in History.", { level: "success" });
}

/** A name that is still being typed counts once its field is left. */
function finishTyping() {
  const field = document.activeElement;
  field.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
}

export async function saveOrSayWhy(options) {
  finishTyping();
  if (await store.flush(options)) return true;
  toast(
    autosave.status === "stale"
      ? "This agent was changed elsewhere. Choose which changes to keep first."
      : autosave.reason,
    { level: "warning" },
  );
  return false;
}

export async function publish() {
  if (!(await saveOrSayWhy({ publish: true }))) return false;
  const { revision, problems, cautions } = autosave.state;
  const doubts = counted(cautions.length, "caution");
  if (problems.length)
    toast(`Saved as revision ${revision}. It can't run until its problems are fixed.`, { level: "warning" });
  else if (cautions.length) toast(`Saved as revision ${revision}, with ${doubts}.`, { level: "warning" });
  else toast(`Saved as revision ${revision}.`, { level: "success" });
  return true;
}

export async function run() {
  if (!(await saveOrSayWhy())) return;
  if (autosave.state.published) location.assign(editor.dataset.runUrl);
  else byId("save-first").showModal();
}

byId("save-and-run").addEventListener("click", async () => (await publish()) && location.assign(editor.dataset.runUrl));
conflict.addEventListener("click", ({ target }) => target.dataset.keep && settleConflict(target.dataset.keep));
store.addEventListener("status", showStatus);
store.addEventListener("change", () => (byId("agent-name").textContent = text(store.get().name) || "Untitled agent"));

// History, Export and Duplicate read the server's draft, so it has to be up to date before they go.
document.addEventListener("click", async (event) => {
  const source = event.target.closest("#agent-menu :is(a, form button)");
  if (!source || !store.unsaved) return;
  event.preventDefault();
  if (await saveOrSayWhy()) source.click();
});

// Any other link waits only for a save that is under way. If that fails, the browser keeps the edits.
addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || statusNow() !== "saving")
    return;
  event.preventDefault();
  await store.flush();
  link.click();
});

addEventListener("online", () => store.flush());
addEventListener("beforeunload", (event) => {
  finishTyping();
  if (store.expecting || (autosave.dirty && !autosave.backedUp)) event.preventDefault();
});
document.addEventListener("visibilitychange", () => document.hidden && autosave.save());
addEventListener(
  "focus",
  async () =>
    (await autosave.catchUp()) && toast("This agent was changed elsewhere. You are now looking at the latest draft."),
);

showStatus();
