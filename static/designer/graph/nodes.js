// A node's markup. It is plain HTML, so the same elements serve as the outline and take the keyboard's focus.
import { counted } from "../../js/formats.js";
import { icon, statusPill } from "../../js/icons.js";
import { button, element } from "../dom.js";

const CHANGES = { added: "Added", changed: "Changed", removed: "Removed" };

function summaryLine(words) {
  const pieces = words
    .split(/\{\{\s*([^{}]+?)\s*\}\}/)
    .map((piece, index) => (index % 2 ? element("span", "node-reference", piece) : piece));
  return element("span", "node-summary", ...pieces);
}

function port(node, path, isOpen) {
  const label = path === undefined ? `Add a step after ${node.title}` : `Add a step on path ${path}`;
  const made = button(`node-port${isOpen ? " open" : ""}`, {
    tabIndex: -1,
    ariaLabel: label,
    title: "Click to add a step, or drag to connect",
  });
  if (path !== undefined) made.dataset.path = path;
  return made;
}

const comesAfter = (node) =>
  node.into
    .filter((link) => link.role === "edge")
    .map((link) => (link.label ? `${link.from.title}: ${link.label}` : link.from.title))
    .join(", ");

const openExits = (node) =>
  node.exits.length
    ? node.exits.map((_, exit) => !node.out.some((link) => link.exit === exit))
    : [node.out.every((link) => link.role === "tool")];

/** Differs exactly when the markup would. */
export const lookOf = (node) =>
  JSON.stringify([
    node.group,
    node.kind,
    node.title,
    node.summary,
    node.rows,
    node.exits,
    node.paths.length,
    node.owner?.key,
    comesAfter(node),
    openExits(node),
    node.tools.length,
    node.owner?.tools.at(-1) === node,
  ]);

export function fillNode(view, node, editable) {
  const body = view.firstElementChild ?? view.appendChild(button("node-body", { tabIndex: -1 }));
  const after = comesAfter(node);
  body.replaceChildren(
    element(
      "span",
      "node-head",
      element("span", "node-tile", icon(node.icon)),
      element(
        "span",
        "node-names",
        element("span", "node-kind", node.kind),
        " ",
        element("span", "node-title", node.title),
      ),
    ),
    " ",
    ...(node.rows?.map(([name, type]) =>
      element("span", "node-row", element("span", "truncate", name), " ", element("span", "muted", type), " "),
    ) ?? [summaryLine(node.summary)]),
    " ",
    ...(after ? [element("span", "node-after", `After ${after}`)] : []),
    element("span", "node-corner"),
  );
  while (body.nextSibling) body.nextSibling.remove();
  view.dataset.group = node.group;
  view.classList.toggle("is-tool", Boolean(node.owner));
  view.classList.toggle("on-path", node.paths.length > 0);
  view.style.setProperty("--width", `${node.width}px`);
  view.style.setProperty("--height", `${node.height}px`);

  const open = openExits(node);
  view.append(
    ...node.exits.map((exit, index) =>
      element(
        "div",
        "node-exit",
        element("span", "truncate", exit.name),
        element("span", "node-condition truncate", exit.condition),
        editable && port(node, exit.name, open[index]),
      ),
    ),
  );
  if (!editable || !node.step) return;
  if (!node.exits.length && !node.owner) view.append(port(node, undefined, open[0]));
  if (node.owner ? node.owner.tools.at(-1) === node : node.callsTools && !node.tools.length) {
    view.append(
      button("node-add-tool", { tabIndex: -1, ariaLabel: `Add tool to ${(node.owner ?? node).title}` }, "+ Add tool"),
    );
  }
}

/** The corner holds a change, a run's status and the number of problems, or else of cautions. */
export function markNode(view, { status, note, problems: { problem, caution } = {}, change }) {
  Object.assign(view.dataset, { status: status ?? "", change: change ?? "" });
  view.classList.toggle("has-problems", problem > 0);
  view.classList.toggle("has-cautions", caution > 0);
  const pill = status && statusPill(status);
  if (note) pill.append(element("span", "node-note", note));
  const [tone, iconName, words] = problem
    ? ["failure", "circle-alert", counted(problem, "problem")]
    : ["waiting", "triangle-alert", caution && counted(caution, "caution")];
  const badge = words && element("span", `status tone-${tone} node-problems`, icon(iconName), words);
  view
    .querySelector(".node-corner")
    .replaceChildren(
      ...[change && element("span", "status node-change", CHANGES[change]), pill, badge].filter(Boolean),
    );
}
