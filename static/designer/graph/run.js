// A run's events, reduced to what the canvas shows of each step.
import { duration, number } from "../../js/formats.js";
import { statuses } from "../../js/icons.js";

export class RunMarks {
  steps = new Map();

  /** Returns words for a screen reader if a step's status changed. */
  apply({ type, step, at, data }) {
    if (type === "run.finished") {
      for (const mark of this.steps.values())
        if (["running", "waiting"].includes(mark.status)) Object.assign(mark, { status: "stopped", note: "" });
    }
    if (!step) return "";
    const mark = this.steps.get(step) ?? {};
    const before = mark.status;
    const what = /^(?:step|tool)\.(\w+)$/.exec(type)?.[1];
    // A step that waited or was stopped goes on in another pass.
    if (what === "started") mark.worked = 0;
    else if (what === "waiting" || what === "finished") mark.worked = (mark.worked ?? 0) + Date.parse(at) - mark.since;
    if (what === "started" || what === "resumed")
      Object.assign(mark, { status: "running", since: Date.parse(at), note: "" });
    else if (what === "skipped" || what === "waiting") Object.assign(mark, { status: what, note: "" });
    else if (what === "finished") {
      const note = data.reused ? "reused" : duration(mark.worked / 1000);
      Object.assign(mark, { status: data.status, note, result: data.result });
    } else if (type === "progress") mark.note = `${number(data.done)} of ${number(data.total)}`;
    else return "";
    this.steps.set(step, mark);
    return mark.status === before ? "" : (statuses[mark.status]?.label ?? mark.status);
  }

  ofNode(node) {
    if (!node.output) return this.steps.get(node.key) ?? {};
    return this.steps.get(node.output.from)?.status === "skipped" ? { status: "skipped" } : {};
  }

  /** "taken", "untaken", or "" while the run has not got there. */
  ofLink({ role, from, to, edge }) {
    if (role === "start" || role === "tool") return this.steps.has(to.key) ? "taken" : "";
    const { status, result } = this.steps.get(from.key) ?? {};
    if (status === "completed") return !edge?.path || edge.path === result?.data?.path ? "taken" : "untaken";
    return status === "skipped" ? "untaken" : "";
  }
}
