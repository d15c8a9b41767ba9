// The checker's problems and cautions: counted on the nodes, listed beside Run, and written under their fields.
import { counted } from "../../js/formats.js";
import { icon } from "../../js/icons.js";
import { toast } from "../../js/toasts.js";
import { button, element } from "../dom.js";
import { INPUTS, outputKey } from "../graph/scene.js";
import { objects } from "../graph/words.js";
import { addOutput } from "./edits.js";
import { AGENT, selection } from "./selection.js";
import { graph } from "./server.js";
import { store } from "./store.js";

/** The node that a problem is about, and its place among that node's settings. */
function locate({ place, message, kind }) {
  const [list, which, ...rest] = place;
  const key = { steps: which, outputs: outputKey(which), edges: objects(store.get().edges)[which]?.from }[list];
  if (graph.scene.nodes.has(key)) return { key, kind, message, place: list === "edges" ? [] : rest };
  return { key: list === "inputs" ? INPUTS : AGENT, kind, message, place };
}

const ICONS = { problem: "circle-alert", caution: "triangle-alert" };
const ofKind = (kind) => store.autosave.state[`${kind}s`].map((each) => locate({ ...each, kind }));
const problems = () => [...ofKind("problem"), ...ofKind("caution")];

/** The element in the panel that is nearest to a place. */
export function elementAt(root, place) {
  const byPlace = new Map(
    [...root.querySelectorAll("[data-place]")].map((each) => [JSON.stringify(JSON.parse(each.dataset.place)), each]),
  );
  for (let length = place.length; length >= 0; length--) {
    const found = byPlace.get(JSON.stringify(place.slice(0, length)));
    if (found) return found;
  }
}

export function showProblemsIn(root, subject) {
  for (const old of root.querySelectorAll(".problem")) old.remove();
  for (const field of root.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
  for (const { key, kind, place, message } of problems().reverse()) {
    const holder = key === subject && elementAt(root, place);
    if (!holder) continue;
    const note = element("p", `problem field-error small is-${kind}`, icon(ICONS[kind]), message);
    (holder.querySelector(":scope > .setting-notes") ?? holder).prepend(note);
    if (kind === "caution") continue;
    holder.querySelector(":scope > [data-reads]:is(input, select, textarea)")?.setAttribute("aria-invalid", "true");
  }
}

function goTo({ key, place }) {
  if (key === AGENT && place[0] === "outputs") addOutput();
  else if (key === AGENT && place[0] === "steps") document.querySelector('[data-command="add-step"]').click();
  else if (key === AGENT && place[0] === "edges") {
    // An edge from a step that doesn't exist has nowhere to be shown.
    store.edit((agent) => agent.edges.splice(place[1], 1));
    toast("Removed that connection.");
  } else selection.open(key, place);
}

let shown;
function showProblems() {
  const found = problems();
  const wanted = JSON.stringify([found, graph.scene.nodes.size > 0]);
  if (wanted === shown) return;
  shown = wanted;
  const counts = new Map();
  for (const { key, kind } of found) {
    counts.set(key, { ...counts.get(key), [kind]: (counts.get(key)?.[kind] ?? 0) + 1 });
  }
  graph.showProblems(counts);
  const opener = document.getElementById("problems-button");
  // An empty canvas says what to do by itself.
  opener.hidden = !found.length || !graph.scene.nodes.size;
  const kinds = Map.groupBy(found, ({ kind }) => kind);
  const worst = kinds.has("problem") ? "problem" : "caution";
  const words = [...kinds].map(([kind, all]) => counted(all.length, kind)).join(", ");
  opener.replaceChildren(icon(ICONS[worst]), element("span", "", words));
  opener.classList.toggle("is-caution", worst === "caution");
  document.getElementById("problems").replaceChildren(
    ...found.map((problem) => {
      const about = element("span", "help", graph.scene.nodes.get(problem.key)?.title ?? "The agent");
      const content = [icon(ICONS[problem.kind]), element("span", "grow", about, " ", problem.message)];
      return button(`is-${problem.kind}`, { onclick: () => setTimeout(() => goTo(problem)) }, ...content);
    }),
  );
}

store.addEventListener("status", showProblems);
showProblems();
