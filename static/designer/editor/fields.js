// From the panel's fields into the document. A field's `data-place` says where, and its `data-reads` how.
import { element } from "../../js/elements.js";
import { toast } from "../../js/toasts.js";
import { objects, text } from "../graph/words.js";
import { drawnPlaceOf, finderOf, panel, placeOf, subjectIn } from "./drawn.js";
import { addInput, attach, editCanvas, namesIn, slug, unusedName } from "./edits.js";
import { follow, followTyped, remember } from "./following.js";
import { counterpart, valueAt } from "./identity.js";
import { refresh } from "./panel.js";
import { request } from "./server.js";
import { store } from "./store.js";

const { root } = panel;

/** An empty value is left out, so that the setting's default applies. */
export function setAt(subject, place, value) {
  const holder = place
    .slice(0, -1)
    .reduce((inner, key) => (inner[key] = inner[key] && typeof inner[key] === "object" ? inner[key] : {}), subject);
  if (value === "" || value === null || value === undefined || value.length === 0) delete holder[place.at(-1)];
  else holder[place.at(-1)] = value;
}

/** Marks an edit as made in the panel as it is now drawn, which then needs no redrawing. */
const fromPanel = (group) => ({ from: root.firstElementChild, group: group && `${panel.subject} ${group}` });

/** Calls `change(subject, place, agent)` with copies to alter, and the place that the control's setting has in them. */
export function editSetting(control, change, group) {
  if (!panel.drawn || !placeOf(control)) return;
  return store.edit((agent) => change(subjectIn(agent), placeOf(control, subjectIn(agent)), agent), fromPanel(group));
}

// Only what would be written back the same is a number: 007 and 1.50 stay text.
const scalar = (words) =>
  words === "true" || words === "false"
    ? words === "true"
    : String(Number(words)) === words && Number.isFinite(Number(words))
      ? Number(words)
      : words;
