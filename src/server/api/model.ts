import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { inventory } from "../../model/storage/inventory.js";
import type { BackendCall } from "../backend.js";
import type { ServerContext } from "../context.js";
import { ApiError } from "../errors.js";
import { envelope } from "../openai/request.js";
import { type ApiRoute, param, route } from "../route.js";

/** The name that always means the model in use. */
const ALIAS = "default";

const statusSchema = z.object({
  state: z.enum(["loading", "ready", "degraded", "down", "none"]),
  model: z.string(),
  owner: z.string(),
  path: z.string().optional(),
  context: z.int().nullable(),
  slots: z.object({ busy: z.int(), total: z.int() }),
  waiting: z.object({ interactive: z.int(), background: z.int() }),
  replicas: z.array(
    z.object({
      state: z.string(),
      device: z.string(),
      gpus: z.array(z.string()),
      context: z.int(),
      slots: z.int(),
      busy: z.int(),
      restarts: z.int(),
      problem: z.string().optional(),
    }),
  ),
});

export const machineSchema = z.object({
  status: statusSchema,
  models: z.array(
    z.object({
      id: z.string(),
      state: z.string(),
      default: z.boolean(),
      bytes: z.number(),
      sha256: z.string().optional(),
      licence: z.string().optional(),
      origin: z.string().optional(),
      problem: z.string().optional(),
    }),
  ),
  hardware: z.object({
    cores: z.number(),
    memoryBytes: z.number(),
    freeBytes: z.number(),
    gpus: z.array(z.object({ uuid: z.string(), name: z.string(), memoryBytes: z.number(), freeBytes: z.number() })),
    driver: z.string().optional(),
    trouble: z.string().optional(),
  }),
});

const modelSchema = z.object({
  id: z.string(),
  object: z.literal("model"),
  created: z.int(),
  owned_by: z.string(),
  max_model_len: z.int().nullable(),
});

export function modelRoutes({
  backend,
  metrics,
  modelStore,
  hardware,
  caseStore,
  obstacle,
}: ServerContext): ApiRoute[] {
  const created = Math.floor(Date.now() / 1000);

  async function requireKnown(name: string | null | undefined): Promise<void> {
    if (!name || name === ALIAS || backend.knows(name)) return;
    const { model } = await backend.status();
    if (name === model) return;
    throw new ApiError(
      404,
      "model_not_found",
      `The model ${name} is not served here. Ask for ${model}, or for ${ALIAS}.`,
      { param: "model" },
    );
  }

  async function served(): Promise<z.infer<typeof modelSchema>[]> {
    const { state, model, owner, context } = await backend.status();
    return state === "none" ? [] : [{ id: model, object: "model", created, owned_by: owner, max_model_len: context }];
  }

  const generate = (path: BackendCall["route"]): ApiRoute =>
    route({
      method: "POST",
      path: `/v1/${path}`,
      least: "analyst",
      summary: `OpenAI's ${path}, whole or streamed`,
      body: envelope,
      returns: "application/json",
      async answer({ c, caller, body }) {
        await requireKnown(body.model);
        const priority = caller.background || body.service_tier === "flex" ? "background" : "interactive";
        const { response, ended } = await backend.answer({ route: path, body, priority, signal: c.req.raw.signal });
        c.set("ended", ended);
        return response;
      },
    });

  return [
    route({
      method: "GET",
      path: "/healthz",
      least: "anyone",
      summary: "200 while it serves, 503 while its model loads or is down. `reason` says why cases wait",
      returns: "application/json",
      async answer({ c }) {
        const { state } = await backend.status();
        const reason = obstacle();
        const isServing = state === "ready" || state === "none";
        const servingStatus = reason ? "degraded" : "ok";
        const status = isServing ? servingStatus : state;
        return c.json({ status, reason }, status === "ok" || status === "degraded" ? 200 : 503);
      },
    }),
    route({
      method: "GET",
      path: "/metrics",
      least: "viewer",
      summary: "Prometheus metrics",
      returns: "text/plain",
      answer: async () => metrics.response(await backend.status()),
    }),
    route({
      method: "GET",
      path: "/v1/models",
      least: "viewer",
      summary: "The model in use",
      returns: z.object({ object: z.literal("list"), data: z.array(modelSchema) }),
      answer: async () => ({ object: "list" as const, data: await served() }),
    }),
    route({
      method: "GET",
      path: "/v1/models/:name{.+}",
      least: "viewer",
      summary: "The model in use, by name",
      returns: modelSchema,
      async answer(call) {
        await requireKnown(param(call, "name"));
        const [model] = await served();
        if (!model) throw new ApiError(404, "model_not_found", "No model is loaded.");
        return model;
      },
    }),
    generate("chat/completions"),
    generate("completions"),
    route({
      method: "GET",
      path: "/api/model",
      least: "viewer",
      summary: "The model's state, replicas and queue",
      returns: statusSchema,
      answer: () => backend.status(),
    }),
    route({
      method: "PUT",
      path: "/api/model",
      least: "admin",
      summary: "Change to a stored model, and make it the default",
      body: z.object({ id: z.string().max(100) }),
      returns: statusSchema,
      async answer({ caller, body }) {
        const { audit } = caseStore.store;
        await backend.use(body.id).catch((error: unknown) => {
          audit.record(caller, "model.use", body.id, { reason: messageOf(error) }, "refused");
          throw error;
        });
        audit.record(caller, "model.use", body.id);
        return backend.status();
      },
    }),
    route({
      method: "GET",
      path: "/api/machine",
      least: "viewer",
      summary: "The stored models, the GPUs, and what runs on them",
      returns: machineSchema,
      async answer() {
        const found = await hardware();
        return {
          status: await backend.status(),
          models: inventory(modelStore, found).filter(({ state }) => state !== "available"),
          hardware: found,
        };
      },
    }),
  ];
}
