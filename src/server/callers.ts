import { timingSafeEqual } from "node:crypto";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { sha256 } from "../base/hash.js";
import { reaches } from "../store/roles.js";
import type { BaseServerContext } from "./context.js";
import { ApiError } from "./errors.js";
import type { ApiRoute, Caller, Env } from "./route.js";

const COOKIE = "cofferdam";
const cookieOptions = (c: Context<Env>) =>
  ({
    httpOnly: true,
    sameSite: "Strict",
    path: "/",
    ...(c.env.secure && { secure: true, prefix: "host" as const }),
  }) as const;

export const keepSession = (c: Context<Env>, secret: string): void => setCookie(c, COOKIE, secret, cookieOptions(c));
export const dropSession = (c: Context<Env>): unknown => deleteCookie(c, COOKIE, cookieOptions(c));
export const addressOf = (c: Context<Env>): string => c.env.address ?? "socket";

function unauthenticated(message: string): ApiError {
  return new ApiError(401, "invalid_api_key", message, { headers: { "www-authenticate": "Bearer" } });
}

/**
 * A token made by an account acts as that account: it does not count as a second person, and is limited to the
 * account's current role.
 */
function byToken({ caseStore, users }: BaseServerContext, c: Context<Env>, token: string): Caller {
  const holder = caseStore.store.tokens.holderOf(token);
  const owner = holder?.owner ? users.row(holder.owner) : undefined;
  if (!holder || (holder.owner && (!owner || owner.disabled)))
    throw unauthenticated("The token is unknown or revoked. `cofferdam token create` makes one.");
  const { id, name, role, background } = holder;
  const via = `${addressOf(c)}, token ${id}`;
  return {
    name: owner?.name ?? `token:${name}`,
    via,
    role: owner && !reaches(owner.role, role) ? owner.role : role,
    background,
    token: name,
    account: !!owner,
  };
}

/**
 * Browsers say where a request came from, and a page cannot forge that. Other clients do not have a victim's cookie.
 */
function requireOwnOrigin(c: Context<Env>): void {
  const site = c.req.header("sec-fetch-site");
  const origin = c.req.header("origin");
  const own = site
    ? site === "same-origin" || site === "none"
    : !origin || (URL.canParse(origin) && new URL(origin).host === c.req.header("host"));
  if (!own) throw new ApiError(403, "cross_site", "This request came from another site's page.");
}

function bySession({ sessions }: BaseServerContext, c: Context<Env>): Caller {
  const secret = getCookie(c, COOKIE, c.env.secure ? "host" : undefined);
  const session = secret ? sessions.resume(secret, !c.req.header("x-passive")) : undefined;
  if (!secret)
    throw unauthenticated(
      "Sign in, or send a token as `Authorization: Bearer TOKEN`. `cofferdam token create` makes one.",
    );
  if (!session) throw unauthenticated("The session has ended. Sign in again.");
  if (!["GET", "HEAD"].includes(c.req.method)) {
    requireOwnOrigin(c);
    const sent = Buffer.from(sha256(c.req.header("x-csrf-token") ?? ""));
    const wanted = Buffer.from(sha256(session.csrf));
    if (!timingSafeEqual(sent, wanted))
      throw new ApiError(403, "cross_site", "A change needs the session's `csrf` value in the header X-CSRF-Token.");
  }
  return {
    name: session.name,
    via: addressOf(c),
    role: session.role,
    background: false,
    account: true,
    session: { ...session, secret },
  };
}

function identify(context: BaseServerContext, c: Context<Env>): Caller {
  if (c.env.holder) return { ...c.env.holder, via: "socket", token: c.env.holder.name, account: false };
  const token = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  return token ? byToken(context, c, token) : bySession(context, c);
}

/** Who is calling, if they may call this route. */
export function admit(context: BaseServerContext, c: Context<Env>, { least, method }: ApiRoute): Caller {
  if (least === "anyone") {
    if (method !== "GET") requireOwnOrigin(c);
    return { name: "(unknown)", via: addressOf(c), role: "viewer", background: false, account: false };
  }
  const caller = identify(context, c);
  c.set("caller", caller);
  if (reaches(caller.role, least)) return caller;
  throw new ApiError(
    403,
    "insufficient_permissions",
    `This needs the role ${least}, and ${caller.session ? "yours" : "the token's"} is ${caller.role}.`,
  );
}
