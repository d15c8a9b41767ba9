// Drop zones: their highlight, dropped folders, the size limit, and upload progress.
import { toast } from "./toasts.js";

for (const type of ["dragenter", "dragleave", "drop"]) {
  document.addEventListener(type, ({ target }) =>
    target.closest?.(".dropzone")?.classList.toggle("dragging", type === "dragenter"),
  );
}

// A file that just misses the zone would make the browser open it, and leave the half-filled form.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    const missed = event.dataTransfer?.types.includes("Files") && !event.target.matches?.("input[type=file]");
    if (missed && document.querySelector(".dropzone")) event.preventDefault();
  });
}

// What operating systems and Office leave in a folder, out of the user's sight.
const LITTER = /^(\.|~\$|thumbs\.db$|desktop\.ini$)/i;

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const children = [];
  // Each call gives only the next hundred or so.
  while (true) {
    const more = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!more.length) break;
    children.push(...more);
  }
  const wanted = children
    .filter(({ name }) => !LITTER.test(name))
    .sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  return (await Promise.all(wanted.map(filesUnder))).flat();
}

// Left to itself, the browser would take a folder for a file that it can't read.
document.addEventListener("drop", async (event) => {
  const input = event.target;
  if (!input.matches?.("input[type=file]")) return;
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return;
  event.preventDefault();
  if (!input.multiple) return toast("This takes one file, not a folder.", { level: "error" });
  const chosen = new DataTransfer();
  try {
    for (const file of (await Promise.all(entries.map(filesUnder))).flat()) chosen.items.add(file);
  } catch {
    return toast("The folder could not be read. Open it, and choose its files.", { level: "error" });
  }
  if (!chosen.files.length) return toast("The folder holds no files.", { level: "error" });
  input.files = chosen.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});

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
