// Drop zones: their highlight, the size limit, and upload progress.
import { toast } from "./toasts.js";

for (const type of ["dragenter", "dragleave", "drop"]) {
  document.addEventListener(type, ({ target }) => target.closest?.(".dropzone")?.classList.toggle("dragging", type === "dragenter"));
}

// A file that just misses the zone would make the browser open it, and leave the half-filled form.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    const missed = event.dataTransfer?.types.includes("Files") && !event.target.matches?.("input[type=file]");
    if (missed && document.querySelector(".dropzone")) event.preventDefault();
  });
}

function refuseOversized(event) {
  const input = event.target;
  if (!input.matches("input[data-max-bytes]")) return;
  if ([...input.files].reduce((bytes, file) => bytes + file.size, 0) <= Number(input.dataset.maxBytes)) return;
  event.stopPropagation();
  input.value = "";
  toast(input.dataset.tooBig, { level: "error" });
}
document.addEventListener("change", refuseOversized, true);

document.addEventListener("htmx:xhr:progress", ({ target, detail: { loaded, total } }) => {
  for (const bar of target.querySelectorAll("progress[data-upload]")) {
    // Once everything is sent the server reads it, for a time that nobody knows.
    if (loaded < total) bar.value = loaded / total;
    else bar.removeAttribute("value");
  }
});
