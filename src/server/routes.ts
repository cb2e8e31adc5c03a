import { type Context, Hono, type MiddlewareHandler } from "hono";
import type { Logger } from "pino";
import { z } from "zod";
import { type Holder, ROLES, type Role, type Tokens } from "../store/tokens.js";
import type { Backend, Call } from "./backend.js";
import { readJson } from "./body.js";
import { asRefusal, Refusal } from "./errors.js";
import type { Metrics } from "./metrics.js";
import { envelope, parse } from "./openai/request.js";

export interface Parts {
  backend: Backend;
  tokens: Tokens;
  metrics: Metrics;
  log: Logger;
}

export interface Env {
  /** Set by the door itself, for a caller who needs no token: the home's own user, on its socket. */
  Bindings: { holder?: Holder };
  Variables: { holder?: Holder; route?: string; ended?: Promise<unknown> };
}

/** The name that always means the model in use. */
const ALIAS = "default";
/** nginx's status for a client that went away. It reaches only the log and the metrics. */
const CLIENT_GONE = 499;

function allow(tokens: Tokens, least: Role): MiddlewareHandler<Env> {
  return (c, next) => {
    const token = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    const holder = c.env.holder ?? (token ? tokens.holderOf(token) : undefined);
    if (!holder) {
      const problem = token ? "The token is unknown or revoked." : "Send a token as `Authorization: Bearer TOKEN`.";
      const headers = { "www-authenticate": "Bearer" };
      throw new Refusal(401, "invalid_api_key", `${problem} \`cofferdam token create\` makes one.`, { headers });
    }
    c.set("holder", holder);
    if (ROLES.indexOf(holder.role) >= ROLES.indexOf(least)) return next();
    throw new Refusal(
      403,
      "insufficient_permissions",
      `This needs the role ${least}, and the token's is ${holder.role}.`,
    );
  };
}

/** Counts and logs each request when its answer has ended. Prompts and replies are never logged. */
function observe({ metrics, log }: Parts): MiddlewareHandler<Env> {
  return async (c, next) => {
    const [started, { signal }] = [performance.now(), c.req.raw];
    await next();
    const { route = "other", holder, ended } = c.var;
    const note = (error: unknown): void => {
      const failure = error === undefined ? c.res.status : asRefusal(error).status;
      const [status, seconds] = [
        error !== undefined && signal.aborted ? CLIENT_GONE : failure,
        (performance.now() - started) / 1000,
      ];
      metrics.answered(route, status, seconds);
      const level = status >= 500 && error ? "error" : c.req.method === "GET" && !error ? "debug" : "info";
      log[level]({ route, status, seconds, token: holder?.name, err: status >= 500 ? error : undefined }, "request");
    };
    if (ended) void ended.then(() => note(undefined), note);
    else note(c.error);
  };
}

export function routes(parts: Parts): Hono<Env> {
  const { backend, tokens, metrics } = parts;
  const created = Math.floor(Date.now() / 1000);
  const app = new Hono<Env>().use(observe(parts));
  const methods = new Map<string, string[]>();

  function route(
    method: string,
    path: string,
    least: Role | "anyone",
    answer: (c: Context<Env>) => Promise<Response>,
  ): void {
    methods.set(path, [...(methods.get(path) ?? []), method]);
    app.on(
      method,
      path,
      (c, next) => {
        c.set("route", path.replace(/\{.*/, ""));
        return least === "anyone" ? next() : allow(tokens, least)(c, next);
      },
      // The reason of a request's abort is a string, and hono handles only errors.
      (c) =>
        answer(c).catch((error: unknown) => Promise.reject(error instanceof Error ? error : new Error(`${error}`))),
    );
  }

  async function requireKnown(name: string | null | undefined): Promise<void> {
    if (!name || name === ALIAS || backend.knows(name)) return;
    const { model } = await backend.status();
    if (name === model) return;
    throw new Refusal(
      404,
      "model_not_found",
      `The model ${name} is not served here. Ask for ${model}, or for ${ALIAS}.`,
      { param: "model" },
    );
  }

  async function model(): Promise<object> {
    const status = await backend.status();
    return { id: status.model, object: "model", created, owned_by: status.owner, max_model_len: status.context };
  }

  const generate =
    (path: Call["route"]) =>
    async (c: Context<Env>): Promise<Response> => {
      const body = parse(envelope, await readJson(c.req.raw));
      await requireKnown(body.model);
      const priority = c.var.holder?.background || body.service_tier === "flex" ? "background" : "interactive";
      const { response, ended } = await backend.answer({ route: path, body, priority, signal: c.req.raw.signal });
      c.set("ended", ended);
      return response;
    };

  route("GET", "/healthz", "anyone", async (c) => {
    const { state } = await backend.status();
    return c.json({ status: state === "ready" ? "ok" : state }, state === "ready" || state === "degraded" ? 200 : 503);
  });
  route("GET", "/metrics", "viewer", async () => metrics.response(await backend.status()));
  route("GET", "/v1/models", "viewer", async (c) => c.json({ object: "list", data: [await model()] }));
  route("GET", "/v1/models/:name{.+}", "viewer", async (c) => {
    await requireKnown(c.req.param("name"));
    return c.json(await model());
  });
  route("POST", "/v1/chat/completions", "analyst", generate("chat/completions"));
  route("POST", "/v1/completions", "analyst", generate("completions"));
  route("GET", "/api/model", "viewer", async (c) => c.json(await backend.status()));
  route("PUT", "/api/model", "admin", async (c) => {
    await backend.use(parse(z.object({ id: z.string().max(100) }), await readJson(c.req.raw)).id);
    return c.json(await backend.status());
  });

  return app
    .notFound((c) => {
      const allowed = methods.get(c.req.path)?.join(", ");
      if (allowed)
        return new Refusal(405, "method_not_allowed", `${c.req.path} takes ${allowed}.`, {
          headers: { allow: allowed },
        }).response();
      return new Refusal(
        404,
        "unknown_url",
        `There is nothing at ${c.req.path.slice(0, 200)}. There are ${[...methods.keys()].filter((path) => !path.includes(":")).join(", ")}.`,
      ).response();
    })
    .onError((error) => asRefusal(error).response());
}
