// The icons and status pills of the `icon` and `status` template tags, for markup built in the browser.
import { element } from "./elements.js";

const SVG = "http://www.w3.org/2000/svg";

export function icon(name, className = "") {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", `icon ${className}`.trim());
  svg.setAttribute("aria-hidden", "true");
  svg
    .appendChild(document.createElementNS(SVG, "use"))
    .setAttribute("href", `${document.documentElement.dataset.icons}#${name}`);
  return svg;
}

/** `{label, icon, tone}` by status. */
export const statuses = JSON.parse(document.getElementById("statuses").textContent);

export function statusPill(value, label) {
  const look = statuses[value] ?? { label: value, icon: "circle", tone: "neutral" };
  const pill = element("span", { className: `status tone-${look.tone}` });
  pill.dataset.status = value;
  pill.append(icon(look.icon, value === "running" ? "spin" : ""), label ?? look.label);
  return pill;
}
