// What the pointer does on the canvas: select, move, connect, and act on an edge.
import { icon } from "../../js/icons.js";
import { button, element, trackPointer, under } from "../dom.js";
import { snap } from "../graph/layout.js";
import { curve, exitPoint, svgElement } from "../graph/links.js";
import { HEAD, INPUTS } from "../graph/scene.js";
import { attach, connect, editCanvas, refusal, remove } from "./edits.js";
import { below, dropOn, markTarget, pickStep } from "./palette.js";
import { selection } from "./selection.js";
import { graph } from "./server.js";
import { store } from "./store.js";

const { viewport } = graph;
const { frame, world } = viewport;
const adds = (event) => event.shiftKey || event.ctrlKey || event.metaKey;
const linkAt = (target) => graph.scene.links.get(target.closest(".link:not(.link-tool)")?.dataset.key);
let spaceHeld = false;

for (const type of ["keydown", "keyup"])
  frame.addEventListener(type, (event) => {
    if (event.key === " ") spaceHeld = type === "keydown";
  });
frame.addEventListener("focusout", () => (spaceHeld = false));

frame.addEventListener("pointerdown", (press) => {
  if (graph.isOutline || graph.proposed || press.button > 1 || press.target.closest(".link-tools, .node-add-tool"))
    return;
  const node = graph.nodeAt(press.target);
  const port = press.target.closest(".node-port");
  if (spaceHeld || press.button === 1 || node?.key === INPUTS) viewport.pan(press);
  else if (port) dragEdge(press, node, port.dataset.path);
  else if (node) dragNodes(press, node);
  else if (adds(press)) dragBox(press);
  else viewport.pan(press);
});

frame.addEventListener("click", (event) => {
  if (graph.proposed) return;
  const { target } = event;
  const [node, link, port] = [graph.nodeAt(target), linkAt(target), target.closest(".node-port")];
  if (port) pickStep({ after: node, path: port.dataset.path }, below(port));
  else if (target.closest(".node-add-tool")) pickStep({ owner: node.owner ?? node }, below(target));
  else if (link) adds(event) ? selection.toggle(link.key) : selection.set([link.key]);
  else if (!node && !target.closest(".link-tools")) selection.set([]);
});

frame.addEventListener("dblclick", (event) => {
  if (event.target === frame && !graph.isOutline && !graph.proposed) pickStep({ at: viewport.pointOf(event) }, event);
});

graph.root.addEventListener("graph:select", ({ detail: { key, event } }) => {
  if (graph.proposed) return;
  if (event.type === "keydown") selection.set(event.shiftKey ? [...new Set([...selection.keys, key])] : [key]);
  else if (adds(event)) selection.toggle(key);
  // A click with no pointer behind it is the Enter key, which goes on into the panel.
  else selection.open(key, event.detail === 0 && !event.pointerType ? [] : undefined);
});

/** The nodes that move when the selection does. A tool node moves with its step. */
const movable = (nodes) => [...new Set(nodes.map((node) => node.owner ?? node))];

export function nudge(dx, dy) {
  for (const node of movable(selection.nodes)) Object.assign(node, { x: node.x + dx, y: node.y + dy, moved: true });
  if (selection.nodes.length) editCanvas(undefined, { group: "nudge", movesOnly: true });
}

function dragNodes(press, grabbed) {
  const starts = movable(selection.keys.includes(grabbed.key) ? selection.nodes : [grabbed]).map(({ key, x, y }) => ({
    key,
    x,
    y,
  }));
  const view = graph.nodeViews.get(grabbed.key);
  const canAttach = starts.length === 1 && grabbed.isTool && !grabbed.owner;
  let owner;
  trackPointer(press, {
    move(event, dx, dy) {
      view.classList.add("dragged");
      viewport.untouched = false;
      for (const { key, x, y } of starts) {
        Object.assign(graph.scene.nodes.get(key) ?? {}, {
          x: snap(x + dx / viewport.scale),
          y: snap(y + dy / viewport.scale),
          moved: true,
        });
      }
      if (canAttach) {
        owner = dropOn(under(event), grabbed)?.owner;
        markTarget(graph.nodeViews.get(owner?.key));
      }
      graph.place();
      showLinkTools(null);
    },
    end(_, moved) {
      view.classList.remove("dragged");
      markTarget(null);
      if (owner) attach(grabbed.key, owner.key);
      else if (moved) editCanvas(undefined, { movesOnly: true });
    },
  });
}

function dragEdge(press, from, path) {
  const line = svgElement("path", "link-draft");
  const start = exitPoint(
    from,
    from.exits.findIndex((exit) => exit.name === path),
  );
  trackPointer(press, {
    move(event) {
      if (!line.isConnected) world.querySelector(".graph-lines").append(line);
      line.setAttribute("d", curve(start, viewport.pointOf(event)));
      const to = graph.nodeAt(under(event));
      const refused = Boolean(to && to !== from && refusal(from, to, path));
      line.classList.toggle("refused", refused);
      markTarget(to && to !== from && !refused ? graph.nodeViews.get(to.key) : null);
    },
    end(event, moved) {
      line.remove();
      markTarget(null);
      if (!moved || !frame.contains(under(event))) return;
      const [to, { x, y }] = [graph.nodeAt(under(event)), viewport.pointOf(event)];
      if (!to) setTimeout(() => pickStep({ after: from, path, at: { x, y: y - HEAD / 2 } }, event));
      else if (to !== from) connect(from, to, path);
    },
  });
}

function dragBox(press) {
  const box = element("div", "selection-box");
  const [start, before] = [viewport.pointOf(press), selection.keys];
  let keys = before;
  trackPointer(press, {
    move(event) {
      const end = viewport.pointOf(event);
      const [x, y, width, height] = [
        Math.min(start.x, end.x),
        Math.min(start.y, end.y),
        Math.abs(start.x - end.x),
        Math.abs(start.y - end.y),
      ];
      Object.assign(world.appendChild(box).style, {
        translate: `${x}px ${y}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
      const inside = [...graph.scene.nodes.values()].filter(
        (node) => node.x < x + width && x < node.x + node.width && node.y < y + height && y < node.y + node.height,
      );
      keys = [...new Set([...before, ...inside.map((node) => node.key)])];
      graph.select(...keys);
    },
    end(_, moved) {
      box.remove();
      if (moved) selection.set(keys);
    },
  });
}

let toolsLink = null;
const insertButton = button(
  "",
  {
    ariaLabel: "Insert a step here",
    title: "Insert a step here",
    onclick: () => pickStep({ link: toolsLink }, below(insertButton)),
  },
  icon("plus"),
);
const removeButton = button(
  "",
  { ariaLabel: "Remove this connection", title: "Remove this connection", onclick: () => remove([], [toolsLink]) },
  icon("x"),
);
const linkTools = world.appendChild(
  Object.assign(element("div", "link-tools", insertButton, removeButton), { hidden: true }),
);

function showLinkTools(link = selection.keys.length === 1 && selection.links[0]) {
  toolsLink = link;
  linkTools.hidden = !link || Boolean(graph.proposed);
  if (!link) return;
  const { x, y } = graph.linkViews.get(link.key).middle;
  linkTools.style.translate = `${x}px ${y}px`;
  removeButton.hidden = link.role === "start";
}

frame.addEventListener(
  "pointerover",
  ({ target, buttons }) => buttons || linkTools.contains(target) || showLinkTools(linkAt(target)),
);
for (const source of [selection, store]) source.addEventListener("change", () => showLinkTools());
