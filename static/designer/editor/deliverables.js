// The Write file step's form that writes a chart block, and the upload of its Word template.
import { byId } from "../../js/elements.js";
import { toast } from "../../js/toasts.js";
import { typeInto } from "../dom.js";
import { panel } from "./panel.js";
import { request } from "./server.js";
import { store } from "./store.js";

const { root } = panel;
const FIELDS = ["table", "type", "x", "y", "title"];
let typed = {}; // kept while the panel is drawn again
let caret = null;

function offerColumns() {
  const columns = JSON.parse(byId("chart-table").selectedOptions[0]?.dataset.columns ?? "[]");
  byId("chart-columns").replaceChildren(...columns.map(([name]) => new Option(name)));
  const x = columns.find(([, isNumber]) => !isNumber) ?? columns[0];
  const y = columns.find(([, isNumber]) => isNumber) ?? columns[1];
  byId("chart-x").value = typed.x ?? x?.[0] ?? "";
  byId("chart-y").value = typed.y ?? y?.[0] ?? "";
}

function showForm() {
  if (!byId("chart-table")) return;
  if (typed.subject !== panel.subject) [typed, caret] = [{ subject: panel.subject }, null];
  for (const name of FIELDS) if (name in typed) byId(`chart-${name}`).value = typed[name];
  offerColumns();
}

function insertChart(form) {
  const empty = ["table", "x"].map((name) => byId(`chart-${name}`)).find((field) => !field.value.trim());
  if (empty) {
    toast("A chart needs a table and a column of labels.", { level: "warning" });
    return empty.focus();
  }
  const [table, type, x, y, title] = FIELDS.map((name) => byId(`chart-${name}`).value.trim());
  const columns = y ? y.split(/\s*\n\s*/) : null;
  const settings = Object.entries({ type, table, x, y: columns, title }).filter(([, value]) => value);
  const json = settings.map(([name, value]) => `"${name}": ${JSON.stringify(value)}`).join(", ");
  const field = byId(form.dataset.chartFor);
  const text = `${field.value}\n`;
  let at = text.indexOf("\n", Math.min(caret ?? Infinity, field.value.length));
  const isFenced = () => (text.slice(0, at).match(/^```/gm) ?? []).length % 2;
  while (isFenced() && at < field.value.length) at = text.indexOf("\n", at + 1);
  typeInto(field, `${at ? "\n\n" : ""}\`\`\`chart\n{${json}}\n\`\`\`\n`, at, at);
  form.open = false;
  typed = { subject: panel.subject };
  byId("chart-title").value = "";
}

async function uploadTemplate(chooser) {
  const [files, subject] = [new FormData(), panel.subject];
  const { templateFor } = chooser.dataset;
  files.append("files", chooser.files[0]);
  try {
    const { ids } = await request("samples", files);
    if (subject !== panel.subject) throw new Error("The template was not attached, because its step was closed.");
    const select = byId(templateFor);
    select.append(new Option(files.get("files").name, JSON.stringify(ids[0]), true, true));
    select.dispatchEvent(new Event("change", { bubbles: true }));
  } catch (error) {
    toast(error.message, { level: "error" });
  }
}

root.addEventListener("toggle", ({ target }) => target.open && target.dataset.chartFor && showForm(), true);
root.addEventListener("focusout", ({ target }) => {
  if (!target.matches(".setting-content > textarea")) return;
  if (typed.subject !== panel.subject) typed = { subject: panel.subject };
  caret = target.selectionEnd;
});
root.addEventListener("input", ({ target }) => {
  if (!target.closest("[data-chart-for]")) return;
  typed[target.id.replace("chart-", "")] = target.value;
  if (target.id !== "chart-table") return;
  delete typed.x;
  delete typed.y;
  offerColumns();
});
root.addEventListener("click", ({ target }) => {
  if (target.closest("[data-insert-chart]")) insertChart(target.closest("[data-chart-for]"));
});
root.addEventListener("change", ({ target }) => {
  if (target.dataset.templateFor && target.files.length) store.expect(uploadTemplate(target));
});
