import assert from "node:assert/strict";
import OpenAI from "openai";
import { openStore } from "../../dist/store/store.js";
import { ROLES } from "../../dist/store/tokens.js";
import { start, until } from "./cli.js";
import { folderWith } from "./files.js";

export const user = (content) => ({ role: "user", content });
export const CAPITAL = {
  model: "default",
  messages: [user("What is the capital of France?")],
  temperature: 0,
  max_tokens: 12,
};
/** Holds its slot until the client leaves. */
export const ENDLESS = { model: "default", prompt: "Once", max_tokens: null, ignore_eos: true };

/** Starts `cofferdam serve` on a free port, with a token for each role. The caller must `stop` it. */
export async function startServer(flags, given = {}) {
  const env = { COFFERDAM_HOME: folderWith(), ...given };
  const store = openStore(env.COFFERDAM_HOME);
  const create = (role) => store.tokens.create({ name: role, role, background: false }).token;
  const tokens = Object.fromEntries(ROLES.map((role) => [role, create(role)]));
  store.close();
  const { child, output, ended } = start(["serve", "--port", "0", "--json", ...flags], env);
  await until(() => output.stdout.endsWith("\n") || child.exitCode !== null);
  const { url, ...announced } = JSON.parse(output.stdout);
  assert.ok(url, output.stderr);
  const send = (path, { token = tokens.admin, body, method = body === undefined ? "GET" : "POST" } = {}) =>
    fetch(url + path, {
      method,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: body?.constructor === Object ? JSON.stringify(body) : body,
    });
  const clientOf = (apiKey) => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });
  return {
    url,
    env,
    tokens,
    announced,
    child,
    send,
    clientOf,
    client: clientOf(tokens.analyst),
    status: async () => (await send("/api/model")).json(),
    stop() {
      child.kill("SIGTERM");
      return ended;
    },
  };
}

/** A server on one CPU thread, so that tests beside it cannot stall it, for the length of one test. */
export async function serving(t, flags, env) {
  const server = await startServer(
    flags.includes("--endpoint") ? flags : ["--gpu", "off", "--threads", "1", ...flags],
    env,
  );
  t.after(server.stop);
  return server;
}

export const said = async (request) => (await request).choices[0].message.content;

export async function collect(stream) {
  const chunks = [];
  for await (const chunk of await stream) chunks.push(chunk);
  return chunks;
}

/** The value of one series in /metrics. */
export async function metric(server, series) {
  const lines = (await (await server.send("/metrics")).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(`cofferdam_${series} `))?.split(" ")[1] ?? 0);
}
