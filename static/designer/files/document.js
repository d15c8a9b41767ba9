// A link to a quote lands on the quote.
addEventListener("load", () => document.querySelector(".file-page mark")?.scrollIntoView({ block: "center" }));

// Enter on the same words goes on to their next match, as in a browser's own search.
const search = document.querySelector('input[name="quote"]');
const next = document.getElementById("next-match");
if (search && next) {
  search.focus({ preventScroll: true });
  search.setSelectionRange(search.value.length, search.value.length);
  search.form.addEventListener("submit", (event) => {
    if (search.value !== search.defaultValue) return;
    event.preventDefault();
    next.click();
  });
}
