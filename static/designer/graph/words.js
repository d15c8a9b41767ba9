// What the canvas says about steps and rules.
export const text = (value) => (typeof value === "string" ? value : "");
export const objects = (value) =>
  Array.isArray(value) ? value.filter((item) => item && typeof item === "object" && !Array.isArray(item)) : [];
export const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);
const readable = (name) => name.replace(/[_-]+/g, " ");

export const titleOf = (step) => text(step.name) || capitalised(readable(step.id));

function operand(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return (
    String(value ?? "…").replace(/\{\{\s*(?:[\w-]+\.(?!text\s*\}))?([^{}.]+)[^{}]*\}\}/g, (_, name) =>
      readable(name.trim()),
    ) || "…"
  );
}

function ruleWords(rule, comparisons, nested) {
  const group = rule.all ?? rule.any;
  if (group) {
    const words = objects(group)
      .map((inner) => ruleWords(inner, comparisons, true))
      .join(rule.all ? " and " : " or ");
    return nested ? `(${words})` : words;
  }
  const right = text(rule.op).endsWith("empty") ? "" : ` ${operand(rule.right)}`;
  return `${operand(rule.left)} ${comparisons[rule.op] ?? "…"}${right}`;
}

export function conditionOf(path, { comparisons = {} }) {
  return capitalised(path.when ? ruleWords(path.when, comparisons) : text(path.description) || "otherwise");
}

/** Which agent a step runs, if the reader may see that agent. */
export function calleeOf(step, kind, callees) {
  const [id, revision] = text(step[kind.calls]).trim().split("@");
  if (!Object.hasOwn(callees, id)) return "";
  return `Runs “${callees[id]}”${revision ? `, revision ${revision}` : ""}`;
}

/** One line on what a step does: its main text, else what its list holds, else its purpose. */
export function summaryOf(step, kind) {
  for (const name of kind.summary) {
    const value = step[name];
    const words = Array.isArray(value)
      ? capitalised(
          objects(value)
            .map((item) => text(item.op) || text(item.name))
            .join(", then "),
        )
      : text(value);
    if (words.trim()) return words.trim().slice(0, 160).replace(/\s+/g, " ");
  }
  return step.paths ? "The first rule that holds decides" : kind.purpose;
}
