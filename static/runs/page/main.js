// The run page: it follows the run, and fetches again whichever parts an event has made stale.

import { byId, element } from "../../js/elements.js";
import { icon } from "../../js/icons.js";
import { toast } from "../../js/toasts.js";
import { followRun } from "../follow.js";
import { showActivity } from "./activity.js";
import { amend } from "./address.js";
import "./canvas.js";
import { dressGrid, setUpGrid } from "./grid.js";
import { refresher } from "./parts.js";
import "../review/element.js";
import "../trace/element.js";

const live = JSON.parse(byId("live").textContent);
const partUrl = (name) => `${location.pathname}/parts/${name}`;

// Without a view in the address the server picks one, and must not pick another when the run fails.
const firstTab = byId("panel").dataset.tab;
const inspectorUrl = () => `${partUrl("inspector")}${location.search || `?tab=${firstTab}`}`;
const chartsUrl = () => byId("panel").dataset.chartsUrl && `${byId("panel").dataset.chartsUrl}${location.search}`;

const summary = refresher(() => partUrl("summary"), 400, announceStatus);
const results = refresher(() => partUrl("results"), 400);
const charts = refresher(chartsUrl, 1000);
const inspector = refresher(inspectorUrl, 400, () => [dressGrid(), charts.soon()]);

function refreshAll() {
  for (const part of [summary, results, inspector]) part.now();
}

function announceStatus() {
  const words = `The run's status: ${byId("heading").querySelector(".status").textContent}`;
  if (byId("announcement").textContent !== words) byId("announcement").textContent = words;
}

function showConnection(state) {
  const words = { reconnecting: "Reconnecting…", deleted: "This run has been deleted." }[state];
  byId("connection").replaceChildren(
    words ? element("p", { className: "notice tone-waiting" }, icon("wifi-off"), words) : "",
  );
  if (state === "live" && dropped) refreshAll();
  dropped = state !== "live";
}

let dropped = false;
const takeActivity = showActivity(byId("activity"));
live.events.forEach(takeActivity);
followRun(live.run, {
  after: live.after,
  onState: showConnection,
  onEvent(event) {
    const { type } = event;
    takeActivity(event);
    if (type.startsWith("run.")) refreshAll();
    if (type === "notice" || type === "replies.awaited") summary.soon();
    if (type === "batch.started" || (byId("panel").dataset.batch && /^progress|finished$/.test(type))) inspector.soon();
    if (type.startsWith("question.") || type === "run.finished") htmx.trigger("#questions", "questions-changed");
  },
});
setInterval(() => byId("heading").dataset.active && !dropped && summary.soon(), 1000);
for (const type of ["run-changed", "question-answered"]) document.addEventListener(type, refreshAll);
document.addEventListener("rows-changed", () => [summary.now(), results.now()]);

async function showView(scrollTo) {
  if (!(await inspector.now()))
    return toast("That could not be loaded. Check that Branchline is running, then try again.", { level: "error" });
  byId("row-scroll")?.scrollTo({ top: 0 });
  charts.now();
  if (scrollTo) byId(scrollTo).scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-show]");
  if (link?.pathname !== location.pathname || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  link.closest("dialog")?.close();
  showView(link.dataset.show);
});
addEventListener("popstate", () => showView());
document.addEventListener("trace-select", ({ detail }) => amend({ tab: byId("panel").dataset.tab, span: detail.id }));

setUpGrid(inspector);
charts.now();
if (new URLSearchParams(location.search).has("span")) byId("inspector").scrollIntoView();
