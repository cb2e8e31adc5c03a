import type { Context } from "hono";
import { z } from "zod";
import type { Session } from "../accounts/sessions.js";
import type { Upload } from "../cases/intake/context.js";
import type { Actor } from "../store/audit.js";
import type { Role } from "../store/roles.js";
import type { TokenHolder } from "../store/tokens.js";

export interface Env {
  /** Set by the listener. `holder` is a caller who needs no token: the home's own user, on its socket. */
  Bindings: { holder?: TokenHolder; address?: string; certificate?: string; secure?: boolean };
  Variables: { caller?: Caller; route?: string; ended?: Promise<unknown> };
}

type Parsed<S> = S extends z.ZodType ? z.output<S> : undefined;

export interface RouteCall<Query = unknown, Body = unknown> {
  c: Context<Env>;
  caller: Caller;
  query: Query;
  body: Body;
}

/** One route: who may call it, what it takes and gives, and what it does. The router and the OpenAPI description both read this. */
export interface ApiRoute<Q = z.ZodObject | undefined, B = z.ZodType | "file" | undefined, R = z.ZodType | string> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  least: Role | "anyone";
  summary: string;
  query?: Q;
  /** JSON of this shape, or the bytes of one file. */
  body?: B;
  /** JSON of this shape, or the media type of a response that the route makes itself. */
  returns: R;
  answer(
    call: RouteCall<Parsed<Q>, B extends "file" ? Upload : Parsed<B>>,
  ): R extends z.ZodType ? z.output<R> | Promise<z.output<R>> : Response | Promise<Response>;
}

/** Checks a route against its own schemas, and then forgets their types. */
export function route<
  R extends z.ZodType | string,
  Q extends z.ZodObject | undefined = undefined,
  B extends z.ZodType | "file" | undefined = undefined,
>(spec: ApiRoute<Q, B, R>): ApiRoute {
  return spec as unknown as ApiRoute;
}

export const DONE = z.object({});

export const pageSchema = z.object({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  offset: z.coerce.number().int().min(0).max(10_000_000).default(0),
});

export const searchSchema = pageSchema.extend({ q: z.string().max(200).default("") });

export const uploadSchema = z.object({
  filename: z
    .string()
    .min(1)
    .max(255)
    .default("the upload")
    .describe("For messages, and to tell what a release archive is"),
});

export const param = ({ c }: RouteCall, name: string): string => c.req.param(name) ?? "";
export const numberParam = (call: RouteCall, name = "id"): number => Number(param(call, name));

export function download(bytes: ConstructorParameters<typeof Response>[0], type: string, filename: string): Response {
  return new Response(bytes, {
    headers: { "content-type": type, "content-disposition": `attachment; filename="${filename}"` },
  });
}

export interface Caller extends Actor {
  role: Role;
  background: boolean;
  /** The token's name, for the log. */
  token?: string;
  /** Whether `name` is a local account's. */
  account: boolean;
  session?: Session & { secret: string };
}
