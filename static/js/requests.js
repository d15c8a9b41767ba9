// What every request shares: the CSRF header, no double submits, and a visible failure.
import { isOutage, isPress } from "./outages.js";
import { toast } from "./toasts.js";

/** Headers for a `fetch` that changes something. htmx requests inherit the same ones from the body. */
export const csrfHeaders = JSON.parse(document.body.getAttribute("hx-headers"));

const FAILURES = {
  403: "That was refused. Reload the page and try again.",
  404: "That is no longer there. It may have been deleted.",
};
const DOWNLOAD_WAIT_MS = 4000;
const inFlight = new WeakSet();

function hold(source, button) {
  inFlight.add(source);
  button?.setAttribute("aria-busy", "true");
  return () => {
    inFlight.delete(source);
    button?.removeAttribute("aria-busy");
  };
}

document.addEventListener("htmx:confirm", (event) => {
  const { elt, triggeringEvent } = event.detail;
  if (isPress(triggeringEvent) && inFlight.has(elt)) event.preventDefault();
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
  const event = requestConfig.triggeringEvent;
  if (requestConfig.verb === "get" || !isPress(event)) return;
  const release = hold(elt, event.submitter ?? elt.closest(".button"));
  // After a redirect the page is on its way out, and a second press must still do nothing.
  xhr.addEventListener("loadend", () =>
    xhr.getResponseHeader("HX-Redirect") ? setTimeout(release, DOWNLOAD_WAIT_MS) : release(),
  );
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
  if (inFlight.has(form)) return event.preventDefault();
  // A form that answers with a download never leaves the page, so the hold has to end by itself.
  setTimeout(hold(form, event.submitter), DOWNLOAD_WAIT_MS);
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (isOutage(xhr.status)) return;
  const explained =
    xhr.status < 500 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain") && xhr.responseText;
  const fallback = "Something went wrong on the server. What you typed is still here: try again.";
  toast(explained || FAILURES[xhr.status] || fallback, { level: "error" });
});

// A refused form may be long, and its error out of sight.
document.addEventListener("htmx:afterSettle", ({ target, detail: { xhr, requestConfig } }) => {
  if (xhr?.status === 422 && isPress(requestConfig.triggeringEvent))
    target.querySelector('[aria-invalid="true"]')?.focus();
});
