// Changes to the shape of the graph. Each is one undo step.
import { toast } from "../../js/toasts.js";
import { arrange, freeSpot, GAP, gapAfter, spotAfter, standing } from "../graph/layout.js";
import { downstream, edgeKey, HEAD, INPUTS, outputKey, WIDTH } from "../graph/scene.js";
import { objects } from "../graph/words.js";
import { counterpart, isSame, itemOf } from "./identity.js";
import { selection } from "./selection.js";
import { graph } from "./server.js";
import { store } from "./store.js";

export const slug = (words) =>
  words
    .trim()
    .replace(/[^\p{L}\p{N}_-]+/gu, "_")
    .replace(/^_+|_+$/g, "")
    .slice(0, 90);
export const namesIn = (agent) =>
  new Set([...objects(agent.inputs).map((input) => input.name), ...objects(agent.steps).map((step) => step.id)]);

export function unusedName(wanted, taken, joint = "_") {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted.replace(/[_ ]\d+$/, "")}${joint}${number}`;
  return name;
}

const edge = (from, to, path) => ({ from, to, ...(path !== undefined && path !== null && { path }) });

/** Like `store.edit`, but first fixes every node where it stands, so that nothing jumps. */
export function editCanvas(change = () => {}, options) {
  return store.edit((agent) => {
    for (const node of standing(graph.scene)) {
      // An output that has no step yet goes beside the one it is given.
      if (node.step || node.into.length || node.position || node.moved)
        itemOf(agent, node.key).position = { x: node.x, y: node.y };
    }
    return change(agent);
  }, options);
}

export function tidy() {
  arrange(graph.scene, { afresh: true });
  editCanvas();
  graph.viewport.fit();
}

const nodeNow = (old) =>
  old &&
  [...graph.scene.nodes.values()].find((node) =>
    old.key === INPUTS ? node.key === INPUTS : isSame(node.step ?? node.output, old.step ?? old.output),
  );
const pathNow = (old, name) =>
  counterpart(
    store.get(),
    objects(old?.step?.paths).find((path) => path.name === name),
  )?.name ?? name;

/** A rename may have arrived while the picker was open. */
function whereNow({ owner, link, after, path, at }) {
  const isLink = (each) =>
    each.role === link.role && each.to === nodeNow(link.to) && each.edge?.path === pathNow(link.from, link.edge?.path);
  return {
    owner: nodeNow(owner),
    link: nodeNow(link?.from)?.out.find(isLink),
    after: nodeNow(after),
    path: pathNow(after, path),
    at,
  };
}

/** `chosen` is `{owner}`, `{link}`, `{after, path}` or `{}`, and may hold the point `at`. */
export function addStep(type, chosen) {
  const where = whereNow(chosen);
  if (type === "output") return addOutput(where);
  const kind = graph.kinds[type];
  const step = {
    id: unusedName(slug(kind.title).toLowerCase(), namesIn(store.get())),
    type,
    ...structuredClone(kind.starter),
  };
  const before = where.after ?? where.link?.from;
  if (kind.source && !where.owner && givesTable(before)) step[kind.source] = `{{${before.key}}}`;
  const firstPath = step.paths?.[0].name;
  editCanvas((agent) => {
    agent.steps.push(step);
    if (where.owner) step.tool_of = where.owner.key;
    else if (where.link) insert(agent, step, where.link, firstPath);
    else {
      step.position = spotFor(where);
      if (where.after) agent.edges.push(edge(where.after.key, step.id, where.path));
    }
  });
  selection.open(step.id, "#step-name");
}

function spotFor({ after, path, at }) {
  const centre = graph.viewport.centre;
  const wanted =
    at ??
    (after
      ? spotAfter(
          after,
          after.exits.findIndex((exit) => exit.name === path),
        )
      : { x: centre.x - WIDTH / 2, y: centre.y - HEAD });
  return freeSpot(standing(graph.scene), { width: WIDTH, height: HEAD }, wanted);
}

function insert(agent, step, { role, from, to, edge: old, exit }, firstPath) {
  const x = role === "start" ? to.x : spotAfter(from, exit).x;
  step.position = { x, y: to.y };
  const lacking = x + WIDTH + (firstPath ? gapAfter({ exits: [firstPath] }) : GAP) - to.x;
  for (const node of lacking > 0 ? downstream(to) : []) {
    const { position } = itemOf(agent, node.key);
    if (position) position.x += lacking;
  }
  if (old) agent.edges = agent.edges.filter((each) => edgeKey(each) !== edgeKey(old));
  if (role !== "start") agent.edges.push(edge(from.key, step.id, old?.path));
  if (role === "output") itemOf(agent, to.key).from = step.id;
  else agent.edges.push(edge(step.id, to.key, firstPath));
}

const formatsOf = (node) => graph.kinds[node?.step?.type]?.formats ?? [];
const givesTable = (node) => formatsOf(node).includes("table") && !formatsOf(node).includes("text");

export function addOutput({ after, at } = {}) {
  const loose = standing(graph.scene).filter(
    (node) => formatsOf(node).length && node.out.every((link) => link.role === "tool"),
  );
  const source = after ? formatsOf(after).length && after : loose.length === 1 && loose[0];
  const index = editCanvas((agent) => {
    const format = ["text", "file", "table"].find((each) => formatsOf(source).includes(each)) ?? "text";
    const position = (at || !source) && spotFor({ at });
    return agent.outputs.push({ name: "", format, from: source ? source.key : "", ...(position && { position }) }) - 1;
  });
  selection.open(outputKey(index), ["name"]);
}

/** Why `from` may not lead to `to`, or "". */
export function refusal(from, to, path) {
  if (to.key === INPUTS) return "Nothing leads to the inputs: every step can use them as it is.";
  if (to === from) return "A step can't lead to itself.";
  if (to.owner) return `“${to.title}” is a tool, which its agent calls. Put it in the flow to connect it.`;
  if (to.output)
    return formatsOf(from).length ? "" : `“${from.title}” gives no result for an output. Put a step between them.`;
  if (downstream(to).has(from)) return `That would make a loop: “${to.title}” already comes before “${from.title}”.`;
  return from.out.some((link) => link.to === to && (link.edge?.path ?? undefined) === path)
    ? "These two are already connected."
    : "";
}

export function connect(from, to, path) {
  const reason = refusal(from, to, path);
  if (reason) return toast(reason, { level: "warning" });
  editCanvas((agent) => {
    if (to.output) itemOf(agent, to.key).from = from.key;
    else agent.edges.push(edge(from.key, to.key, path));
  });
  graph.announce(`Connected ${from.title} to ${to.title}`);
}

/** Takes a step out of the flow. If it had one way on, what led to it leads there. */
function bypass(agent, id) {
  const [into, out] = [agent.edges.filter((each) => each.to === id), agent.edges.filter((each) => each.from === id)];
  const bridges = out.length === 1 ? into.map((each) => ({ ...each, to: out[0].to })) : [];
  const kept = [...agent.edges, ...bridges].filter((each) => each.from !== id && each.to !== id);
  agent.edges = [...new Map(kept.map((each) => [edgeKey(each), each])).values()];
}

/** Makes a step a tool of the agent step `owner`, or with `null` puts it back in the flow. */
export function attach(id, owner) {
  editCanvas((agent) => {
    const step = itemOf(agent, id);
    delete step.position;
    if (!owner) return delete step.tool_of;
    step.tool_of = owner;
    bypass(agent, id);
    for (const output of agent.outputs) if (output.from === id) output.from = owner;
  });
}

export function remove(nodes, links) {
  const gone = new Set(nodes.flatMap((node) => [node, ...node.tools]).map((node) => node.key));
  const cut = new Set(links.map((link) => link.key));
  editCanvas((agent) => {
    agent.edges = agent.edges.filter((each) => !cut.has(edgeKey(each)));
    for (const key of gone) bypass(agent, key);
    agent.steps = agent.steps.filter((step) => !gone.has(step.id));
    for (const { role, to } of links) if (role === "output") itemOf(agent, to.key).from = "";
    agent.outputs = agent.outputs.filter((_, index) => !gone.has(outputKey(index)));
    for (const output of agent.outputs) if (gone.has(output.from)) output.from = "";
  });
}

export function addInput(agent, type) {
  const name = unusedName({ file: "input_file", files: "documents" }[type] ?? "input", namesIn(agent));
  agent.inputs.push({ name, type });
  return name;
}
