// The editor's page and its requests.
import { csrfHeaders } from "../../js/requests.js";
import { graphOf } from "../graph/graph.js";

export const editor = document.getElementById("editor");
export const graph = graphOf(document.getElementById("graph"));

const PATIENCE_MS = 20_000;

/** The server understood, and said no. Asking again won't help. */
export class Refusal extends Error {}

/** Posts `fields` (objects go as JSON) to the address in the editor's `data-NAME-url`; without fields, gets it. */
export async function request(name, fields) {
  let body = fields;
  if (fields && !(fields instanceof FormData)) {
    body = new URLSearchParams(
      Object.entries(fields).map(([key, value]) => [key, typeof value === "object" ? JSON.stringify(value) : value]),
    );
  }
  const response = await fetch(editor.dataset[`${name}Url`], {
    method: body ? "POST" : "GET",
    body,
    headers: { ...csrfHeaders, "HX-Request": "true" },
    signal: fields instanceof FormData ? null : AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => null);
  if (!response || response.status >= 500)
    throw new Error("Branchline can't be reached. Check that it is running, then try again.");
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("json")) return response.json();
  if (response.status === 404) throw new Refusal("This agent is gone, or is no longer yours to edit.");
  throw new Refusal(
    type.startsWith("text/plain") ? await response.text() : "You are signed out. Sign in again, then reload this page.",
  );
}
