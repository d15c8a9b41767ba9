// Copy, cut, paste and duplicate. Steps travel as JSON text, so they can be pasted into another agent.
import { counted } from "../../js/formats.js";
import { toast } from "../../js/toasts.js";
import { boundsOf, freeSpot } from "../graph/layout.js";
import { HEAD, outputKey, WIDTH } from "../graph/scene.js";
import { objects, text } from "../graph/words.js";
import { editCanvas, namesIn, remove, unusedName } from "./edits.js";
import { selection } from "./selection.js";
import { graph, request } from "./server.js";
import { store } from "./store.js";

function selectedPart() {
  const nodes = [...new Set(selection.nodes.flatMap((node) => [node, ...node.tools]))];
  const keys = new Set(nodes.map((node) => node.key));
  const itemsOf = (kind) =>
    nodes.filter((node) => node[kind]).map((node) => ({ ...node[kind], position: { x: node.x, y: node.y } }));
  return {
    steps: itemsOf("step"),
    outputs: itemsOf("output"),
    edges: objects(store.get().edges).filter((edge) => keys.has(edge.from) && keys.has(edge.to)),
  };
}

// In turn, since the names that are free depend on the paste before.
const paste = (copied) => store.inTurn(() => addPart(copied));

async function addPart(copied) {
  const taken = namesIn(store.get());
  const names = {};
  let part = {
    steps: objects(copied.steps).filter((step) => text(step.id)),
    edges: objects(copied.edges),
    outputs: objects(copied.outputs),
  };
  const clashing = part.steps.filter((step) => taken.has(step.id));
  for (const step of part.steps) taken.add(step.id);
  for (const { id } of clashing) {
    names[id] = unusedName(id, taken);
    taken.add(names[id]);
  }
  try {
    if (clashing.length) part = await request("rename", { document: part, names });
  } catch (error) {
    return toast(error.message, { level: "error" });
  }
  moveClear([...part.steps, ...part.outputs].filter((item) => Number.isFinite(item.position?.x + item.position?.y)));
  const keys = editCanvas((agent) => {
    for (const step of part.steps) {
      if (text(step.name)) step.name = unusedName(step.name, new Set(agent.steps.map((other) => other.name)), " ");
      if (![...agent.steps, ...part.steps].some((other) => other.id === step.tool_of)) delete step.tool_of;
      agent.steps.push(step);
    }
    agent.edges.push(...part.edges);
    const added = part.outputs.map((output) =>
      agent.outputs.push({
        ...output,
        name: unusedName(text(output.name), new Set(agent.outputs.map((other) => other.name)), " "),
      }),
    );
    return [...part.steps.map((step) => step.id), ...added.map((length) => outputKey(length - 1))];
  });
  selection.set(keys);
  graph.focus(keys[0]);
  graph.announce(`Pasted ${counted(keys.length, "step")}`);
}

/** Moves the items together, down to where they cover nothing. */
function moveClear(items) {
  const box = boundsOf(items.map(({ position }) => ({ ...position, width: WIDTH, height: 2 * HEAD })));
  const spot = freeSpot([...graph.scene.nodes.values()], box, box);
  for (const item of items)
    item.position = { x: item.position.x + spot.x - box.x, y: item.position.y + spot.y - box.y };
}

export const duplicate = () => selection.nodes.length && paste(selectedPart());

const hasFocus = () => graph.viewport.frame.contains(document.activeElement) && !graph.proposed;

for (const type of ["copy", "cut"]) {
  document.addEventListener(type, (event) => {
    if (!hasFocus() || !selection.nodes.length) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", JSON.stringify(selectedPart()));
    graph.announce(`Copied ${counted(selection.nodes.length, "step")}`);
    if (type === "cut") remove(selection.nodes, []);
  });
}

document.addEventListener("paste", (event) => {
  if (!hasFocus()) return;
  event.preventDefault();
  let copied;
  try {
    copied = JSON.parse(event.clipboardData.getData("text/plain"));
  } catch {
    // Not JSON, so not steps.
  }
  if (objects(copied?.steps).length || objects(copied?.outputs).length) paste(copied);
  else toast("There are no steps on the clipboard. Select some and copy them first.");
});
