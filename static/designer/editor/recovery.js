// Brings back what tabs left unsaved when they were closed, or says where it is.
import { counted } from "../../js/formats.js";
import { toast } from "../../js/toasts.js";
import { same } from "../graph/proposal.js";
import { dropBackup, earlierBackups } from "./backup.js";
import { editor, Refusal, request } from "./server.js";
import { store } from "./store.js";

const RETRY_MS = 3000;
const { autosave } = store;

export function recover() {
  const found = earlierBackups();
  const unsaved = found.filter(({ backup }) => backup?.document && !same(backup.document, autosave.base));
  const [first, ...others] = unsaved;
  if (first) autosave.takeUp(first.backup);
  for (const each of found) if (!others.includes(each) && (each !== first || autosave.backedUp)) dropBackup(each.key);
  if (others.length) combine(others);
  else if (first) toast("Your last changes had not reached Branchline. They are back.");
}

/** Each of the other tabs' drafts goes into History, and into the draft as well unless it clashes. */
async function combine(others) {
  let clashes = 0;
  for (const { key, backup } of others) {
    const combined = await combineOne(backup);
    if (combined === null) return;
    dropBackup(key);
    if (!combined) clashes++;
  }
  const tabs = `${others.length + 1} tabs had changes that had not reached Branchline.`;
  if (!clashes) return toast(`${tabs} All of them are back.`);
  const action = { label: "Open History", run: () => location.assign(editor.dataset.historyUrl) };
  const kept = `Those of ${counted(clashes, "tab")} could not be combined with the rest, and are in History.`;
  toast(`${tabs} ${kept}`, { level: "error", action });
}

/** Whether its changes are now in the draft. Null if the server refuses, in which case this browser keeps them. */
async function combineOne({ base, document }) {
  for (;;) {
    const saved = await store.flush();
    const mine = store.get();
    try {
      const { merged, document: theirs } = await request("reconcile", { base, document });
      if (!saved && autosave.status !== "offline") return false;
      if (!saved) throw new Error(autosave.reason);
      if (mine !== store.get()) continue;
      if (!merged || !same(theirs, mine)) return false;
      store.replace(merged);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return null;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
