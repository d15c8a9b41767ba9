// Brings the page up to date piece by piece, so that scroll, focus and typing elsewhere are left alone.
// An element marked `data-part` is replaced, by its id, when its markup has changed; one with `data-key` when that has.
import { fetchText, isOutage, RETRY_MS } from "../../js/outages.js";

const markup = new WeakMap();
for (const part of document.querySelectorAll("[data-part]")) markup.set(part, part.outerHTML);

const scrollers = (part) =>
  [part, ...part.querySelectorAll("[data-keeps-scroll]")].filter((each) => "keepsScroll" in each.dataset);

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  const scrolled = scrollers(old).map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  const parts = [fresh, ...fresh.querySelectorAll("[data-part]")];
  for (const part of parts) markup.set(part, part.outerHTML);
  old.replaceWith(fresh);
  for (const [index, list] of scrollers(fresh).entries()) list.scrollTo(...(scrolled[index] ?? [0, 0]));
  htmx.process(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function merge(html) {
  const incoming = document.createRange().createContextualFragment(html);
  for (const fresh of incoming.querySelectorAll("[data-key], [data-part]:not([data-loaded-apart])")) {
    const old = document.getElementById(fresh.id);
    if (!old || old === fresh) continue;
    const changed = fresh.dataset.key ? fresh.dataset.key !== old.dataset.key : fresh.outerHTML !== markup.get(old);
    if (changed) replace(old, fresh);
  }
}

/**
 * `now()` fetches `url()` and merges the reply, and resolves to whether that worked. `soon()` does so at most once
 * in `gapMs`, and less often where the server takes long, so that watching a huge run never slows it down.
 */
export function refresher(url, gapMs, afterwards = () => {}) {
  let latest = 0;
  let busy = false;
  let again = false;

  async function now() {
    const turn = ++latest;
    const address = url();
    if (!address) return true;
    const { ok, status, text } = await fetchText(address);
    if (isOutage(status)) setTimeout(() => turn === latest && now(), RETRY_MS);
    if (!ok || turn !== latest) return ok;
    merge(text);
    afterwards();
    return true;
  }

  async function soon() {
    again = true;
    if (busy || document.hidden) return;
    busy = true;
    while (again && !document.hidden) {
      again = false;
      const started = performance.now();
      await now();
      await new Promise((resolve) => setTimeout(resolve, Math.max(gapMs, 4 * (performance.now() - started))));
    }
    busy = false;
  }

  document.addEventListener("visibilitychange", () => again && soon());
  return { now, soon };
}
