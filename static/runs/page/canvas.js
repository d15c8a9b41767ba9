// The run on the canvas of its revision, in step with the trace below it. The graph's code loads only if it is shown.
async function withGraph(use) {
  const root = document.getElementById("graph");
  if (root) use((await import("../../designer/graph/graph.js")).graphOf(root));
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
