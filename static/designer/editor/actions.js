// The panel's buttons (`data-action`): rows of a list, a branch's rules, tools and what comes next.
import { edgeKey } from "../graph/scene.js";
import { panel, pathOf } from "./drawn.js";
import { addInput, connect, editCanvas, unusedName } from "./edits.js";
import { editSetting, setAt } from "./fields.js";
import { valueAt } from "./identity.js";
import { below, pickStep } from "./palette.js";
import { refresh } from "./panel.js";
import { selection } from "./selection.js";
import { graph } from "./server.js";

const blankRule = () =>
  structuredClone(Object.values(graph.kinds).find((kind) => kind.starter.paths).starter.paths[0].when);
const node = () => graph.scene.nodes.get(panel.subject);
const edgeKeyOf = (source) => edgeKey({ from: panel.subject, to: source.dataset.step, path: pathOf(source) });

function append(subject, place, item) {
  const list = [valueAt(subject, place) || []].flat();
  setAt(subject, place, [...list, item]);
  return [...place, list.length];
}

// Each alters the subject, and may return where the focus should go once the panel is drawn again.
const RESHAPING = {
  add: (subject, place, { item }) => append(subject, place, JSON.parse(item)),
  "add-input"(agent, _, { type }) {
    addInput(agent, type);
    return ["inputs", agent.inputs.length - 1];
  },
  "new-files-input": (subject, place, _, agent) => void append(subject, place, `{{${addInput(agent, "files")}}}`),
  remove(subject, place, _, agent) {
    const [holder, key] = [valueAt(subject, place.slice(0, -1)), place.at(-1)];
    if (place[0] === "paths" && place.length === 2)
      agent.edges = agent.edges.filter((edge) => edge.from !== subject.id || edge.path !== holder[key].name);
    if (Array.isArray(holder)) holder.splice(key, 1);
    else delete holder[key];
  },
  move(subject, place, { by }) {
    const list = valueAt(subject, place.slice(0, -1));
    // A branch's last path is Otherwise, and stays there.
    const to = Math.max(0, Math.min(place.at(-1) + Number(by), list.length - (place[0] === "paths" ? 2 : 1)));
    list.splice(to, 0, ...list.splice(place.at(-1), 1));
  },
  "remove-sample": (subject, place, { file }) =>
    setAt(
      subject,
      place,
      valueAt(subject, place)?.filter((id) => id !== file),
    ),
  "forget-taught": (step, place) => setAt(step, place, valueAt(step, place)?.table),
  "add-path"(step) {
    if (!Array.isArray(step.paths)) step.paths = [];
    const { paths } = step;
    const taken = new Set(paths.map((path) => path.name));
    if (!paths.length || paths.at(-1).when || paths.at(-1).description)
      paths.push({ name: unusedName("otherwise", taken, " ") });
    paths.splice(-1, 0, { name: unusedName(`path ${paths.length}`, taken, " "), when: blankRule() });
    return ["paths", paths.length - 2, "name"];
  },
  "decide-by"(step, place, { by }) {
    const path = valueAt(step, place);
    if (by === "rule") path.when ??= blankRule();
    delete path[by === "rule" ? "description" : "when"];
  },
  "add-condition"(step, place, options) {
    const rule = valueAt(step, place);
    if (!rule) return;
    if (!(rule.all ?? rule.any)) setAt(step, place, { all: [rule] });
    const joint = rule.any ? "any" : "all";
    return append(
      step,
      [...place, joint],
      "groupOfRules" in options ? { [rule.any ? "all" : "any"]: [blankRule(), blankRule()] } : blankRule(),
    );
  },
  "remove-condition"(step, place) {
    const rules = valueAt(step, place.slice(0, -1));
    // The others may have gone since the panel was drawn.
    if (!Array.isArray(rules)) return setAt(step, place, blankRule());
    rules.splice(place.at(-1), 1);
    if (rules.length <= 1) setAt(step, place.slice(0, -2), rules[0] ?? blankRule());
  },
};

const OTHERS = {
  refresh: () => refresh(),
  "add-line"(source) {
    const field = source.closest(".setting").querySelector("textarea");
    field.value = [field.value.trim(), source.textContent].filter(Boolean).join("\n");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  },
  "go-to": (source) => selection.open(source.dataset.step, []),
  "add-tool": (source) => pickStep({ owner: node() }, below(source)),
  "add-next": (source) => pickStep({ after: node(), path: pathOf(source) }, below(source)),
  "insert-before": (source) => pickStep({ link: graph.scene.links.get(edgeKeyOf(source)) }, below(source)),
  connect: (source) => connect(node(), graph.scene.nodes.get(source.dataset.step), pathOf(source)),
  disconnect: (source) =>
    editCanvas((agent) => (agent.edges = agent.edges.filter((edge) => edgeKey(edge) !== edgeKeyOf(source)))),
};

function reshape(source, change) {
  refresh(editSetting(source, (subject, place, agent) => change(subject, place, source.dataset, agent)));
}

panel.root.addEventListener("click", ({ target }) => {
  const source = target.closest("[data-action]");
  const name = source?.dataset.action;
  if (name in RESHAPING) reshape(source, RESHAPING[name]);
  else OTHERS[name]?.(source);
});

panel.root.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-joint]")) return;
  reshape(target, (step, place) => {
    const rule = valueAt(step, place);
    const other = target.value === "all" ? "any" : "all";
    if (!rule?.[other]) return;
    rule[target.value] = rule[other];
    delete rule[other];
  });
});
