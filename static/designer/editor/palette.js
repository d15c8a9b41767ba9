// The searchable list of steps and tools: at the side, and in a small popover wherever a step can be added.
import { icon } from "../../js/icons.js";
import { button, element, trackPointer, under } from "../dom.js";
import { HEAD, WIDTH } from "../graph/scene.js";
import { addStep } from "./edits.js";
import { selection } from "./selection.js";
import { graph } from "./server.js";

const OUTPUT = {
  key: "output",
  title: "Output",
  purpose: "Name a result that each run must deliver.",
  icon: "flag",
  group: "output",
  section: "Steps",
};
const kinds = [...Object.entries(graph.kinds).map(([key, kind]) => ({ key, ...kind })), OUTPUT];
const sections = kinds.map((kind) => kind.section);
kinds.sort((a, b) => sections.indexOf(a.section) - sections.indexOf(b.section));
const picker = document.getElementById("step-picker");
const palette = document.getElementById("palette");

function searchList(root, items, choose) {
  const [search, list] = [root.querySelector("input"), root.querySelector(".palette-list")];
  const row = (item) => {
    const words = element(
      "span",
      "grow",
      element("strong", "", item.title),
      " ",
      element("span", "help", item.purpose),
    );
    const made = button(
      "palette-item",
      { onclick: () => choose(item.key) },
      element("span", "node-tile", icon(item.icon)),
      words,
    );
    Object.assign(made.dataset, { group: item.group, key: item.key });
    return made;
  };
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (said) => words.every((word) => said.toLowerCase().includes(word));
    const found = items
      .filter((item) => matches(`${item.title} ${item.purpose} ${item.key}`))
      .sort((a, b) => matches(b.title) - matches(a.title));
    list.replaceChildren(
      ...found.flatMap((item, index) =>
        item.section && item.section !== found[index - 1]?.section
          ? [element("h2", "", item.section), row(item)]
          : [row(item)],
      ),
    );
    if (!found.length) list.append(element("p", "help", "Nothing matches. Try another word."));
  };
  search.value = "";
  search.oninput = show;
  root.onkeydown = (event) => {
    const stops = [search, ...list.querySelectorAll("button")];
    const way = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (way) stops.at((stops.indexOf(event.target) + way) % stops.length).focus();
    else if (event.key === "Enter" && event.target === search) stops[1]?.click();
    else return;
    event.preventDefault();
  };
  show();
}

function openPicker(label, items, near, choose) {
  const search = picker.querySelector("input");
  picker.ariaLabel = search.placeholder = search.ariaLabel = label;
  searchList(picker, items, (key) => {
    picker.hidePopover();
    choose(key);
  });
  picker.showPopover();
  const frame = graph.root.getBoundingClientRect();
  const { x, y } = near ?? { x: frame.x + (frame.width - picker.offsetWidth) / 2, y: frame.y + 64 };
  picker.style.left = `${Math.max(8, Math.min(x, innerWidth - picker.offsetWidth - 8))}px`;
  picker.style.top = `${Math.max(8, Math.min(y, innerHeight - picker.offsetHeight - 8))}px`;
  search.focus();
}

export function below(anchor) {
  const box = anchor.getBoundingClientRect();
  return { x: box.left, y: box.bottom + 6 };
}

/** Asks which step to add. `where` is as for `addStep`. */
export function pickStep(where, near) {
  const fitting = kinds.filter((kind) =>
    where.owner ? kind.isTool : kind.key !== "output" || !(where.link || where.after?.exits.length),
  );
  openPicker(where.owner ? "Add a tool" : "Add a step", fitting, near, (key) => addStep(key, where));
}

export function findStep() {
  const items = [...graph.scene.nodes.values()].map((node) => ({
    ...node,
    purpose: [node.kind, node.summary].filter(Boolean).join(" · "),
  }));
  openPicker("Find a step", items, null, (key) => {
    selection.open(key);
    graph.focus(key);
  });
}

/** Where a step goes when no place is named: on the selected edge, or after the selected step. */
export function besideSelection() {
  const [node] = selection.nodes;
  if (selection.keys.length !== 1) return {};
  if (selection.links.length) return { link: selection.links[0] };
  if (!node?.step) return {};
  const open = node.exits.find((_, exit) => !node.out.some((link) => link.exit === exit)) ?? node.exits[0];
  return { after: node.owner ?? node, path: open?.name };
}

/** What dropping a step of this kind on this element would do. */
export function dropOn(target, kind) {
  const node = graph.nodeAt(target);
  const link = graph.scene.links.get(target?.closest(".link")?.dataset.key);
  if (kind.isTool && (node?.owner ?? node)?.callsTools) return { owner: node.owner ?? node };
  if (node?.step && !node.owner) return { after: node, path: node.exits[0]?.name };
  return link && link.role !== "tool" && kind.key !== "output" ? { link } : null;
}

export function markTarget(view) {
  for (const marked of graph.root.querySelectorAll(".drop-target"))
    if (marked !== view) marked.classList.remove("drop-target");
  view?.classList.add("drop-target");
}

searchList(palette, kinds, (key) => graph.proposed || addStep(key, besideSelection()));

palette.addEventListener("pointerdown", (press) => {
  const item = press.target.closest(".palette-item");
  if (!item || press.button || press.pointerType === "touch" || graph.proposed) return;
  const kind = kinds.find(({ key }) => key === item.dataset.key);
  const ghost = Object.assign(item.cloneNode(true), { className: "palette-item palette-ghost", inert: true });
  trackPointer(press, {
    move(event) {
      if (!ghost.isConnected) document.body.append(ghost);
      ghost.style.translate = `${event.clientX - 24}px ${event.clientY - 24}px`;
      markTarget(dropOn(under(event), kind) && under(event).closest(".node, .link"));
    },
    end(event, moved) {
      ghost.remove();
      markTarget(null);
      const target = moved ? under(event) : null;
      if (!target?.closest(".graph-frame, .editor-empty")) return;
      const { x, y } = graph.viewport.pointOf(event);
      addStep(kind.key, dropOn(target, kind) ?? (graph.isOutline ? {} : { at: { x: x - WIDTH / 2, y: y - HEAD / 2 } }));
    },
  });
});
