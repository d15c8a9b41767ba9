// The address holds the view, its filters and what is selected, so that Back and shared links work.
export const parameter = (name) => new URLSearchParams(location.search).get(name);

/** Change some parameters without adding a step to the history. An empty value removes one. */
export function amend(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}
