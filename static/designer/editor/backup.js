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

/** What other pages left unsaved, as `{key, backup}`. Each stays until it is dropped. */
export function earlierBackups() {
  try {
    const keys = Object.keys(localStorage).filter((name) => name.startsWith(prefix) && name !== key);
    return keys.map((name) => ({ key: name, backup: JSON.parse(localStorage.getItem(name)) }));
  } catch {
    return [];
  }
}

export const dropBackup = (name) => localStorage.removeItem(name);
