// A click is lost if its element moves or is replaced between press and release, so late replies wait for the release.
const CHECK_MS = 20;
// A finger's click comes a little after it lifts.
const TAP_MS = 100;
let pressing = false;
let lifting;

function press(isDown) {
  clearTimeout(lifting);
  pressing = isDown;
}

function lift({ pointerType }) {
  clearTimeout(lifting);
  lifting = setTimeout(press, pointerType === "touch" ? TAP_MS : 0, false);
}

// A select's list swallows the release.
addEventListener("pointerdown", ({ button, target }) => press(!button && !target.closest("select")), true);
addEventListener(
  "keydown",
  ({ key, target }) => key === " " && press(target.matches("button, summary, [type=checkbox], [type=radio]")),
  true,
);
addEventListener("keyup", (event) => event.key === " " && lift(event), true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, lift, true);
addEventListener("blur", lift);
// Some browsers report no release after a scroll bar was dragged.
addEventListener(
  "pointermove",
  (event) => pressing && !event.buttons && event.pointerType === "mouse" && lift(event),
  true,
);

/** Resolves once nothing is pressed, and `isBusy()` is false. */
export async function released(isBusy = () => false) {
  while (pressing || isBusy()) await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
}
