// The conversation. The server keeps it and draws it; this follows a reply as it streams, and applies a proposal.
import { toast } from "../../js/toasts.js";
import { saveOrSayWhy } from "../editor/saving.js";
import { editor, graph, Refusal, request } from "../editor/server.js";
import { store } from "../editor/store.js";
import { offerUndo } from "../editor/undoing.js";
import { sent, write } from "./composer.js";
import { chat, preview, wantPreview } from "./preview.js";

const [log, form, news, sendButton, stopButton] = ["log", "form", "news", "send", "stop"].map((name) =>
  document.getElementById(`chat-${name}`),
);
Object.assign(editor.dataset, chat.dataset); // where `request` finds its addresses
const [POLL_MS, RETRY_MS] = [250, 3000];
let state = {};
let stream = null;
let queue = Promise.resolve();
let busy = false;

/** Replaces what is in `holder`, and keeps the reader's place: the scroll position, the focus and what is unfolded. */
function fill(holder, html) {
  if (holder.html === html) return;
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 48;
  const unfolded = [...holder.querySelectorAll("details[open]:not(#chat-live *)")].map(({ id }) => id);
  const focused = holder.contains(document.activeElement) && document.activeElement;
  holder.innerHTML = holder.html = html;
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  if (focused) (document.getElementById(focused.id) ?? log).focus({ preventScroll: true });
  if (following) toEnd();
}

const toEnd = () => (log.scrollTop = log.scrollHeight);

function show(next) {
  const ended = state.stream && !next.stream;
  state = next;
  fill(log, next.html);
  preview(next.proposal);
  if (ended && document.activeElement === stopButton) form.elements.message.focus();
  [sendButton.hidden, stopButton.hidden] = [Boolean(next.stream), !next.stream];
  // biome-ignore lint/performance/useDomNodeTextContent: it is read aloud, so paragraphs must stay apart
  if (ended) news.textContent = log.lastElementChild.querySelector(".chat-answer")?.innerText ?? "";
  stream?.close();
  stream = next.stream ? follow(next.stream) : null;
  return next;
}

function follow(url) {
  const source = new EventSource(url);
  const live = document.getElementById("chat-live");
  log.html = null;
  source.onmessage = ({ data }) => {
    const { html, proposal, ended } = JSON.parse(data);
    if (html) fill(live, html);
    if (proposal) preview(proposal);
    if (!ended) return;
    source.close();
    refresh();
  };
  source.onerror = () => {
    // Closed means that the reply had ended already, or that something on the way lets no stream through.
    if (source.readyState === EventSource.CLOSED) return setTimeout(refresh, POLL_MS);
    live.querySelector(".chat-activity span").textContent = "Reconnecting…";
    live.html = null;
  };
  return source;
}

/** One at a time, so that an older answer never covers a newer one. */
function ask(name, fields) {
  const asked = queue.then(() => request(name, fields)).then(show);
  queue = asked.catch(() => {});
  return asked;
}

function refresh() {
  return ask("chat").catch((error) => {
    if (error instanceof Refusal) toast(error.message, { level: "error" });
    else setTimeout(refresh, RETRY_MS);
  });
}

async function pressed(button, action) {
  if (busy) return;
  busy = button.ariaBusy = true;
  try {
    await action();
  } catch (error) {
    toast(error.message, { level: "error" });
    refresh();
  }
  busy = button.ariaBusy = null;
}

/** The model and Apply work from the server's draft, so it must be the one that this tab shows. */
async function inStep() {
  if (!(await saveOrSayWhy())) return false;
  await store.autosave.catchUp();
  return true;
}

async function say(fields) {
  if (!(await inStep())) return false;
  wantPreview(true);
  await ask("chat", fields);
  toEnd();
  return true;
}

async function decide({ turn, choice, basis }) {
  if (choice === "apply" && !(await inStep())) return;
  const before = store.get();
  const reopen = () => ask("chatDecide", { turn, choice: "reopen" });
  const decided = ask("chatDecide", { turn, choice, basis, version: store.version });
  const { applied, outdated } = await decided.catch(async (error) => {
    // The server may have taken it as applied, though its reply never came.
    if (choice === "apply" && !(error instanceof Refusal)) await reopen().catch(() => {});
    throw error;
  });
  if (choice === "reopen") {
    wantPreview(true);
    document.getElementById("proposal")?.scrollIntoView({ block: "nearest" });
  }
  if (outdated || (applied && store.get() !== before)) {
    if (applied) await reopen();
    toast("Nothing was applied, because the draft or the proposal has just changed. Look at it again.", {
      level: "warning",
    });
  } else if (applied) {
    store.replace(applied);
    graph.viewport.frameAll();
    offerUndo("Applied to the draft.", "success");
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [fields, words] = [new FormData(form), form.elements.message.value];
  if (!form.elements.files.files.length) fields.delete("files");
  if (!state.stream) pressed(sendButton, async () => (await say(fields)) && sent(words));
});
stopButton.addEventListener("click", () => pressed(stopButton, () => ask("chatStop", {})));
chat.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.id === "chat-clear") pressed(button, () => ask("chatClear", {}));
  else if (button?.dataset.choice) pressed(button, () => decide(button.dataset));
  else if (button?.dataset.say) pressed(button, () => say({ message: button.dataset.say }));
  else if (button?.hasAttribute("data-suggest")) {
    write(button.textContent);
    form.elements.message.focus();
  }
});
chat.addEventListener("chat:open", () => refresh().then(toEnd));

// Proposals, open or applied, are always shown against the latest draft.
let version = store.version;
store.addEventListener("status", () => {
  if (version === store.version) return;
  version = store.version;
  if (state.follows_draft && !state.stream) refresh();
});

if (!chat.hidden) refresh();
