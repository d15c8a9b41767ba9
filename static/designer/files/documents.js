// The upload's progress bar.
const form = document.getElementById("upload");
const bar = form.querySelector("progress");

form.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  bar.hidden = false;
  bar.removeAttribute("value");
  xhr.upload.addEventListener("progress", ({ loaded, total }) => (bar.value = loaded / total));
});

form.addEventListener("htmx:afterRequest", () => {
  bar.hidden = true;
  form.reset(); // or choosing the same file again would do nothing
});
