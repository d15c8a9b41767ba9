// Loaded by every page.
import "./overlays.js";
import "./requests.js";
import "./uploads.js";
import { toast } from "./toasts.js";

function showMessages(messages) {
  for (const { text, level } of messages) toast(text, { level });
}
showMessages(
  [...document.getElementById("messages").content.children].map((note) => ({
    text: note.textContent,
    level: note.dataset.level,
  })),
);
document.addEventListener("messages", (event) => showMessages(event.detail.value));

function showTheme(theme = "system") {
  document.documentElement.dataset.theme = theme;
  for (const button of document.querySelectorAll("[data-set-theme]"))
    button.ariaPressed = button.dataset.setTheme === theme;
}
showTheme(document.documentElement.dataset.theme);

async function copy({ copy: text, copyFrom }) {
  const source = copyFrom && document.getElementById(copyFrom);
  try {
    await navigator.clipboard.writeText(source ? (source.value ?? source.textContent) : text);
    toast("Copied.", { level: "success" });
  } catch {
    toast("The browser didn't allow copying. Select the text and copy it yourself.", { level: "warning" });
  }
}

document.addEventListener("click", ({ target }) => {
  const theme = target.closest("[data-set-theme]")?.dataset.setTheme;
  if (theme) {
    showTheme(theme);
    localStorage.setItem("theme", theme);
  }
  const copier = target.closest("[data-copy], [data-copy-from]");
  if (copier) copy(copier.dataset);
});

// Only the browser knows the reader's time zone: it gives exact times here, and tells the server for date filters.
document.addEventListener("mouseover", ({ target }) => {
  if (target.matches?.("time[datetime]"))
    target.title = new Date(target.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
});
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
// biome-ignore lint/suspicious/noDocumentCookie: cookieStore is missing on plain HTTP
document.cookie = `branchline_zone=${timeZone}; path=/; max-age=31536000; samesite=lax`;
