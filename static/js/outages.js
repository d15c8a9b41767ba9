// While the server restarts, requests fail. A part of the page that loads by itself is asked for until it arrives.
import { toast } from "./toasts.js";

export const RETRY_MS = 1000;

/** No reply at all, or a proxy's reply that the server behind it is away. */
export const isOutage = (status) => [0, 502, 503, 504].includes(status);

/** Gets `url` once, as `{ok, status, text}`. The status is 0 if no whole reply came. */
export async function fetchText(url, signal) {
  try {
    const response = await fetch(url, { signal, redirect: "manual" });
    // A redirect leads to the sign-in page.
    const status = response.type === "opaqueredirect" ? 401 : response.status;
    return { ok: response.ok, status, text: await response.text() };
  } catch {
    return { ok: false, status: 0, text: "" };
  }
}

/** Like `fetchText`, but tries until the server answers or `signal` is aborted. */
export async function fetchThroughOutage(url, signal, onOutage = () => {}) {
  while (true) {
    const reply = await fetchText(url, signal);
    if (signal.aborted || !isOutage(reply.status)) return reply;
    onOutage();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export const isPress = (event) => ["submit", "click"].includes(event?.type);

// By target: a newer request for the same part takes the place of one that failed.
const newest = new WeakMap();
let notice;

document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => newest.set(target, xhr));

document.addEventListener("htmx:afterOnLoad", ({ detail: { xhr } }) => {
  if (isOutage(xhr.status)) return;
  notice?.remove();
  notice = null;
});

function onFailure({ detail: { elt, etc, target, xhr, requestConfig } }) {
  if (!isOutage(xhr.status)) return;
  const { verb, path, triggeringEvent } = requestConfig;
  // Whoever pressed something can press it again, and would be surprised if it happened later.
  const isPart = verb === "get" && !isPress(triggeringEvent) && !target.matches("dialog");
  if (!notice || (triggeringEvent && !isPart)) {
    const words =
      "Branchline can't be reached. What you typed is still here: check that it is running, then try again.";
    notice = toast(words, { level: "error" });
  }
  if (!isPart) return;
  setTimeout(() => {
    if (newest.get(target) !== xhr || !elt.isConnected || !target.isConnected) return;
    htmx.ajax("GET", path, { source: elt, target, swap: etc.swapOverride }).catch(() => {});
  }, RETRY_MS);
}

document.addEventListener("htmx:sendError", onFailure);
document.addEventListener("htmx:responseError", onFailure);
