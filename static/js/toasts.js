import { element } from "./elements.js";
import { icon } from "./icons.js";

const LOOKS = {
  info: ["accent", "info"],
  success: ["success", "circle-check"],
  warning: ["waiting", "triangle-alert"],
  error: ["failure", "circle-alert"],
};
const SHOWN_MS = 6000;
const region = document.getElementById("toasts");

/** Show a short message. An error stays until it is dismissed. `action` is `{label, run}`, as for Undo. */
export function toast(message, { level = "info", action } = {}) {
  const [tone, iconName] = LOOKS[level] ?? LOOKS.info;
  const note = element("div", { className: `toast tone-${tone}` });
  note.append(icon(iconName), element("p", { textContent: message }));
  if (action) {
    note.append(
      element("button", { type: "button", className: "button small", textContent: action.label, onclick: action.run }),
    );
  }
  const dismiss = element("button", {
    type: "button",
    className: "button quiet small icon-only",
    ariaLabel: "Dismiss",
  });
  dismiss.append(icon("x"));
  note.append(dismiss);
  note.addEventListener("click", (event) => event.target.closest("button") && note.remove());

  for (const shown of region.querySelectorAll(".toast p"))
    if (shown.textContent === message) shown.parentElement.remove();
  // A modal dialog covers the page and makes it inert, so toasts go inside it for as long as it is open.
  const modal = document.querySelector("dialog:modal");
  (modal ?? document.body).append(region);
  modal?.addEventListener("close", () => document.body.append(region), { once: true });
  region.append(note);

  const expire = () => (note.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : note.remove());
  if (level !== "error") setTimeout(expire, SHOWN_MS);
  return note;
}
