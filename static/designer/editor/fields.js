// From the panel's fields into the document. A field's `data-place` says where, and its `data-reads` how.
import { element } from "../../js/elements.js";
import { toast } from "../../js/toasts.js";
import { INPUTS } from "../graph/scene.js";
import { objects } from "../graph/words.js";
import { addInput, attach, editCanvas, itemOf, namesIn, slug, unusedName } from "./edits.js";
import { panel, refresh } from "./panel.js";
import { AGENT } from "./selection.js";
import { request } from "./server.js";
import { store } from "./store.js";

const { root } = panel;
export const placeOf = (target) => JSON.parse(target.closest("[data-place]").dataset.place);
const subjectIn = (agent) => (panel.subject === INPUTS || panel.subject === AGENT ? agent : itemOf(agent, panel.subject));
export const valueAt = (subject, place) => place.reduce((value, key) => value?.[key], subject);

/** An empty value is left out, so that the setting's default applies. */
export function setAt(subject, place, value) {
  const holder = place.slice(0, -1).reduce((inner, key) => (inner[key] = inner[key] && typeof inner[key] === "object" ? inner[key] : {}), subject);
  if (value === "" || value === null || value === undefined || value.length === 0) delete holder[place.at(-1)];
  else holder[place.at(-1)] = value;
}

/** Marks an edit as made in the panel as it is now drawn, which then needs no redrawing. */
const fromPanel = (group) => ({ from: root.firstElementChild, group: group && `${panel.subject} ${group}` });

/** Calls `change(subject, agent)` with copies to alter. */
export function editSubject(change, group) {
  return store.edit((agent) => subjectIn(agent) && change(subjectIn(agent), agent), fromPanel(group));
}

// Only what would be written back the same is a number: 007 and 1.50 stay text.
const scalar = (words) => (words === "true" || words === "false" ? words === "true" : String(Number(words)) === words && Number.isFinite(Number(words)) ? Number(words) : words);
const ticked = (field) => [...field.querySelectorAll("input:checked")].map((input) => input.value);

const READERS = {
  text: (field) => field.value,
  title: (field) => field.value.trim(),
  json: (field) => JSON.parse(field.value),
  checkbox: (field) => field.checked,
  scalar: (field) => scalar(field.value),
  number: ({ value }) => (value.trim() && Number.isFinite(Number(value)) ? Number(value) : value.trim()),
  lines: (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean),
  "list-of-one": (field) => field.value && [field.value],
  checked: ticked,
  "checked-one": (field) => ticked(field)[0],
  pairs: (field) => Object.fromEntries([...field.querySelectorAll(".row")].map((row) => [...row.querySelectorAll("input")].map((input) => input.value)).filter(([old]) => old)),
};

// Other things refer to these names, so they count only once they are finished.
const COMMITTERS = {
  name: (field) => store.rename({ [field.defaultValue]: (field.value = slug(field.value)) }, fromPanel()),
  "field-name": (field) => store.rename({ [`${panel.subject}.${field.defaultValue}`]: `${panel.subject}.${field.value.trim()}` }, fromPanel()),
  "path-name"(field) {
    const [name, old] = [field.value.trim(), field.defaultValue];
    if (!name || objects(subjectIn(store.get()).paths).some((path) => path.name === name)) throw new Error("Each path needs a name of its own.");
    editSubject((step, agent) => {
      setAt(step, placeOf(field), name);
      for (const edge of agent.edges) if (edge.from === step.id && edge.path === old) edge.path = name;
    });
    for (const exit of root.querySelectorAll("[data-exit]")) {
      if (exit.dataset.exit !== old) continue;
      Object.assign(exit, { ariaLabel: `After path ${name}` }).dataset.exit = exit.querySelector("strong").textContent = name;
    }
  },
  /** A step's reference name follows its title, unless someone chose another. */
  async title(field) {
    // Any step may become a tool, and models take only short ASCII names for those.
    const plain = (words) => slug(words.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[^\w-]/g, " ")).toLowerCase().slice(0, 56);
    const stem = (words) => plain(words).replaceAll("-", "_").replace(/_\d+$/, "");
    const [id, wanted] = [panel.subject, plain(field.value)];
    if (!wanted || wanted === id || stem(id) !== stem(field.defaultValue)) return;
    const [name, idField] = [unusedName(wanted, namesIn(store.get())), document.getElementById("setting-id")];
    // Offline, the title has changed all the same, and the old reference name still works.
    await store.rename({ [id]: name }, fromPanel(field.id)).then(() => (idField.value = idField.defaultValue = name), () => {});
  },
};

function readsOf(field) {
  const place = placeOf(field);
  const isFieldName = place[0] === "fields" && place[2] === "name" && field.defaultValue;
  return isFieldName ? "field-name" : field.dataset.reads;
}

root.addEventListener("input", ({ target }) => {
  const field = target.closest("[data-reads]");
  if (!field || panel.outdated || target.matches("select, [type=checkbox], [type=radio]")) return;
  const reads = readsOf(field);
  if (reads in COMMITTERS) field.dataset.uncommitted = "yes";
  if (reads in READERS) editSubject((subject) => setAt(subject, placeOf(field), READERS[reads](field)), field.id);
});

async function commit(field) {
  if (panel.swapping || !field.matches("input[type=text][data-reads]")) return;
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
root.addEventListener("keydown", ({ key, target }) => key === "Enter" && commit(target));

root.addEventListener("change", ({ target }) => {
  if (target.matches("[data-sample-for]")) return attachSamples(target);
  const field = target.closest("[data-reads]");
  if (!field || panel.outdated || !target.matches("select, [type=checkbox], [type=radio]")) return;
  const place = placeOf(field);
  if (target.value === "new-input") editSubject((subject, agent) => setAt(subject, place, `{{${addInput(agent, "file")}}}`));
  else if (place.join() === "tool_of") attach(panel.subject, READERS.json(field));
  else if (place.join() === "from") editCanvas((agent) => delete Object.assign(subjectIn(agent), { from: READERS.json(field) }).position);
  else {
    editSubject((subject) => {
      setAt(subject, place, READERS[field.dataset.reads](field));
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
  const place = placeOf(field);
  const name = place[0] === "inputs" ? valueAt(store.get(), place.slice(0, 2)).name : field.dataset.sampleFor;
  const files = new FormData();
  for (const file of field.files) files.append("files", file);
  field.parentElement.after(element("progress", { ariaLabel: "Uploading" }));
  try {
    const { ids } = await request("samples", files);
    store.edit((agent) => {
      const input = agent.inputs.find((each) => each.name === name) ?? {};
      input.sample = input.type === "files" ? [...(input.sample ?? []), ...ids] : ids;
    });
  } catch (error) {
    toast(error.message, { level: "error" });
    refresh();
  }
}
