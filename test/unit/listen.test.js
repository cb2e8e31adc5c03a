import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "undici";
import { listen } from "../../dist/net/listen.js";

test("a connection still answers after an upload was refused part of the way through", async (t) => {
  async function refuseUploads(request) {
    if (request.method === "GET") return new Response("ok");
    await request.body.getReader().read();
    await sleep(30);
    return new Response("full", { status: 507 });
  }
  const server = await listen(refuseUploads, { host: "127.0.0.1", port: 0 });
  const client = new Client(server.url);
  t.after(() => client.destroy().then(server.close));
  const refused = await client.request({ path: "/", method: "POST", body: Buffer.alloc(2 ** 20) });
  assert.deepEqual([refused.statusCode, await refused.body.text()], [507, "full"]);
  const next = await client.request({ path: "/", method: "GET" });
  assert.equal(await next.body.text(), "ok");
});
