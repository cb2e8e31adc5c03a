import { z } from "zod";
import { userChangeSchema, userSchema } from "../../accounts/users.js";
import { Fault } from "../../base/errors.js";
import { chainSchema, entrySchema } from "../../store/audit.js";
import { ROLES, reaches } from "../../store/roles.js";
import { settingsSchema } from "../../store/settings.js";
import type { TokenRecord } from "../../store/tokens.js";
import type { ServerContext } from "../context.js";
import type { Caller } from "../route.js";
import { type ApiRoute, DONE, param, route, searchSchema } from "../route.js";

export const tokenSchema = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  background: z.boolean(),
  owner: z.string().nullable(),
  createdAt: z.string(),
  revokedAt: z.string().nullable(),
});

const invitedSchema = z.object({
  user: userSchema,
  invitation: z.string().describe("The link is /#/welcome/ and this. It works once, for 24 hours"),
});

export const auditPageSchema = z.object({
  entries: z.array(entrySchema),
  forwarding: z.object({ collector: z.string(), waiting: z.int(), problem: z.string().nullable() }).nullable(),
});

export function adminRoutes({ caseStore, users, runIntake, forwarder }: ServerContext): ApiRoute[] {
  const { tokens, audit, settings } = caseStore.store;
  const tokensOf = ({ role, name, account }: Caller): TokenRecord[] =>
    tokens.list().filter(({ owner }) => role === "admin" || (account && owner === name));
  return [
    route({
      method: "GET",
      path: "/api/tokens",
      least: "analyst",
      summary: "Your API tokens; for an administrator, all",
      returns: z.object({ tokens: z.array(tokenSchema) }),
      answer: ({ caller }) => ({ tokens: tokensOf(caller) }),
    }),
    route({
      method: "POST",
      path: "/api/tokens",
      least: "analyst",
      summary: "Make a token that speaks for you. It needs a session, or an administrator's token",
      body: z.object({ name: z.string().max(100), role: z.enum(ROLES), background: z.boolean().default(false) }),
      returns: tokenSchema.extend({ token: z.string() }),
      answer({ caller, body }) {
        // Otherwise, tokens made with a leaked token would still work after it was revoked.
        if (!caller.session && caller.role !== "admin")
          throw new Fault("forbidden", "A token cannot make another. Sign in to make one.");
        if (!reaches(caller.role, body.role))
          throw new Fault("forbidden", `Your role is ${caller.role}, so your token cannot be ${body.role}.`);
        // The new token would have its own name, so one person could use it to approve their own work.
        if (!caller.account && reaches(body.role, "approver"))
          throw new Fault("forbidden", "This token speaks for no account, so it cannot make one that approves.");
        return tokens.create(body, caller, caller.account ? caller.name : null);
      },
    }),
    route({
      method: "DELETE",
      path: "/api/tokens/:token",
      least: "analyst",
      summary: "Revoke one of those tokens, by id",
      returns: DONE,
      answer(call) {
        const token = tokensOf(call.caller).find(({ id }) => id === param(call, "token"));
        if (!token) throw new Fault("not_found", "You have no token with this id.");
        tokens.revoke(token.id, call.caller);
        return {};
      },
    }),
    route({
      method: "GET",
      path: "/api/users",
      least: "admin",
      summary: "The local accounts",
      returns: z.object({ users: z.array(userSchema) }),
      answer: () => ({ users: users.list() }),
    }),
    route({
      method: "POST",
      path: "/api/users",
      least: "admin",
      summary: "Add an account, and get the link by which its owner sets a password",
      body: z.object({ name: z.string().max(200), role: z.enum(ROLES) }),
      returns: invitedSchema,
      answer: ({ caller, body }) => users.add(caller, body.name, body.role),
    }),
    route({
      method: "PATCH",
      path: "/api/users/:user",
      least: "admin",
      summary: "Change an account's role or certificate; unlock, disable or enable it",
      body: userChangeSchema,
      returns: userSchema,
      answer: (call) => users.change(call.caller, param(call, "user"), call.body),
    }),
    route({
      method: "POST",
      path: "/api/users/:user/invitation",
      least: "admin",
      summary: "A new link, for a forgotten password",
      returns: invitedSchema,
      answer: (call) => ({
        invitation: users.invite(call.caller, param(call, "user")),
        user: users.require(param(call, "user")),
      }),
    }),
    route({
      method: "GET",
      path: "/api/audit",
      least: "admin",
      summary: "The audit log, newest first",
      query: searchSchema.omit({ offset: true }).extend({ before: z.coerce.number().int().optional() }),
      returns: auditPageSchema,
      answer: ({ query }) => ({ entries: audit.latest(query), forwarding: forwarder?.status ?? null }),
    }),
    route({
      method: "POST",
      path: "/api/audit/verify",
      least: "admin",
      summary: "Check the audit log's chain",
      returns: chainSchema,
      answer: ({ caller }) => runIntake(caller, "verifyAudit", {}),
    }),
    route({
      method: "GET",
      path: "/api/settings",
      least: "admin",
      summary: "The banners, the notice and retention",
      returns: settingsSchema,
      answer: () => settings.read(),
    }),
    route({
      method: "PATCH",
      path: "/api/settings",
      least: "admin",
      summary: "Change some of them",
      body: settingsSchema.partial(),
      returns: settingsSchema,
      answer: ({ caller, body }) => settings.change(caller, body),
    }),
  ];
}
