// The run on the canvas of its revision, in step with the trace below it.
// The graph's code loads with the page: a browser never retries a lazy import that failed during a server restart.
import { graphOf } from "../../designer/graph/graph.js";

function withGraph(use) {
  const root = document.getElementById("graph");
  if (root) use(graphOf(root));
}

document.addEventListener("trace-events", ({ detail }) =>
  withGraph((graph) => {
    for (const event of detail) graph.applyEvent(event);
  }),
);
document.addEventListener(
  "trace-select",
  ({ detail }) => detail.step && withGraph((graph) => graph.select(detail.step)),
);
document.addEventListener(
  "graph:select",
  ({ detail }) => detail.step && document.querySelector("run-trace").selectStep(detail.step),
);
