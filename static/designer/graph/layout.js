// Gives every node of a scene its x and y. Saved positions are kept; the rest are worked out.
import dagre from "../../vendor/dagre/dagre.esm.js";
import { HEAD, INPUTS, TOOL_GAP } from "./scene.js";

export const GAP = 64;
const LABEL_GAP = 176;
const ROW_GAP = 40;
export const snap = (value) => Math.round(value / 8) * 8;
export const gapAfter = (node) => (node.exits.length ? LABEL_GAP : GAP);

/** A step's height with the tool nodes that hang under it. */
const fullHeight = (node) => (node.tools ?? []).reduce((sum, tool) => sum + TOOL_GAP + tool.height, node.height);
/** The nodes that have a position of their own. */
export const standing = (scene) => [...scene.nodes.values()].filter((node) => !node.owner && node.key !== INPUTS);
const ownerOf = (node) => node.owner ?? node;

export function arrange(scene, { afresh = false } = {}) {
  const nodes = standing(scene);
  const placed = afresh ? [] : nodes.filter((node) => node.position);
  if (placed.length) {
    for (const node of placed) Object.assign(node, { x: node.position.x, y: node.position.y });
    for (const node of nodes.filter((each) => !each.position)) {
      const before = node.into.find((link) => placed.includes(ownerOf(link.from)));
      const wanted = before ? spotAfter(ownerOf(before.from), before.exit) : { x: placed[0].x, y: placed[0].y };
      placed.push(Object.assign(node, freeSpot(placed, node, wanted)));
    }
  } else if (nodes.length) layered(nodes);
  placeFollowers(scene);
}

function layered(nodes) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    ranksep: GAP,
    nodesep: ROW_GAP,
    ranker: "tight-tree",
  });
  // Dagre keeps nodes in a plain object, where ids like "2" or "constructor" would lose their order or their place.
  const names = new Map(nodes.map((node, index) => [node, `n${index}`]));
  for (const node of nodes) graph.setNode(names.get(node), { width: node.width, height: fullHeight(node) });
  for (const node of nodes) {
    for (const { to } of node.out) {
      if (names.has(to) && to !== node)
        graph.setEdge(names.get(node), names.get(to), { width: gapAfter(node) - GAP, height: 1, labelpos: "c" });
    }
  }
  // Without the heuristic, a branch's paths stay in the order of its rules.
  dagre.layout(graph, { disableOptimalOrderHeuristic: true });
  for (const node of nodes) {
    const box = graph.node(names.get(node));
    Object.assign(node, { x: snap(box.x - box.width / 2), y: snap(box.y - box.height / 2) });
  }
  // Dagre lines up the middles of boxes, but edges meet a node at its head.
  for (const node of nodes) {
    const from = node.into.length === 1 && node.into[0].from;
    const alone =
      from?.step && !from.owner && from.out.filter((link) => link.role !== "tool").length === 1 && !from.exits.length;
    if (alone && !nodes.some((other) => other !== node && overlaps(other, node, { x: node.x, y: from.y })))
      node.y = from.y;
  }
}

/** Tool nodes hang under their step, and the inputs stand before the first steps. */
export function placeFollowers(scene) {
  for (const node of scene.nodes.values()) {
    node.tools.reduce((above, tool) => Object.assign(tool, { x: node.x, y: above.y + above.height + TOOL_GAP }), node);
  }
  const start = scene.nodes.get(INPUTS);
  if (!start) return;
  const first = start.out.length ? start.out.map((link) => link.to) : standing(scene);
  start.x = first.length ? Math.min(...first.map((node) => node.x)) - start.width - GAP : 0;
  start.y = first.length ? Math.min(...first.map((node) => node.y)) + HEAD / 2 - 27 : 0;
}

export function spotAfter(node, exit = -1) {
  const offset = exit < 0 ? 0 : (exit - (node.exits.length - 1) / 2) * (HEAD + ROW_GAP) + node.height / 2;
  return { x: snap(node.x + node.width + gapAfter(node)), y: snap(node.y + offset) };
}

function overlaps(other, node, { x, y }) {
  const margin = 16;
  return (
    x < other.x + other.width + margin &&
    other.x < x + node.width + margin &&
    y < other.y + fullHeight(other) + margin &&
    other.y < y + fullHeight(node) + margin
  );
}

/** The first place at or below `wanted` where `node` covers none of `others`. */
export function freeSpot(others, node, wanted) {
  const spot = { x: snap(wanted.x), y: snap(wanted.y) };
  while (true) {
    const hit = others.find((other) => overlaps(other, node, spot));
    if (!hit) return spot;
    spot.y = snap(hit.y + fullHeight(hit) + ROW_GAP);
  }
}

export function boundsOf(nodes) {
  const all = [...nodes];
  if (!all.length) return { x: 0, y: 0, width: 1, height: 1 };
  const [x, y] = [Math.min(...all.map((node) => node.x)), Math.min(...all.map((node) => node.y))];
  return {
    x,
    y,
    width: Math.max(...all.map((node) => node.x + node.width)) - x,
    height: Math.max(...all.map((node) => node.y + node.height)) - y,
  };
}
