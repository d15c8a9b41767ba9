import { toast } from "../../js/toasts.js";
import { store } from "./store.js";

/** Tells of the edit that was just made, with an Undo button that lasts until the next one. */
export function offerUndo(message, level) {
  const edited = store.get();
  const note = toast(message, { level, action: { label: "Undo", run: () => store.get() === edited && store.undo() } });
  store.addEventListener("change", () => note.remove(), { once: true });
}
