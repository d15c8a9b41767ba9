// A citation opens the quotes behind it, which runs/_sources.html has put on the page. Without them it is a plain link.
import { element } from "../js/elements.js";

const MARGIN = 8;
const card = element("div", { className: "citation-card", popover: "auto", role: "dialog", tabIndex: -1 });
let opener;

/** The quotes behind this very citation where the step recorded them, else all those from its document. */
function quotesOf(citation) {
  const answer = citation.closest("[data-cited]");
  const selector = `[data-source="${CSS.escape(citation.dataset.document)}"]:has(.quote[data-place])`;
  const source = answer?.querySelector(selector) ?? document.querySelector(selector);
  if (!source) return null;
  const all = [...source.querySelectorAll(".quote[data-place]")];
  const citations = answer?.contains(source) ? [...answer.querySelectorAll("a.citation")] : [];
  const recorded = JSON.parse(source.closest(".sources").dataset.quotesByCitation);
  const places = recorded.length === citations.length ? (recorded[citations.indexOf(citation)] ?? []) : [];
  const own = all.filter((quote) => places.includes(Number(quote.dataset.place)));
  return { name: source.dataset.name, quotes: own.length ? own : all, exact: own.length > 0 };
}

function place() {
  if (!card.matches(":popover-open")) return;
  const anchor = opener.getBoundingClientRect();
  const [above, below] = [anchor.top - 2 * MARGIN, innerHeight - anchor.bottom - 2 * MARGIN];
  const goesBelow = below >= Math.min(above, card.scrollHeight, 420);
  card.style.maxHeight = `${Math.min(420, goesBelow ? below : above)}px`;
  card.style.left = `${Math.max(MARGIN, Math.min(anchor.left - 24, innerWidth - card.offsetWidth - MARGIN))}px`;
  card.style.top = `${goesBelow ? anchor.bottom + MARGIN : anchor.top - card.offsetHeight - MARGIN}px`;
}

document.addEventListener("click", (event) => {
  const citation = event.target.closest("a.citation[data-document]");
  const found = citation && !(event.metaKey || event.ctrlKey || event.shiftKey) && quotesOf(citation);
  if (!found) return;
  event.preventDefault();
  opener = citation;
  const quotes = element("div", { className: "quotes" });
  quotes.append(...found.quotes.map((quote) => quote.cloneNode(true)));
  const note = found.exact
    ? []
    : [element("p", { className: "help", textContent: "All that was quoted from this document." })];
  card.ariaLabel = `Quotes from ${found.name}`;
  card.replaceChildren(element("strong", { className: "truncate", textContent: found.name }), ...note, quotes);
  (citation.closest("dialog") ?? document.body).append(card); // anything outside a modal dialog is inert
  card.showPopover();
  place();
  card.focus({ preventScroll: true });
});

addEventListener("scroll", place, { capture: true, passive: true });
addEventListener("resize", place);
