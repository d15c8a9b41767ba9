// Typing `{{` in a field offers the inputs and what earlier steps give, each with a sample.
import { element, typeInto } from "../dom.js";
import { panel } from "./panel.js";
import { graph } from "./server.js";

const list = document.getElementById("reference-list");
const OPENED = /\{\{ *([^{}\n]*)$/;
let field = null;
let offers = [];
let active = 0;

/** What the reference held in the last Debug run, if that is plain text or a number. */
function lastValue({ reference }) {
  const [name, part] = reference.slice(2, -2).split(/\.(.*)/);
  const result = graph.run.steps.get(name)?.result;
  const value = part ? result?.data?.[part] : (result?.answer ?? result?.text);
  return ["string", "number", "boolean"].includes(typeof value) ? String(value).slice(0, 120) : "";
}

function offer(target) {
  const typed =
    target.matches("[data-references]:is(input, textarea)") &&
    OPENED.exec(target.value.slice(0, target.selectionStart));
  if (!typed) return close();
  const all = JSON.parse(target.closest("[data-offers]")?.dataset.offers ?? "[]");
  offers = all.filter(({ reference }) => reference.toLowerCase().includes(typed[1].trim().toLowerCase())).slice(0, 60);
  if (!offers.length && typed[1]) return close();
  field = target;
  list.replaceChildren(
    ...offers.map((each, index) => {
      const row = element(
        "div",
        "",
        element("code", "", each.reference.slice(2, -2)),
        " ",
        element("span", "help truncate", lastValue(each) || each.about),
      );
      return Object.assign(row, { id: `offer-${index}`, role: "option", onclick: () => accept(each) });
    }),
  );
  if (!offers.length)
    list.append(
      Object.assign(
        element(
          "div",
          "help",
          "Nothing comes before this step yet. Add an input in the Data manager, or connect an earlier step.",
        ),
        { role: "option", ariaDisabled: true },
      ),
    );
  list.showPopover();
  const box = field.getBoundingClientRect();
  const top = box.bottom + list.offsetHeight + 8 > innerHeight ? box.top - list.offsetHeight - 4 : box.bottom + 4;
  Object.assign(list.style, {
    top: `${Math.max(8, top)}px`,
    left: `${Math.min(box.left, innerWidth - list.offsetWidth - 8)}px`,
  });
  field.setAttribute("aria-controls", list.id);
  activate(0);
}

function activate(index) {
  if (!offers.length) return;
  active = (index + offers.length) % offers.length;
  for (const row of list.children) row.ariaSelected = row === list.children[active];
  field.setAttribute("aria-activedescendant", `offer-${active}`);
  list.children[active].scrollIntoView({ block: "nearest" });
}

function close() {
  for (const name of ["aria-controls", "aria-activedescendant"]) field?.removeAttribute(name);
  field = null;
  list.hidePopover();
}

function accept({ reference }) {
  const caret = field.selectionStart;
  const rest = /^[\w.-]* *\}\}/.exec(field.value.slice(caret))?.[0] ?? "";
  typeInto(field, reference, OPENED.exec(field.value.slice(0, caret))?.index, caret + rest.length);
}

list.addEventListener("pointerdown", (event) => event.preventDefault());
panel.root.addEventListener("input", ({ target }) => offer(target));
panel.root.addEventListener("focusout", close);
panel.root.addEventListener("click", ({ target }) => {
  if (target.closest('[data-action="insert-value"]'))
    typeInto(target.closest(".setting").querySelector("[data-references]"), "{{");
  else close();
});

panel.root.addEventListener(
  "keydown",
  (event) => {
    if (!field) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") activate(active + (event.key === "ArrowDown" ? 1 : -1));
    else if ((event.key === "Enter" || event.key === "Tab") && offers.length) accept(offers[active]);
    else if (event.key === "Escape") close();
    else return ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && close();
    event.preventDefault();
  },
  true,
);
