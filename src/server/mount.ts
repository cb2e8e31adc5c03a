import { join } from "node:path";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { oneLine } from "../base/text.js";
import { readJson } from "./body.js";
import { admit } from "./callers.js";
import type { BaseServerContext } from "./context.js";
import { ApiError, asRefusal } from "./errors.js";
import { parse } from "./openai/request.js";
import { describe, plainPath } from "./openapi.js";
import { browserHeaders } from "./pages.js";
import { type ApiRoute, type Env, type RouteCall, route } from "./route.js";
import { withUpload } from "./upload.js";

/** nginx's status for a client that went away. It reaches only the log and the metrics. */
const CLIENT_GONE = 499;

/** Counts and logs each request when its answer has ended. Prompts and replies are never logged. */
function observe({ metrics, log }: BaseServerContext): MiddlewareHandler<Env> {
  return async (c, next) => {
    const started = performance.now();
    const { signal } = c.req.raw;
    await next();
    const { route = "other", caller, ended } = c.var;
    const recordRequest = (error: unknown): void => {
      const failure = error === undefined ? c.res.status : asRefusal(error).status;
      const status = error !== undefined && signal.aborted ? CLIENT_GONE : failure;
      const seconds = (performance.now() - started) / 1000;
      metrics?.answered(route, status, seconds);
      let level: "error" | "debug" | "info" = "info";
      if (status >= 500 && error) level = "error";
      else if (c.req.method === "GET" && !error) level = "debug";
      log[level](
        {
          route,
          status,
          seconds,
          token: caller?.token,
          user: caller?.session?.name,
          err: status >= 500 ? error : undefined,
        },
        "request",
      );
    };
    if (ended) void ended.then(() => recordRequest(undefined), recordRequest);
    else recordRequest(c.error);
  };
}

async function answer(context: BaseServerContext, each: ApiRoute, c: Context<Env>): Promise<Response> {
  const caller = admit(context, c, each);
  // A form's empty field means "any".
  const query =
    each.query && parse(each.query, Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value)));
  const respond = async (body: unknown): Promise<Response> => {
    const result = await (each.answer as (call: RouteCall) => unknown)({ c, caller, query, body });
    return typeof each.returns === "string" ? (result as Response) : c.json(result as object);
  };
  if (each.body !== "file") return respond(each.body && parse(each.body, await readJson(c.req.raw)));
  return withUpload(c.req.raw, join(context.caseStore.home, "uploads"), (path) =>
    respond({ path, name: oneLine(String(query?.filename), 255) }),
  );
}

/** A known caller's attempt at what they may not do goes into the audit log, if the disk allows. */
function refuse({ caseStore, log }: BaseServerContext, error: Error, c: Context<Env>): Response {
  const refusal = asRefusal(error);
  const { caller } = c.var;
  try {
    if (caller && refusal.status === 403)
      caseStore.store.audit.record(
        caller,
        "access",
        `${c.req.method} ${c.req.path}`,
        { cause: refusal.message },
        "refused",
      );
  } catch (err) {
    log.error({ err }, "refusal not audited");
  }
  return refusal.response();
}

function noRouteError(table: ApiRoute[], path: string): ApiError {
  const matches = (pattern: string): boolean =>
    new RegExp(
      `^${pattern.replaceAll(".", "\\.").replace(/:\w+(?:\{(.*?)\})?/g, (_, own?: string) => own?.replace("\\", "") ?? "[^/]+")}$`,
    ).test(path);
  const allow = table.flatMap((each) => (matches(each.path) ? [each.method] : [])).join(", ");
  if (allow) return new ApiError(405, "method_not_allowed", `${path} takes ${allow}.`, { headers: { allow } });
  const known = table.map((each) => each.path).filter((each) => !/^\/api\/|:/.test(each));
  return new ApiError(
    404,
    "unknown_url",
    `There is nothing at ${path.slice(0, 200)}. There are ${known.join(", ")}, and /api/openapi.json lists the rest.`,
  );
}

/** Answers these routes, and describes them at /api/openapi.json. */
export function mount(context: BaseServerContext, given: ApiRoute[]): Hono<Env> {
  const app = new Hono<Env>().use(observe(context), browserHeaders);
  const table: ApiRoute[] = [
    ...given,
    route({
      method: "GET",
      path: "/api/openapi.json",
      least: "anyone",
      summary: "This description",
      returns: "application/json",
      answer: ({ c }) => c.json(describe(table)),
    }),
  ];
  for (const each of table) {
    app.on(each.method, each.path, (c) => {
      c.set("route", plainPath(each.path));
      // The reason of a request's abort is a string, and hono handles only errors.
      return answer(context, each, c).catch((error: unknown) =>
        Promise.reject(error instanceof Error ? error : new Error(`${error}`)),
      );
    });
  }
  return app
    .notFound((c) => noRouteError(table, c.req.path).response())
    .onError((error, c) => refuse(context, error, c));
}
