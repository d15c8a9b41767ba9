// Debug in the editor: starts runs of the draft, draws the last one on the canvas, and fills the panel's "Last run" tab.
import { makeResizable, makeTabs } from "../../designer/dom.js";
import { coversCanvas, panel } from "../../designer/editor/panel.js";
import { saveOrSayWhy } from "../../designer/editor/saving.js";
import { selection } from "../../designer/editor/selection.js";
import { editor, graph } from "../../designer/editor/server.js";
import { store } from "../../designer/editor/store.js";
import { byId, element } from "../../js/elements.js";
import { icon } from "../../js/icons.js";

const [dock, opener] = [byId("debug"), byId("debug-button")];
const NEWS = /^(run|step|tool|question)\./;
let built;
let showTab;
/** What the dock shows, from the data attributes of its state. */
let shown = {};
let formIsFor;

const load = (url, target, options) =>
  htmx.ajax("GET", url, { source: target, target, swap: "innerHTML settle:0ms", ...options }).catch(() => {});
const show = (name) => showTab(`debug-tab-${name}`);

async function build() {
  await load(dock.dataset.url, dock);
  if (!byId("debug-state")) return false;
  // Only once the server has answered, since a browser never tries a failed import again.
  await Promise.all([import("../trace/element.js"), import("../citations.js"), import("../review/element.js")]);
  showTab = makeTabs(dock.querySelector("[role=tablist]"));
  makeResizable(dock.querySelector(".debug-handle"), dock, "height");
  return true;
}

async function open() {
  if (!(await saveOrSayWhy())) return;
  built ??= build();
  if (!(await built)) {
    built = null;
    return;
  }
  if (dock.hidden) {
    [dock.hidden, opener.ariaExpanded] = [false, true];
    graph.viewport.untouched = true;
    if (coversCanvas()) selection.closePanel();
  }
  await Promise.all([loadForm(), loadState()]);
}

function close() {
  [dock.hidden, opener.ariaExpanded, shown] = [true, false, {}];
  byId("debug-trace").replaceChildren();
  graph.clearRun();
  opener.focus();
}

/** The form follows the draft's inputs and problems, and keeps what was typed into it. */
async function loadForm() {
  const { inputs, steps } = store.get();
  const wanted = JSON.stringify([inputs, store.autosave.state.problems, steps?.length]);
  if (wanted === formIsFor) return;
  formIsFor = wanted;
  const query = new URLSearchParams(
    [...new FormData(byId("run-form") ?? undefined)].filter(
      ([name, value]) => typeof value === "string" && !name.startsWith("csrf"),
    ),
  );
  await load(`${byId("debug-inputs").dataset.url}&${query}`, byId("debug-inputs"));
}

async function loadState() {
  await load(byId("debug-state").dataset.url, byId("debug-state"));
}

dock.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "debug-state" || dock.hidden) return;
  const [before, now] = [shown, { ...target.firstElementChild.dataset }];
  shown = now;
  const isNew = now.run !== before.run;
  const present = { trace: now.run, results: now.run, question: now.questions, paths: Number(now.paths) };
  for (const [name, wanted] of Object.entries(present)) byId(`debug-tab-${name}`).hidden = !wanted;
  if (isNew) follow(now.run);
  else if (now.againUrl !== before.againUrl) dock.querySelector("run-trace")?.refresh();
  if (now.run && (isNew || now.status !== before.status)) load(now.resultsUrl, byId("debug-results"));
  if (now.questions && (isNew || now.questions !== before.questions)) {
    load(now.questionUrl, byId("debug-question"));
    show("question");
  } else if (dock.querySelector("[role=tab][aria-selected=true]").hidden) show(now.run ? "trace" : "inputs");
});

function follow(run) {
  graph.clearRun();
  byId("debug-trace").replaceChildren();
  if (!run) return;
  const trace = element("run-trace");
  trace.setAttribute("run", run);
  trace.actionFor = againButton;
  byId("debug-trace").append(trace);
}

function againButton({ step, kind }) {
  if (!["step", "tool"].includes(kind) || !shown.againUrl || !graph.scene.nodes.has(step)) return undefined;
  const url = shown.againUrl;
  const title = "Runs the draft. Earlier steps keep their results, unless you changed them.";
  const button = element(
    "button",
    { type: "button", className: "button small", title },
    icon("repeat"),
    "Run again from here",
  );
  button.onclick = async () => {
    button.disabled = true;
    if (await saveOrSayWhy())
      await htmx.ajax("POST", url, { source: byId("debug-trace"), swap: "none", values: { step } }).catch(() => {});
    button.disabled = false;
  };
  return button;
}

async function runDraft() {
  await open();
  if (dock.hidden) return;
  // After a rehearsal, going again must not start the whole job.
  const submit = (shown.rehearsal && byId("run-rehearse")) || byId("run-submit");
  if (submit) byId("run-form").requestSubmit(submit);
  else show("inputs");
}

function loadLastRun() {
  const tab = byId("panel-last-run");
  if (tab && !tab.hidden) load(`${dock.dataset.stepUrl}?${new URLSearchParams({ step: panel.subject })}`, tab);
}

let catchingUp;
dock.addEventListener("trace-events", ({ detail: events }) => {
  for (const event of events) graph.applyEvent(event);
  if (events.some(({ type, step }) => NEWS.test(type) && (step === panel.subject || !step))) loadLastRun();
  if (!events.some(({ type }) => /^(run|question|replies)\./.test(type))) return;
  clearTimeout(catchingUp);
  catchingUp = setTimeout(loadState, 50);
});

document.addEventListener("run-started", async () => {
  await open();
  show(shown.questions ? "question" : "trace");
});
document.addEventListener(
  "htmx:beforeSwap",
  ({ detail: { xhr, target } }) => xhr.status === 422 && target.id === "run-form" && show("inputs"),
);

// A run is made from the server's draft, so that has to be up to date first.
editor.addEventListener("htmx:confirm", async (event) => {
  if (!event.target.matches("#run-form, [data-needs-draft]") || !store.unsaved) return;
  event.preventDefault();
  if (await saveOrSayWhy()) event.detail.issueRequest(true);
});

editor.addEventListener("click", async ({ target }) => {
  const source = target.closest("[data-debug]");
  const actions = {
    open,
    close,
    run: runDraft,
    answer: () => open().then(() => show("question")),
    show: () => selection.open(source.dataset.step),
  };
  actions[source?.dataset.debug]?.();
});

// In the panel, an input leads to the step that gave it.
editor.addEventListener("click", (event) => {
  const step = event.target.closest("#panel-last-run a[data-from-step]")?.dataset.fromStep;
  if (!graph.scene.nodes.has(step) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  selection.open(step);
});

let stateIsFor;
store.addEventListener("status", () => {
  if (dock.hidden || store.autosave.status !== "saved" || stateIsFor === store.version) return;
  stateIsFor = store.version;
  loadForm();
  loadState();
});

opener.addEventListener("click", () => (dock.hidden ? open() : close()));
editor.addEventListener("editor:debug", runDraft);
editor.addEventListener("editor:panel", loadLastRun);
dock.addEventListener(
  "trace-select",
  ({ detail: { step } }) => graph.scene.nodes.has(step) && [selection.set([step]), graph.reveal(step)],
);
graph.root.addEventListener(
  "graph:select",
  ({ detail: { step } }) => step && dock.querySelector("run-trace")?.selectStep(step),
);
