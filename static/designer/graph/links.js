// The lines between nodes, with their arrowheads and labels.
import { element } from "../dom.js";
import { EXIT, HEAD } from "./scene.js";

export function svgElement(tag, className = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("class", className);
  return made;
}

export function exitPoint(node, exit = -1) {
  return { x: node.x + node.width, y: node.y + (exit >= 0 ? HEAD + (exit + 0.5) * EXIT : node.rows ? 27 : HEAD / 2) };
}

export function curve(from, to) {
  const reach = to.x >= from.x ? Math.max(24, (to.x - from.x) / 2) : Math.min(200, 60 + (from.x - to.x) / 3);
  return `M${from.x} ${from.y}C${from.x + reach} ${from.y} ${to.x - reach} ${to.y} ${to.x} ${to.y}`;
}

export function createLink(link, lines, labels) {
  const group = svgElement("g", `link link-${link.role}`);
  group.dataset.key = link.key;
  const [hit, line, arrow] = ["link-hit", "link-line", "link-arrow"].map((name) =>
    group.appendChild(svgElement("path", name)),
  );
  lines.append(group);
  const label = labels.appendChild(element("span", "link-label"));
  return { group, hit, line, arrow, label };
}

export function routeLink(view, link) {
  const { from, to } = link;
  let path;
  if (link.role === "tool") path = `M${from.x + 26} ${from.y + from.height}V${to.y}`;
  else {
    const [start, end] = [exitPoint(from, link.exit), { x: to.x - 7, y: to.y + HEAD / 2 }];
    // A labelled edge runs straight under its label before it bends.
    const bend = { x: start.x + (link.label ? Math.max(0, Math.min(88, end.x - start.x - 72)) : 0), y: start.y };
    path = `M${start.x} ${start.y}H${bend.x}${curve(bend, end)}`;
    view.middle = { x: (bend.x + end.x) / 2 + (link.label ? 16 : 0), y: (start.y + end.y) / 2 };
    if (path !== view.path) {
      view.arrow.setAttribute("d", `M${end.x - 1} ${end.y - 4}l7 4l-7 4z`);
      Object.assign(view.label.style, { left: `${start.x + 14}px`, top: `${start.y - 11}px` });
    }
  }
  if (path !== view.path) for (const part of [view.hit, view.line]) part.setAttribute("d", path);
  view.path = path;
  if (view.label.title !== (link.label ?? "")) view.label.textContent = view.label.title = link.label ?? "";
}
