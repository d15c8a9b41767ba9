// Which item of one version of the document is which in another, however it was moved or renamed.
// Whatever was drawn or begun from an older version finds its item this way, and never by number or name.
import { outputKey } from "../graph/scene.js";
import { objects } from "../graph/words.js";

const marks = new WeakMap();
const markOf = (item) => marks.get(item) ?? item;
const isObject = (value) => Boolean(value) && typeof value === "object";

export const isSame = (a, b) => isObject(a) && markOf(a) === markOf(b);
export const valueAt = (subject, place) => place.reduce((value, key) => value?.[key], subject);

/** Pairs lists by position, so `copy` must not have been rearranged yet. */
export const markCopy = (original, copy) => mark(original, copy, (list) => list);

/** For a document from elsewhere, such as another tab. Pairs items by name, and nameless ones by what they hold. */
export function markAlike(original, other) {
  const label = (item) => JSON.stringify(item?.id ?? item?.name ?? item);
  mark(original, other, (list, others) => {
    const unpaired = Map.groupBy(list, label);
    return others.map((item) => unpaired.get(label(item))?.shift());
  });
}

function mark(before, after, pair) {
  if (
    !isObject(before) ||
    !isObject(after) ||
    before === after ||
    marks.has(after) ||
    Array.isArray(before) !== Array.isArray(after)
  )
    return;
  marks.set(before, markOf(before)).set(after, markOf(before));
  const partners = Array.isArray(after) ? pair(before, after) : before;
  for (const key of Object.keys(after)) mark(partners[key], after[key], pair);
}

/** Where `item` is within `holder`, or undefined if it is gone. */
function placeIn(holder, item) {
  if (isSame(holder, item)) return [];
  for (const [key, value] of Array.isArray(holder) ? holder.entries() : Object.entries(holder)) {
    const rest = isObject(value) && placeIn(value, item);
    if (rest) return [key, ...rest];
  }
}

/** What `item` has become within `holder`, or undefined. */
export function counterpart(holder, item) {
  const place = holder && item && placeIn(holder, item);
  return place ? valueAt(holder, place) : undefined;
}

/** The item that a place names or is a setting of, and the keys from there on. Lists are counted as the server draws them. */
export function anchorOf(subject, place) {
  let [value, anchor] = [subject, { item: subject, rest: place }];
  for (const [depth, key] of place.entries()) {
    const isRow = typeof key === "number";
    value = isRow ? objects(value)[key] : value?.[key];
    if (isObject(value) && !Array.isArray(value) && (isRow || depth < place.length - 1))
      anchor = { item: value, rest: place.slice(depth + 1) };
  }
  return anchor;
}

/** A place in `before` as a place in `now`, or undefined if its item is gone. */
export function follow(before, place, now) {
  const { item, rest } = anchorOf(before, place);
  return now && (item === before ? place : placeIn(now, item)?.concat(rest));
}

/** The step or output of `agent` that a node's key stands for. */
export const itemOf = (agent, key) =>
  key.startsWith(":output:")
    ? objects(agent.outputs)[key.slice(8)]
    : objects(agent.steps).find((step) => step.id === key);

/** A key of `before` as a key of `now`, or null if its step or output is gone. Any other key stays as it is. */
export function followKey(before, key, now) {
  const item = key && itemOf(before, key);
  if (!item) return key;
  const index = objects(now.outputs).findIndex((output) => isSame(output, item));
  return index >= 0 ? outputKey(index) : (objects(now.steps).find((step) => isSame(step, item))?.id ?? null);
}
