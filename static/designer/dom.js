/** An element with a class and children. Strings become text, never markup; empty children are left out. */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

export function button(className, properties, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button" }, properties);
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Follows one press of a pointer. `move` starts after a few pixels, and `end` is told whether it ever did. */
export function trackPointer(press, { move, end }) {
  const listening = new AbortController();
  let moved = false;
  const listen = (type, run) => addEventListener(type, (event) => event.pointerId === press.pointerId && run(event), { signal: listening.signal });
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
