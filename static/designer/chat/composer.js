// The box that a message is written in: Enter sends it, it grows with the text, and files can be picked or dropped on it.
import { icon } from "../../js/icons.js";
import { button, element } from "../dom.js";

const box = document.querySelector(".composer");
const { message, files: picker } = box.elements;
let attached = [];

function attach(files) {
  attached = files;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  picker.files = transfer.files;
  const chips = files.map((file) => {
    const onclick = () => {
      attach(attached.filter((other) => other !== file));
      message.focus();
    };
    const remove = button("button quiet small icon-only", { ariaLabel: `Remove ${file.name}`, onclick }, icon("x"));
    return element("span", "chat-file", icon("paperclip"), element("span", "truncate", file.name), remove);
  });
  box.querySelector(".composer-files").replaceChildren(...chips);
}

function grow() {
  message.style.height = "";
  if (message.value) message.style.height = `${message.scrollHeight}px`;
}

export function write(words) {
  message.value = words;
  grow();
}

/** Takes away what was sent, and leaves whatever has been typed since. */
export function sent(words) {
  write(message.value.startsWith(words) ? message.value.slice(words.length) : message.value);
  attach([]);
}

message.addEventListener("input", grow);
message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (message.value.trim()) box.form.requestSubmit();
});
picker.addEventListener("change", () => attach([...attached, ...picker.files]));
box.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
box.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  attach([...attached, ...event.dataTransfer.files]);
});
