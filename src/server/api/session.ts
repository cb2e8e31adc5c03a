import type { Context } from "hono";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { ROLES } from "../../store/roles.js";
import { settingsSchema } from "../../store/settings.js";
import { addressOf, dropSession, keepSession } from "../callers.js";
import type { ServerContext } from "../context.js";
import { ApiError } from "../errors.js";
import type { Caller } from "../route.js";
import { type ApiRoute, DONE, type Env, route } from "../route.js";

/** From one address, in one minute. Each try costs a slow hash, and a row in the audit log. */
const MAX_TRIES = 60;

export const siteSchema = settingsSchema.omit({ retentionDays: true }).extend({
  certificate: z.string().nullable().describe("The subject of the client certificate on this connection"),
  certificateUser: z.string().nullable().describe("The account that it signs in"),
  hasAdministrator: z.boolean(),
});

export const sessionSchema = z.object({
  name: z.string(),
  role: z.enum(ROLES),
  csrf: z.string().optional().describe("For the header X-CSRF-Token. A token needs none"),
  idleSeconds: z.number().optional(),
});

const password = z.string().max(1000);
const secret = z.string().max(200);
const consent = z.boolean().optional().describe("True once the site's notice has been shown and accepted");

export function sessionRoutes({ caseStore, users, sessions }: ServerContext): ApiRoute[] {
  const { settings } = caseStore.store;
  let window = { ends: 0, tries: new Map<string, number>() };

  function throttle(c: Context<Env>): void {
    if (Date.now() > window.ends) window = { ends: Date.now() + 60_000, tries: new Map() };
    const tries = (window.tries.get(addressOf(c)) ?? 0) + 1;
    window.tries.set(addressOf(c), tries);
    if (tries > MAX_TRIES)
      throw new ApiError(429, "rate_limit_exceeded", "Too many sign-ins from this address. Wait a minute.", {
        headers: { "retry-after": "60" },
      });
  }

  function startSession(c: Context<Env>, cookie: string): z.infer<typeof sessionSchema> {
    keepSession(c, cookie);
    return sessionSchema.parse(sessions.resume(cookie, true));
  }

  async function signIn(
    c: Context<Env>,
    accepted: boolean | undefined,
    check: () => Promise<string> | string,
  ): Promise<z.infer<typeof sessionSchema>> {
    throttle(c);
    if (settings.read().consent && !accepted)
      throw new Fault("usage", "Accept the site's notice first, and send `consent: true`.");
    return startSession(c, await check());
  }

  function requireSession({ session }: Caller): NonNullable<Caller["session"]> {
    if (session) return session;
    throw new Fault("usage", "This is for a signed-in user. A token has no session.");
  }

  return [
    route({
      method: "GET",
      path: "/api/site",
      least: "anyone",
      summary: "The banners and the notice, for the sign-in page",
      returns: siteSchema,
      answer({ c }) {
        const { retentionDays: _, ...banners } = settings.read();
        const { certificate = null } = c.env;
        const certificateUser = (certificate && sessions.holderOfCertificate(certificate)?.name) || null;
        return { ...banners, certificate, certificateUser, hasAdministrator: users.hasAdministrator() };
      },
    }),
    route({
      method: "GET",
      path: "/api/session",
      least: "viewer",
      summary: "Who is calling",
      returns: sessionSchema,
      answer: ({ caller }) => sessionSchema.parse(caller.session ?? caller),
    }),
    route({
      method: "POST",
      path: "/api/session",
      least: "anyone",
      summary: "Sign in with a password",
      body: z.object({ name: z.string().max(200), password, consent }),
      returns: sessionSchema,
      answer: ({ c, body }) =>
        signIn(c, body.consent, () => sessions.withPassword(addressOf(c), body.name, body.password)),
    }),
    route({
      method: "POST",
      path: "/api/session/certificate",
      least: "anyone",
      summary: "Sign in with the connection's client certificate",
      body: z.object({ consent }),
      returns: sessionSchema,
      answer({ c, body }) {
        const { certificate } = c.env;
        if (!certificate) throw new Fault("usage", "This connection has no client certificate.");
        return signIn(c, body.consent, () => sessions.withCertificate(addressOf(c), certificate));
      },
    }),
    route({
      method: "DELETE",
      path: "/api/session",
      least: "viewer",
      summary: "Sign out",
      returns: DONE,
      answer({ c, caller }) {
        sessions.end(caller, requireSession(caller).secret);
        dropSession(c);
        return {};
      },
    }),
    route({
      method: "PUT",
      path: "/api/session/password",
      least: "viewer",
      summary: "Change your password, which ends your other sessions",
      body: z.object({ current: password, password }),
      returns: sessionSchema,
      async answer({ c, caller, body }) {
        requireSession(caller);
        throttle(c);
        return startSession(c, await sessions.changePassword(caller, body.current, body.password));
      },
    }),
    route({
      method: "POST",
      path: "/api/invitation",
      least: "anyone",
      summary: "Whom a one-time link is for: null for the first administrator",
      body: z.object({ secret }),
      returns: z.object({ name: z.string().nullable() }),
      answer: ({ body }) => ({ name: users.invited(body.secret) }),
    }),
    route({
      method: "POST",
      path: "/api/invitation/accept",
      least: "anyone",
      summary: "Use a one-time link to set a password, and sign in",
      body: z.object({ secret, name: z.string().max(200).default(""), password, consent }),
      returns: sessionSchema,
      answer: ({ c, body }) =>
        signIn(c, body.consent, async () => {
          const { name } = await users.accept(addressOf(c), body.secret, body.name, body.password);
          return sessions.withPassword(addressOf(c), name, body.password);
        }),
    }),
  ];
}
