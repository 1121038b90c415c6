// An authorization server on a free port of loopback, whose URL it writes to the file that is named.
// Whoever is the `login_hint` signs in and agrees to everything, except for nobody@example.org, who refuses.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { argv } from "node:process";

import Provider from "oidc-provider";

const server = createServer();
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const url = `http://127.0.0.1:${port}`;

/** @type {import("oidc-provider").AllClientMetadata} */
const person = {
  application_type: "native",
  grant_types: ["authorization_code", "refresh_token"],
  redirect_uris: ["http://127.0.0.1", "http://localhost"],
};
const company = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
/** @type {import("oidc-provider").AllClientMetadata} */
const withSecret = { client_secret: "client-secret", token_endpoint_auth_method: "client_secret_post" };

const provider = new Provider(url, {
  clients: [
    { client_id: "public", token_endpoint_auth_method: "none", ...person },
    { client_id: "desktop", ...withSecret, ...person },
    { client_id: "company", ...withSecret, ...company },
  ],
  claims: { email: ["email"] },
  conformIdTokenClaims: false,
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    introspection: { enabled: true, allowedPolicy: () => true },
    revocation: { enabled: true },
  },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, email: id }) }),
  issueRefreshToken: () => true,
  expiresWithSession: () => false,
  pkce: { required: () => true },
  // A refresh token that is used twice then ends the whole sign-in.
  rotateRefreshToken: true,
  routes: { authorization: "/authorize" },
});

async function answerForThePerson(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = String(params.login_hint ?? "Ada@example.org");
  if (accountId === "nobody@example.org") {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "she said no" });
  }
  const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
  grant.addOIDCScope(String(params.scope));
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  // Microsoft's server has this prompt, and this one does not.
  request.url = request.url.replace("prompt=select_account", "prompt=login");
  return (request.url.startsWith("/interaction/") ? answerForThePerson : serve)(request, response);
});
writeFileSync(argv[2], url);
