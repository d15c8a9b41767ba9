// Columns and choices go into the document as they are typed. Once their field is left, what named them follows.
import { toast } from "../../js/toasts.js";
import { same } from "../graph/proposal.js";
import { objects, titleOf } from "../graph/words.js";
import { drawnPlaceOf, finderOf } from "./drawn.js";
import { counterpart, isSame, markCopy } from "./identity.js";
import { released } from "./pressing.js";
import { request } from "./server.js";
import { store } from "./store.js";

/** Settings that were typed in, each with what it `was` before the first key. */
const typed = new Set();
const isBlank = (value) => (typeof value === "string" ? !value.trim() : !Object.keys(value ?? {}).length);

/** Call before a keystroke in `field` reaches the document. */
export function remember(field) {
  const [item, key] = [finderOf(field)(), drawnPlaceOf(field).at(-1)];
  if (!item || [...typed].some((each) => each.key === key && isSame(each.item, item))) return;
  typed.add({ item, key, was: item[key] });
}

/** A name that is empty, or its neighbour's, is on the way to another. */
function isUnfinished(item, key) {
  const lists = objects(store.get().steps).flatMap(Object.values).filter(Array.isArray);
  const neighbours = key === "name" ? (lists.find((list) => list.includes(item)) ?? []) : [];
  return isBlank(item[key]) || neighbours.some((other) => other !== item && other?.name === item.name);
}

export function followTyped() {
  for (const setting of typed) {
    const item = counterpart(store.get(), setting.item);
    const changed = item && !isBlank(setting.was) && !same(item[setting.key], setting.was);
    if (changed && isUnfinished(item, setting.key)) continue;
    typed.delete(setting);
    // Offline, it is tried again when the next field is left.
    if (changed) store.inTurn(() => follow(setting)).catch(() => typed.add(setting));
  }
}

/** Has the rest of the agent follow `item[key]`, which `was` something else. It joins the last undo step. */
export async function follow({ item, key, was }) {
  const sent = store.get();
  const before = structuredClone(sent);
  markCopy(sent, before);
  const earlier = counterpart(before, item);
  if (!earlier) return;
  earlier[key] = was;
  const { document, steps } = await request("rename", { before, document: sent });
  await released();
  if (!steps.length) return;
  if (sent !== store.get()) return follow({ item, key, was });
  markCopy(sent, document);
  store.replace(document, { amends: true });
  const titles = objects(document.steps)
    .filter(({ id }) => steps.includes(id))
    .map((step) => `“${titleOf(step)}”`);
  toast(`Changed it in ${new Intl.ListFormat("en").format(titles)} too.`);
}
