// Menus are native popovers and dialogs are native dialogs; this adds placement, arrow keys and opening by htmx.
const MARGIN = 8;

function place(menu) {
  const anchor = document.querySelector(`[popovertarget="${CSS.escape(menu.id)}"]`)?.getBoundingClientRect();
  if (!anchor) return;
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = anchor.left + anchor.width / 2 > innerWidth / 2 ? anchor.right - width : anchor.left;
  const top = anchor.bottom + height + MARGIN > innerHeight ? anchor.top - height - 4 : anchor.bottom + 4;
  menu.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - MARGIN))}px`;
  menu.style.top = `${Math.max(MARGIN, top)}px`;
}

const openMenu = () => document.querySelector(".menu:popover-open");
const placeOpenMenu = () => openMenu() && place(openMenu());
document.addEventListener("beforetoggle", () => requestAnimationFrame(placeOpenMenu), true);
addEventListener("scroll", placeOpenMenu, { capture: true, passive: true });
addEventListener("resize", placeOpenMenu);

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !openMenu() || event.target.matches("input, select, textarea")) return;
  const items = [...openMenu().querySelectorAll("a[href], button:enabled")];
  const current = items.indexOf(document.activeElement);
  items.at(current < 0 ? Math.min(step, 0) : (current + step) % items.length)?.focus();
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const menu = target.closest(".menu :is(a, button):not(.segmented > *)")?.closest(".menu[popover]");
  // Not at once: htmx forgets which submit button was pressed as soon as that button loses the focus.
  if (menu) setTimeout(() => menu.isConnected && menu.hidePopover());
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  target.closest("[data-close]")?.closest("dialog")?.close();
});

// Only the backdrop reports the dialog itself as the target. A dialog with a form stays, so that no typing is lost.
document.addEventListener("mousedown", ({ target }) => {
  if (target.matches?.("dialog:is(.dialog, .drawer):modal:not(:has(form))")) target.close();
});

document.addEventListener("htmx:afterSwap", ({ detail: { target } }) => {
  if (!target?.matches("dialog#dialog, dialog#drawer")) return;
  target.ariaLabel = target.querySelector("h1, h2")?.textContent ?? null;
  if (!target.open) target.showModal();
});

document.addEventListener("close-dialog", () => {
  for (const dialog of document.querySelectorAll("#dialog, #drawer")) dialog.close();
});
