// Edits that the server doesn't have yet, kept in the browser. Each tab has its own key, so none overwrites another's.
import { editor } from "./server.js";

const prefix = `draft:${editor.dataset.agent}:`;
const key = prefix + Math.random().toString(36).slice(2);

/** False if the browser won't keep it. `null` clears it. */
export function keepBackup(backup) {
  try {
    if (backup) localStorage.setItem(key, JSON.stringify(backup));
    else localStorage.removeItem(key);
    return true;
  } catch {
    return false;
  }
}

/** What an earlier page left unsaved. The caller keeps it again, as its own. */
export function takeBackup() {
  try {
    const earlier = Object.keys(localStorage).find((name) => name.startsWith(prefix));
    const backup = localStorage.getItem(earlier);
    localStorage.removeItem(earlier);
    return JSON.parse(backup);
  } catch {
    return null;
  }
}
