// An agent document as the nodes and links to draw. A draft may be unfinished in any way, so nothing here trusts its shape.
import { calleeOf, capitalised, conditionOf, objects, summaryOf, text, titleOf } from "./words.js";

export const WIDTH = 240;
export const HEAD = 76;
export const EXIT = 28;
export const TOOL_GAP = 20;

// A step's key is its id. No id holds a colon, so these never clash with one.
export const INPUTS = ":inputs";
export const outputKey = (index) => `:output:${index}`;
export const edgeKey = (edge) => JSON.stringify([edge.from, edge.to, edge.path ?? null]);

const UNKNOWN = {
  title: "Unknown step",
  purpose: "This version has no such step.",
  icon: "circle-alert",
  group: "unknown",
  summary: [],
};
const positionOf = ({ position }) => (Number.isFinite(position?.x) && Number.isFinite(position?.y) ? position : null);

function stepNode(step, kinds, callees) {
  const kind = Object.hasOwn(kinds, step.type) ? kinds[step.type] : UNKNOWN;
  const exits = objects(step.paths).map((path) => ({ name: text(path.name), condition: conditionOf(path, kind) }));
  return {
    key: step.id,
    step,
    group: kind.group,
    isTool: kind.isTool,
    callsTools: kind.callsTools,
    icon: kind.icon,
    kind: kind.title,
    title: titleOf(step),
    summary: calleeOf(step, kind, callees) || summaryOf(step, kind),
    exits,
    height: HEAD + exits.length * EXIT + (exits.length ? 4 : 0),
    position: positionOf(step),
  };
}

function outputNode(output, index) {
  return {
    key: outputKey(index),
    output,
    index,
    group: "output",
    icon: { file: "file", table: "table-2" }[output.format] ?? "type",
    kind: `${capitalised(text(output.format) || "text")} output`,
    title: text(output.name) || "Unnamed output",
    summary: text(output.description),
    height: HEAD,
    position: positionOf(output),
  };
}

function inputsNode(inputs) {
  const rows = inputs.slice(0, 4).map((input) => [text(input.name), text(input.type) || "text"]);
  if (inputs.length > 4) rows[3] = [`and ${inputs.length - 3} more`, ""];
  return {
    key: INPUTS,
    group: "inputs",
    icon: "play",
    kind: "Start",
    title: inputs.length ? "Inputs" : "No inputs",
    rows,
    width: 176,
    height: 54 + rows.length * 22,
  };
}

export function buildScene(agent, kinds, callees) {
  const nodes = new Map();
  const links = new Map();
  const add = (node) =>
    nodes.has(node.key) || nodes.set(node.key, { width: WIDTH, exits: [], tools: [], into: [], out: [], ...node });
  const link = (role, from, to, more) => {
    const made = { key: JSON.stringify([role, from.key, to.key]), role, from, to, exit: -1, ...more };
    if (links.has(made.key)) return;
    links.set(made.key, made);
    from.out.push(made);
    to.into.push(made);
  };

  const steps = objects(agent.steps).filter((step) => text(step.id) && !step.id.startsWith(":"));
  if (steps.length || objects(agent.inputs).length) add(inputsNode(objects(agent.inputs)));
  for (const step of steps) add(stepNode(step, kinds, callees));
  for (const [index, output] of objects(agent.outputs).entries()) add(outputNode(output, index));

  for (const edge of objects(agent.edges)) {
    const [from, to] = [nodes.get(edge.from), nodes.get(edge.to)];
    if (!from?.step || !to?.step) continue;
    const exit = from.exits.findIndex(({ name }) => name === edge.path);
    link("edge", from, to, { key: edgeKey(edge), edge, exit, label: from.exits[exit]?.condition });
  }
  for (const node of nodes.values()) {
    const [owner, source] = [nodes.get(node.step?.tool_of), nodes.get(node.output?.from)];
    if (owner?.step && !owner.step.tool_of) {
      link("tool", owner.tools.at(-1) ?? owner, node);
      owner.tools.push(Object.assign(node, { owner, kind: `Tool · ${node.kind}` }));
    } else if (node.step && !node.into.length) link("start", nodes.get(INPUTS), node);
    if (source?.step) link("output", source, node);
  }
  for (const node of nodes.values()) node.out.sort((a, b) => a.exit - b.exit);

  const ordered = inFlowOrder(nodes);
  ordered.forEach(notePaths);
  return { nodes: new Map(ordered.map((node) => [node.key, node])), links };
}

/** Each node after all that lead to it, following one path to its end before the next. */
function inFlowOrder(nodes) {
  const done = new Set();
  const rank = (link) => ["tool", "output"].indexOf(link.role) >>> 0;
  const visit = (node) => {
    if (done.has(node) || node.into.some((link) => !done.has(link.from))) return;
    done.add(node);
    for (const link of node.out.toSorted((a, b) => rank(a) - rank(b))) visit(link.to);
  };
  nodes.forEach(visit);
  return [...new Set([...done, ...nodes.values()])];
}

/** For each branch that the node always lies behind, the exits that lead to it. One whose paths all meet again is left out. */
function notePaths(node) {
  const ways = node.into.map(
    ({ from, exit }) => new Map([...(from.paths ?? []), ...(exit < 0 ? [] : [[from, [from.exits[exit]]]])]),
  );
  const shared = [...(ways[0]?.keys() ?? [])].filter((branch) => ways.every((way) => way.has(branch)));
  const taken = shared.map((branch) => [
    branch,
    branch.exits.filter((exit) => ways.some((way) => way.get(branch).includes(exit))),
  ]);
  node.paths = taken.filter(([branch, exits]) => exits.length < branch.exits.length);
  if (!node.output) return;
  if (!node.into.length) node.summary = "Choose the step it comes from";
  else if (node.paths.length)
    node.summary = `On path ${node.paths.map(([, exits]) => exits.map((exit) => exit.name).join(" or ")).join(" › ")}`;
  else node.summary ||= `From ${node.into[0].from.title}`;
}

/** The nodes that `node` leads to, itself included. */
export function downstream(node) {
  const found = new Set([node]);
  for (const each of found) {
    for (const link of each.out) found.add(link.to);
  }
  return found;
}
