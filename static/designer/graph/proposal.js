// Two documents as one drawing, with what was added, changed and removed.
import { edgeKey, INPUTS, outputKey } from "./scene.js";
import { objects } from "./words.js";

const sorted = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
export const same = (a, b) => JSON.stringify(a, sorted) === JSON.stringify(b, sorted);

/** `changes` maps the keys of nodes and links in `merged` to "added", "changed" or "removed". */
export function compare(current, proposed) {
  const changes = new Map();
  const merge = (list, identity, keyOf) => {
    const before = new Map(objects(current[list]).map((item) => [identity(item), item]));
    const kept = objects(proposed[list]).map((item, index) => {
      const old = before.get(identity(item));
      before.delete(identity(item));
      if (!old) changes.set(keyOf(item, index), "added");
      else if (!same({ ...old, position: null, path: null }, { ...item, position: null, path: null }))
        changes.set(keyOf(item, index), "changed");
      return item;
    });
    for (const item of before.values()) changes.set(keyOf(item, kept.push(item) - 1), "removed");
    return kept;
  };
  const merged = {
    ...proposed,
    steps: merge(
      "steps",
      (step) => step.id,
      (step) => step.id,
    ),
    edges: merge("edges", edgeKey, edgeKey),
    outputs: merge(
      "outputs",
      (output) => output.name,
      (_, index) => outputKey(index),
    ),
  };
  if (!same(objects(current.inputs), objects(proposed.inputs))) changes.set(INPUTS, "changed");
  return { merged, changes };
}
