// Draws the grid's rows, and the field in which one cell is edited.
import { element } from "../../js/elements.js";
import { icon } from "../../js/icons.js";

/** The tick and the decision stand before the table's own columns. */
export const LEADING = 2;
const VERDICTS = { approve: ["Approve", "check"], reject: ["Reject", "x"] };
const isNumber = ({ type }) => type === "number" || type === "integer";

const tick = (ariaLabel, checked, tabIndex = -1) =>
  element("input", { type: "checkbox", ariaLabel, checked, tabIndex });

export function headerRow(columns) {
  const heading = (column) =>
    element(
      "th",
      { scope: "col", className: isNumber(column) ? "number" : "", title: column.editable ? "May be edited" : "" },
      column.name,
      ...(column.editable ? [icon("pencil")] : []),
    );
  return element(
    "tr",
    {},
    element("th", { scope: "col", className: "review-tick" }, element("label", {}, tick("Select all rows", false, 0))),
    element("th", { scope: "col", className: "review-decision" }, "Decision"),
    ...columns.map(heading),
  );
}

export function bodyRow(row, columns) {
  const verdict = ([value, [word, picture]]) =>
    element("button", { type: "button", value, tabIndex: -1, ariaLabel: `${word} row ${row.number}` }, icon(picture));
  const cell = (column) =>
    element("td", { dir: "auto", className: isNumber(column) ? "number" : "", ariaReadOnly: !column.editable });
  const made = element(
    "tr",
    {},
    element("td", { className: "review-tick" }, element("label", {}, tick(`Select row ${row.number}`), row.number)),
    element("td", { className: "review-decision" }, ...Object.entries(VERDICTS).map(verdict)),
    ...columns.map(cell),
  );
  made.dataset.row = row.number;
  for (const each of made.cells) each.tabIndex = -1;
  return made;
}

/** In place, so that the focus and an open field stay. */
export function update(line, row, isSelected) {
  line.dataset.decision = row.decision;
  line.ariaSelected = isSelected;
  line.cells[0].querySelector("input").checked = isSelected;
  for (const button of line.cells[1].children) button.ariaPressed = button.value === row.decision;
  row.cells.forEach((text, at) => {
    const [cell, before] = [line.cells[LEADING + at], row.before?.[at] ?? ""];
    if (cell.querySelector(".review-editor")) return;
    if (cell.textContent !== text) cell.textContent = text;
    cell.classList.toggle("edited", text !== before);
    cell.title = text === before ? "" : `Was: ${before || "empty"}`;
  });
}

export function fieldFor(column, text) {
  const properties = { className: "review-editor", ariaLabel: column.name };
  const choices = column.type === "boolean" ? ["true", "false"] : column.choices;
  if (!choices.length) {
    const isProse = ["text", "quote"].includes(column.type);
    const placeholder = column.type === "date" ? "YYYY-MM-DD" : "";
    const rows = Math.min(6, text.split("\n").length + Math.floor(text.length / 40));
    return element(isProse ? "textarea" : "input", { ...properties, value: text, placeholder, rows });
  }
  const multiple = column.type === "multi_choice";
  const picked = multiple ? text.split("; ").filter(Boolean) : [text];
  const options = [...new Set([...(multiple ? [] : [""]), ...choices, ...picked])];
  return element(
    "select",
    { ...properties, multiple },
    ...options.map((value) => element("option", { value, selected: picked.includes(value) }, value || "(empty)")),
  );
}

export const textIn = (field) =>
  field.multiple ? [...field.selectedOptions].map(({ value }) => value).join("; ") : field.value;
