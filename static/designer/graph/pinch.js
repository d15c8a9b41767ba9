// Two fingers zoom the canvas and move it. A trackpad's pinch arrives as Ctrl+wheel instead.
export function listenForPinch(viewport) {
  const fingers = new Map();
  let start = null;

  function measure() {
    const [a, b] = fingers.values();
    return {
      clientX: (a.clientX + b.clientX) / 2,
      clientY: (a.clientY + b.clientY) / 2,
      gap: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1,
    };
  }

  viewport.frame.addEventListener(
    "pointerdown",
    (press) => {
      if (press.pointerType !== "touch" || viewport.root.classList.contains("as-outline")) return;
      if (press.isPrimary) fingers.clear();
      fingers.set(press.pointerId, press);
      if (fingers.size < 2) return;
      // The first finger has begun a pan or a drag, and the second must not begin another.
      press.stopImmediatePropagation();
      dispatchEvent(new PointerEvent("pointercancel", { pointerId: fingers.keys().next().value }));
      const between = measure();
      start = { gap: between.gap, scale: viewport.scale, point: viewport.pointOf(between) };
    },
    true,
  );

  addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    fingers.set(event.pointerId, event);
    if (!start) return;
    const between = measure();
    viewport.zoomTo((start.scale * between.gap) / start.gap);
    const { x, y } = viewport.pointOf(between);
    viewport.moveTo(
      viewport.x + (x - start.point.x) * viewport.scale,
      viewport.y + (y - start.point.y) * viewport.scale,
    );
  });

  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, ({ pointerId, isTrusted }) => {
      if (isTrusted && fingers.delete(pointerId)) start = null;
    });
  }
}