const THOUSANDS = /^\d{1,3}([, '_\u00a0\u202f]\d{3})+$/;
const digitsOf = (words) => words.replace(/\D/g, "");
const ticked = (field) => [...field.querySelectorAll("input:checked")].map((input) => input.value);

const READERS = {
  text: (field) => field.value,
  title: (field) => field.value.trim(),
  json: (field) => JSON.parse(field.value),
  checkbox: (field) => field.checked,
  scalar: (field) => scalar(field.value),
  number: ({ value }) => (value.trim() && Number.isFinite(Number(value)) ? Number(value) : value.trim()),
  // In a whole number, groups of three can only be thousands.
  integer: ({ value }) => READERS.number({ value: value.trim().replace(THOUSANDS, digitsOf) }),
  lines: (field) =>
    field.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean),
  "list-of-one": (field) => field.value && [field.value],
  // What was added since the panel was drawn has no box yet.
  checked: (field, held) => [
    ...ticked(field),
    ...[held ?? []].flat().filter((value) => ![...field.querySelectorAll("input")].some((box) => box.value === value)),
  ],
  "checked-one": (field) => ticked(field)[0],
  pairs: (field) =>
    Object.fromEntries(
      [...field.querySelectorAll(".row")]
        .map((row) => [...row.querySelectorAll("input")].map((input) => input.value))
        .filter(([old]) => old),
    ),
  // A table that is chosen before it is named goes by the name that the list shows.
  tables: (field) =>
    Object.fromEntries(
      [...field.querySelectorAll(".row")]
        .map(({ children: [name, list] }) => {
          const table = READERS.json(list);
          return [name.value || (table && slug(list.selectedOptions[0].label).replaceAll("-", "_")), table];
        })
        .filter(([, table]) => table),
    ),
};

// Other things refer to these names, so they count only once they are finished.
// Each waits its turn, and only then looks up the old names, which an earlier rename may have changed.
const COMMITTERS = {
  name(field) {
    field.value = slug(field.value);
    const [find, key, name] = [finderOf(field), drawnPlaceOf(field).at(-1), field.value];
    return store.rename(() => find() && { [text(find()[key])]: name }, fromPanel());
  },
  "field-name"(field) {
    const [find, drawn, name] = [finderOf(field), panel.drawn, field.value.trim()];
    const names = ({ id }) => ({ [`${id}.${find().name}`]: `${id}.${name}` });
    return store.rename(() => find() && names(counterpart(store.get(), drawn)), fromPanel());
  },
  "path-name"(field) {
    const [find, drawn, name, options] = [finderOf(field), panel.drawn, field.value.trim(), fromPanel()];
    const rename = (agent) => {
      const [step, path] = [counterpart(agent, drawn), find(agent)];
      if (!name || objects(step.paths).some((other) => other !== path && other.name === name))
        throw new Error("Each path needs a name of its own.");
      for (const edge of agent.edges) if (edge.from === step.id && edge.path === path.name) edge.path = name;
      path.name = name;
    };
    return store.inTurn(async () => {
      const item = find();
      if (!item) return;
      store.edit(rename, options);
      // Only a rule that tests which path was taken repeats its name. Offline, that shows as a caution later.
      const tested = JSON.stringify(store.get().steps).includes(`{{${counterpart(store.get(), drawn).id}`);
      if (tested) await follow({ item, key: "name", was: item.name }).catch(() => {});
    });
  },
  /** A step's reference name follows its title, unless someone chose another. */
  title(field) {
    // Any step may become a tool, and models take only short ASCII names for those.
    const plain = (words) =>
      slug(
        words
          .normalize("NFKD")
          .replace(/\p{M}/gu, "")
          .replace(/[^\w-]/g, " "),
      )
        .toLowerCase()
        .slice(0, 56);
    const stem = (words) => plain(words).replaceAll("-", "_").replace(/_\d+$/, "");
    const [find, old, wanted] = [finderOf(field), field.defaultValue, plain(field.value)];
    const names = ({ id }) =>
      wanted && wanted !== id && stem(id) === stem(old) && { [id]: unusedName(wanted, namesIn(store.get())) };
    // Offline, the title has changed all the same, and the old reference name still works.
    return store.rename(() => find() && names(find()), fromPanel(field.id)).catch(() => {});
  },
};

function readsOf(field) {
  const place = drawnPlaceOf(field);
  const isFieldName = place[0] === "fields" && place[2] === "name" && field.defaultValue;
  return isFieldName ? "field-name" : field.dataset.reads;
}

root.addEventListener("input", ({ target }) => {
  const field = target.closest("[data-reads]");
  if (!field || target.matches("select, [type=checkbox], [type=radio]")) return;
  const reads = readsOf(field);
  if (reads in COMMITTERS) field.dataset.uncommitted = "yes";
  if (reads in READERS && "followed" in field.dataset && panel.drawn) remember(field);
  if (reads in READERS) editSetting(field, (subject, place) => setAt(subject, place, READERS[reads](field)), field.id);
});

async function commit(field) {
  if (!panel.swapping) followTyped();
  if (panel.swapping || !panel.drawn || !field.matches("input[type=text][data-reads]")) return;
  const [before, committer] = [field.defaultValue, field.dataset.uncommitted && COMMITTERS[readsOf(field)]];
  delete field.dataset.uncommitted;
  try {
    const done = committer && field.value.trim() !== before && committer(field);
    field.defaultValue = field.value.trim();
    await done;
  } catch (error) {
    field.value = field.defaultValue = before;
    toast(error.message, { level: "warning" });
  }
}
root.addEventListener("focusout", ({ target }) => commit(target));
root.addEventListener("keydown", ({ key, target }) => key === "Enter" && !target.matches("textarea") && commit(target));

root.addEventListener("change", ({ target }) => {
  if (target.matches("[data-sample-for]")) return store.expect(attachSamples(target));
  // What the settings after it offer depends on the column that was named.
  if (target.matches('[data-setting="column"] > input[list]')) refresh();
  const field = target.closest("[data-reads]");
  if (!field || !target.matches("select, [type=checkbox], [type=radio]")) return;
  const setting = drawnPlaceOf(field).join();
  if (target.value === "new-input")
    editSetting(field, (subject, place, agent) => setAt(subject, place, `{{${addInput(agent, "file")}}}`));
  else if (setting === "tool_of") attach(panel.subject, READERS.json(field));
  else if (setting === "from")
    editCanvas((agent) => delete Object.assign(subjectIn(agent), { from: READERS.json(field) }).position);
  else {
    editSetting(field, (subject, place) => {
      setAt(subject, place, READERS[field.dataset.reads](field, valueAt(subject, place)));
      dropUnfitting(valueAt(subject, place.slice(0, -1)), place);
    });
  }
  if (target.matches("select")) refresh();
});

/** After an input changes its type, its default and its sample are of the wrong one. */
function dropUnfitting(holder, place) {
  if (place[0] === "inputs" && place[2] === "type") for (const name of ["default", "sample"]) delete holder[name];
}

async function attachSamples(field) {
  const isOwn = drawnPlaceOf(field)[0] === "inputs";
  const meant = isOwn
    ? finderOf(field)()
    : objects(store.get().inputs).find((each) => each.name === field.dataset.sampleFor);
  const files = new FormData();
  for (const file of field.files) files.append("files", file);
  field.parentElement.after(element("progress", { ariaLabel: "Uploading" }));
  try {
    const { ids } = await request("samples", files);
    store.edit((agent) => {
      const input = counterpart(agent, meant);
      if (!input) throw new Error("The sample was not attached, because its input is gone.");
      input.sample = input.type === "files" ? [...(input.sample ?? []), ...ids] : ids;
    });
  } catch (error) {
    toast(error.message, { level: "error" });
    refresh();
  }
}
