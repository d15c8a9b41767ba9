import { graphOf } from "./graph/graph.js";

graphOf(document.getElementById("graph")).showProposal(JSON.parse(document.getElementById("shown").textContent));
document.getElementById("compare").addEventListener("change", ({ currentTarget }) => currentTarget.requestSubmit());
