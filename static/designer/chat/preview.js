// Whether the chat is open, and whether the canvas shows the proposal or the draft.
import { selection } from "../editor/selection.js";
import { graph } from "../editor/server.js";
import { same } from "../graph/proposal.js";

export const chat = document.getElementById("chat");
const [opener, bar] = ["chat-button", "proposal-bar"].map((id) => document.getElementById(id));
const coversCanvas = matchMedia("(max-width: 720px)");
let proposal = null;
let wanted = !chat.hidden;

function draw() {
  const shown = wanted ? proposal : null;
  if (!same(shown, graph.proposed ?? null)) {
    if (shown) selection.set([]);
    graph.showProposal(shown);
  }
  bar.hidden = !shown;
  chat.classList.toggle("previewing", Boolean(shown));
}

/** `null` takes the proposal away. */
export function preview(agent) {
  proposal = agent;
  draw();
}

export function wantPreview(wish) {
  wanted = wish;
  draw();
}

function setOpen(open) {
  chat.hidden = !open;
  opener.ariaExpanded = open;
  const address = new URL(location);
  if (open) address.searchParams.set("chat", 1);
  else address.searchParams.delete("chat");
  history.replaceState(history.state, "", address);
  if (open) chat.dispatchEvent(new Event("chat:open"));
}

document.addEventListener("click", ({ target }) => {
  const wish = target.closest("[data-preview]")?.dataset.preview;
  if (wish) {
    wantPreview(wish === "on");
    if (wish === "on" && coversCanvas.matches) setOpen(false);
    graph.focus();
  } else if (target.closest("[data-chat-toggle]")) {
    setOpen(chat.hidden);
    wantPreview(!chat.hidden);
    // On a phone, the message box would bring up the keyboard over the conversation.
    const box = !coversCanvas.matches && chat.querySelector("textarea:enabled");
    (chat.hidden ? opener : box || chat.querySelector("#chat-log")).focus();
  }
});
