import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";

/**
 * An OpenAI-compatible server on loopback that plays a script. Each step is a reply's text, a tool call as
 * `[name, arguments]`, or a function that answers the request itself. The last step repeats.
 */
export async function scriptedModel(t, steps) {
  const requests = [];
  const app = new Hono()
    .get("/v1/models", (c) => c.json({ data: [{ id: "scripted" }] }))
    .post("/v1/chat/completions", async (c) => {
      const step = steps[Math.min(requests.length, steps.length - 1)];
      requests.push({ ...(await c.req.json()), authorization: c.req.header("authorization") });
      if (typeof step === "function") return step(c);
      const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
      const call = (part, at) => ({
        index: 0,
        id: at ? undefined : `c${requests.length}`,
        function: { name: at ? undefined : step[0], arguments: part },
      });
      const deltas = Array.isArray(step)
        ? halves(JSON.stringify(step[1] ?? {})).map((part, at) => ({ tool_calls: [call(part, at)] }))
        : halves(step).map((content) => ({ content }));
      const chunks = [
        ...deltas.map((delta) => ({ choices: [{ delta }] })),
        { choices: [{ delta: {}, finish_reason: "stop" }] },
        {
          choices: [],
          usage: { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 40 } },
        },
      ];
      return streamSSE(c, async (stream) => {
        for (const data of [...chunks.map((chunk) => JSON.stringify(chunk)), "[DONE]"]) await stream.writeSSE({ data });
      });
    });
  return { url: `${await listen(t, app)}/v1`, requests };
}

export async function listen(t, app) {
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const block = (search, replace) => `<<<<<<< SEARCH\n${search}=======\n${replace}>>>>>>> REPLACE\n`;
