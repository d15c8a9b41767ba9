import { element as build } from "../js/elements.js";

/** An element with a class, less its empty children. */
export const element = (tag, className = "", ...children) => build(tag, { className }, ...children.filter(Boolean));

export const button = (className, properties, ...children) =>
  build("button", { type: "button", className, ...properties }, ...children);

export const under = (event) => document.elementFromPoint(event.clientX, event.clientY);

/** Replaces a range of a field by the browser's own command, so that Undo inside the field still works. */
export function typeInto(field, words, start = field.selectionStart, end = field.selectionEnd) {
  field.focus();
  field.setSelectionRange(start, end);
  document.execCommand("insertText", false, words);
}

/** Follows one press of a pointer. `move` starts after a few pixels, and `end` is told whether it ever did. */
export function trackPointer(press, { move, end }) {
  const listening = new AbortController();
  let moved = false;
  const listen = (type, run) =>
    addEventListener(type, (event) => event.pointerId === press.pointerId && run(event), { signal: listening.signal });
  listen("pointermove", (event) => {
    const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
    moved ||= Math.hypot(dx, dy) > 4;
    if (moved) move(event, dx, dy);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    listen(type, (event) => {
      listening.abort();
      if (moved) swallowClick();
      end?.(event, moved);
    });
  }
}

// The browser follows a drag with a click, which must not act as one.
function swallowClick() {
  const swallow = (event) => event.stopPropagation();
  addEventListener("click", swallow, { capture: true, once: true });
  setTimeout(() => removeEventListener("click", swallow, true));
}

/** Lets a separator at the top or left of `box` set its `--height` or `--width`, by drag and by arrow keys. */
export function makeResizable(handle, box, side) {
  const size = () => box.getBoundingClientRect()[side];
  const resize = (wanted) => {
    handle.ariaValueNow = Math.round(Math.max(handle.ariaValueMin, Math.min(handle.ariaValueMax, wanted)));
    box.style.setProperty(`--${side}`, `${handle.ariaValueNow}px`);
  };
  handle.addEventListener("pointerdown", (press) => {
    const start = size();
    press.preventDefault();
    trackPointer(press, { move: (_, dx, dy) => resize(start - (side === "width" ? dx : dy)) });
  });
  handle.addEventListener(
    "keydown",
    ({ key }) => key.startsWith("Arrow") && resize(size() + (key === "ArrowLeft" || key === "ArrowUp" ? 24 : -24)),
  );
}

/** Makes a tab list work. Returns a function that shows a tab by its id. */
export function makeTabs(list, onShow) {
  const show = (id) => {
    for (const tab of list.children) {
      Object.assign(tab, { ariaSelected: tab.id === id, tabIndex: tab.id === id ? 0 : -1 });
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab.id !== id;
    }
    onShow?.(id);
  };
  list.addEventListener("click", ({ target }) => target !== list && show(target.closest("[role=tab]").id));
  list.addEventListener("keydown", ({ key, target }) => {
    const [tabs, way] = [[...list.children].filter((tab) => !tab.hidden), { ArrowLeft: -1, ArrowRight: 1 }[key]];
    if (!way) return;
    const next = tabs.at((tabs.indexOf(target) + way) % tabs.length);
    show(next.id);
    next.focus();
  });
  return show;
}
