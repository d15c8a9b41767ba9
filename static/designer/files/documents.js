const form = document.getElementById("upload");

// Without this, choosing the same file again would do nothing.
form.addEventListener("htmx:afterRequest", () => form.reset());
