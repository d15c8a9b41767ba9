// What the editor's buttons (`data-command`) and shortcuts do.
import { counted } from "../../js/formats.js";
import { toast } from "../../js/toasts.js";
import { INPUTS } from "../graph/scene.js";
import { duplicate } from "./clipboard.js";
import { addOutput, remove, tidy } from "./edits.js";
import { nudge } from "./gestures.js";
import { below, besideSelection, findStep, pickStep } from "./palette.js";
import { publish, run } from "./saving.js";
import { AGENT, selection } from "./selection.js";
import { editor, graph } from "./server.js";
import { store } from "./store.js";
import { offerUndo } from "./undoing.js";

function removeSelected() {
  const { nodes, links } = selection;
  if (!nodes.length && !links.some((link) => link.role !== "start")) return;
  selection.set([]);
  remove(nodes, links);
  graph.viewport.frame.focus();
  const what =
    nodes.length === 1
      ? `“${nodes[0].title}”`
      : nodes.length
        ? counted(nodes.length, "step")
        : counted(links.length, "connection");
  offerUndo(`Deleted ${what}.`);
}

function closePanel() {
  selection.closePanel();
  graph.focus();
}

const COMMANDS = {
  undo: () => store.undo(),
  redo: () => store.redo(),
  tidy,
  duplicate,
  delete: removeSelected,
  find: findStep,
  save: publish,
  run,
  "add-step": (source) => pickStep(besideSelection(), source && below(source)),
  "add-output": () => addOutput({ after: besideSelection().after }),
  "data-manager": () => selection.open(INPUTS, []),
  "agent-settings": () => selection.open(AGENT, []),
  "close-panel": closePanel,
  "select-all": () => selection.set([...graph.scene.nodes.keys()]),
  deselect: () => (selection.subject ? closePanel() : selection.set([])),
  rename: () => selection.nodes.length === 1 && selection.open(selection.keys[0], ["name"]),
  shortcuts: () => document.getElementById("shortcuts").showModal(),
  debug: () => editor.dispatchEvent(new Event("editor:debug")),
  "move-left": () => nudge(-24, 0),
  "move-right": () => nudge(24, 0),
  "move-up": () => nudge(0, -24),
  "move-down": () => nudge(0, 24),
};
const ANYWHERE = { "Mod+s": "save", "Mod+enter": "debug", "Mod+k": "find" };
const UNLESS_TYPING = { "Mod+z": "undo", "Mod+Shift+z": "redo", "Mod+y": "redo" };
const ON_CANVAS = {
  "Mod+d": "duplicate",
  "Mod+a": "select-all",
  delete: "delete",
  backspace: "delete",
  n: "add-step",
  o: "add-output",
  i: "data-manager",
  f2: "rename",
  "Shift+l": "tidy",
  "Shift+?": "shortcuts",
  "?": "shortcuts",
  escape: "deselect",
  "Mod+arrowleft": "move-left",
  "Mod+arrowright": "move-right",
  "Mod+arrowup": "move-up",
  "Mod+arrowdown": "move-down",
};
// While a proposal is on show, the canvas is not the document, and must not be edited as if it were.
const BESIDE_A_PROPOSAL = ["shortcuts", "close-panel", "deselect"];

function perform(name, source) {
  if (graph.proposed && !BESIDE_A_PROPOSAL.includes(name)) toast("Apply or discard the proposed change first.");
  else COMMANDS[name](source);
}

document.addEventListener("click", ({ target }) => {
  const source = target.closest("[data-command]");
  if (source) perform(source.dataset.command, source);
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.defaultPrevented || event.altKey || !event.key || document.querySelector("dialog:modal, :popover-open"))
    return;
  const keys = `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key.toLowerCase()}`;
  const typing = target.matches("textarea, input:not([type=checkbox], [type=radio], [type=file])");
  const command =
    ANYWHERE[keys] || (!typing && UNLESS_TYPING[keys]) || (graph.viewport.frame.contains(target) && ON_CANVAS[keys]);
  if (!command) return;
  event.preventDefault();
  perform(command);
});

function showHistory() {
  document.querySelector('[data-command="undo"]').disabled = !store.canUndo;
  document.querySelector('[data-command="redo"]').disabled = !store.canRedo;
}
for (const type of ["change", "status"]) store.addEventListener(type, showHistory);
showHistory();

if (/Mac|iPhone|iPad/.test(navigator.platform))
  for (const key of document.querySelectorAll("#shortcuts kbd")) key.textContent = key.textContent.replace("Ctrl", "⌘");
