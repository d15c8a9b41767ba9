// A link to a quote lands on the quote.
addEventListener("load", () => document.querySelector(".file-page mark")?.scrollIntoView({ block: "center" }));
