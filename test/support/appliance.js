import assert from "node:assert/strict";
import { startServer } from "./server.js";

export const PASSWORD = "seven quiet otters paddle";

/** A server with no model, whose `call` returns a JSON answer and fails the test on a refusal. */
export async function appliance(t, flags, env) {
  const server = await startServer(flags.includes("--endpoint") ? flags : ["--model", "none", ...flags], env);
  t?.after(server.stop);
  async function call(path, options) {
    const response = await server.send(`/api${path}`, options);
    const answer = await response.json();
    assert.equal(response.status, 200, JSON.stringify(answer));
    return answer;
  }
  return { ...server, call };
}

/** Adds an account through the API and signs it in. Returns the headers that a browser would then send. */
export async function signedIn(server, name, role) {
  const { invitation } = await server.call("/users", { body: { name, role } });
  const response = await server.send("/api/invitation/accept", {
    token: null,
    body: { secret: invitation, password: PASSWORD, consent: true },
  });
  return { cookie: response.headers.get("set-cookie").split(";")[0], "x-csrf-token": (await response.json()).csrf };
}

/** A request with these headers and no token. Resolves to its status and, if it was refused, the error's code. */
export async function asking(server, headers, method, path, body) {
  const response = await fetch(server.url + path, { method, headers, body: body && JSON.stringify(body) });
  const text = await response.text();
  return response.ok ? [response.status] : [response.status, JSON.parse(text).error.code];
}
