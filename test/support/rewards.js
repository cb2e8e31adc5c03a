import assert from "node:assert/strict";
import { cofferdam, start, until } from "./cli.js";

let made = 0;

/** Starts `reward serve`. `stop` ends it, and checks that it ended well. */
export async function rewardServer(args, env = {}) {
  const tokenFor = async (role) =>
    (await cofferdam(["token", "create", `trainer-${process.pid}-${made++}`, "--role", role], env)).json.token;
  const token = await tokenFor("analyst");
  const { child, output, ended } = start(["reward", "serve", ...args.map(String), "--port", "0", "--json"], env);
  await until(() => output.stdout.endsWith("}\n") || child.exitCode !== null);
  const { url } = JSON.parse(output.stdout);
  assert.ok(url, output.stdout);
  async function call(method, path, body, bearer = token) {
    const headers = bearer ? { authorization: `Bearer ${bearer}` } : {};
    const response = await fetch(new URL(path, `${url}/api/rewards/`), { method, headers, body: JSON.stringify(body) });
    return { status: response.status, headers: response.headers, ...(await response.json()) };
  }
  return {
    url,
    token,
    tokenFor,
    call,
    score: async (...items) => (await call("POST", "score", { items })).results,
    reset: (task) => call("POST", "episodes", { task }),
    step: ({ episode, turn }, reply) => call("POST", `episodes/${episode}/step`, { turn, ...reply }),
    health: () => call("GET", "/healthz"),
    async stop() {
      child.kill();
      const { status, stderr } = await ended;
      assert.equal(status, 0, stderr);
    },
  };
}
