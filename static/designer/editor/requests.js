// An HTTP step's panel: the request as it will be sent follows the typing, and a pasted curl line fills the settings.
import { toast } from "../../js/toasts.js";
import { panel, subjectIn } from "./drawn.js";
import { setAt } from "./fields.js";
import { refresh } from "./panel.js";
import { request } from "./server.js";
import { store } from "./store.js";

const PAUSE_MS = 300;
const shown = () => panel.root.querySelector("#request-preview");
let timer;

async function showRequest() {
  const [target, agent] = [shown(), store.get()];
  if (!target) return;
  const reply = await request("preview", { subject: panel.subject, document: agent }).catch(() => null);
  if (reply && target.isConnected && agent === store.get()) htmx.swap(target, reply.html, { swapStyle: "innerHTML" });
}

store.addEventListener("change", () => {
  clearTimeout(timer);
  if (shown()) timer = setTimeout(showRequest, PAUSE_MS);
});

// The line never enters the field, and so never the draft: it may hold a key.
panel.root.addEventListener("paste", async (event) => {
  const line = event.clipboardData.getData("text");
  if (!event.target.matches("[data-takes-curl]") || !/^\s*(\$ )?curl(\.exe)?\s/.test(line)) return;
  event.preventDefault();
  const { subject } = panel;
  try {
    const { settings, leftOut } = await request("curl", { line });
    if (panel.subject !== subject) return;
    store.edit((agent) => {
      const step = subjectIn(agent);
      for (const [name, value] of Object.entries(settings)) setAt(step, [name], value);
      if (!Object.keys(settings.headers).length) delete step.headers;
    });
    if (leftOut.length)
      toast(`Filled in, without ${leftOut.join(" and ")}. Save secrets as a credential.`, { level: "warning" });
    else toast("Filled in from the curl line.");
  } catch (error) {
    toast(error.message, { level: "error" });
  }
});

panel.root.addEventListener("click", ({ target }) => {
  if (target.closest("[data-refresh-on-return]")) addEventListener("focus", () => refresh(), { once: true });
});
