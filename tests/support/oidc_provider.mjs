// oidc-provider on loopback, with one client. Its sign-in page asks for the claims that it should vouch for.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const { modules, client, settings } = JSON.parse(process.argv[2]);
const { default: Provider } = await import(createRequire(`${modules}/`).resolve("oidc-provider"));
const PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Claims <input name="claims"></label><button>Continue</button></form>`;

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const people = new Map();
const provider = new Provider(issuer, {
  ...settings,
  clients: [client],
  claims: { email: ["email", "email_verified", "xms_edov"], profile: ["preferred_username"] },
  cookies: { keys: ["for tests"] },
  features: { devInteractions: { enabled: false }, ...settings.features },
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => people.get(accountId) }),
  renderError: (context, error) => Object.assign(context, { body: error }),
});

async function signIn(request, response) {
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(PAGE);
  const claims = JSON.parse(new URLSearchParams(await text(request)).get("claims"));
  if (claims.error) return provider.interactionFinished(request, response, claims);
  people.set(claims.sub, claims);
  const grant = new provider.Grant({ accountId: claims.sub, clientId: client.client_id });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: claims.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const protocol = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? signIn : protocol)(request, response));
console.log(issuer);
