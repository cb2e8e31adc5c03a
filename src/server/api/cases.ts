import { z } from "zod";
import { Fault } from "../../base/errors.js";
import {
  caseLineSchema,
  caseOptionsSchema,
  caseSchema,
  eventSchema,
  filterSchema,
  MAX_SUBMITTED,
  PRIORITIES,
  retryFilterSchema,
  runSchema,
  STATES,
  submittedSchema,
} from "../../cases/shapes.js";
import { casesAsCsv } from "../../cases/spreadsheet.js";
import { fingerprintOf } from "../../evidence/dsse.js";
import { issueEvidence } from "../../evidence/issue.js";
import { publicPem, signingKey } from "../../evidence/key.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, download, numberParam, pageSchema, route } from "../route.js";

const CASE = "/api/cases/:id{[0-9]+}";

export const caseListSchema = z.object({
  cases: z.array(caseLineSchema),
  total: z.int(),
  states: z.record(z.enum(STATES), z.int()).describe("How many in each state match the other filters"),
  obstacle: z.string().optional().describe("Why waiting cases are not being run"),
});

const submissionSchema = caseOptionsSchema.omit({ patch: true, editOf: true, isLatin1: true, test: true }).extend({
  advisories: z
    .union([z.string().max(200_000), z.array(z.string().max(200)).max(MAX_SUBMITTED)])
    .describe("Ids, or any text with ids in it"),
  source: z.string().max(100),
  priority: z.enum(PRIORITIES).optional(),
});

export function caseRoutes({ caseStore, obstacle }: ServerContext): ApiRoute[] {
  const { records, cases } = caseStore;
  return [
    route({
      method: "GET",
      path: "/api/cases",
      least: "viewer",
      summary: "List cases, the most pressing first",
      query: filterSchema.extend(pageSchema.shape),
      returns: caseListSchema,
      answer: ({ query }) => ({ ...records.list(query, query), obstacle: obstacle() }),
    }),
    route({
      method: "GET",
      path: "/api/cases.csv",
      least: "viewer",
      summary: "All the cases that match, safe to open in a spreadsheet",
      query: filterSchema,
      returns: "text/csv",
      answer({ caller, query }) {
        const found = records.list(query).cases;
        caseStore.store.audit.record(caller, "case.export", "cases", { cases: found.length });
        return download(casesAsCsv(found), "text/csv; charset=utf-8", "cases.csv");
      },
    }),
    route({
      method: "POST",
      path: "/api/cases",
      least: "analyst",
      summary: "Submit cases. Sending the same ones again makes no new case",
      body: submissionSchema,
      returns: submittedSchema,
      answer: ({ caller, body: { advisories, source, priority, ...options } }) =>
        cases.submit(caller, [advisories].flat(), source, priority, options),
    }),
    route({
      method: "POST",
      path: "/api/cases/retry",
      least: "analyst",
      summary: "Run again all the cases that ended in one state",
      body: retryFilterSchema,
      returns: z.object({ retried: z.array(z.int()) }),
      answer: ({ caller, body }) => ({ retried: cases.retryAll(caller, body) }),
    }),
    route({
      method: "GET",
      path: CASE,
      least: "viewer",
      summary: "A case, with its latest run",
      returns: caseSchema,
      answer: (call) => records.show(numberParam(call)),
    }),
    route({
      method: "GET",
      path: `${CASE}/events`,
      least: "viewer",
      summary: "Its timeline. Ask again with `after` for what is new",
      query: z.object({ after: z.coerce.number().int().min(0).default(0), limit: pageSchema.shape.limit.default(500) }),
      returns: z.object({ case: caseLineSchema, events: z.array(eventSchema) }),
      answer: (call) => ({
        case: records.line(numberParam(call)),
        events: records.events(numberParam(call), call.query.after, call.query.limit),
      }),
    }),
    route({
      method: "GET",
      path: `${CASE}/runs/:run{[0-9]+}`,
      least: "viewer",
      summary: "One of its runs",
      returns: runSchema,
      answer: (call) => records.run(numberParam(call), numberParam(call, "run")),
    }),
    route({
      method: "GET",
      path: `${CASE}/patch`,
      least: "viewer",
      summary: "The latest run's patch, whatever its verdict",
      returns: "text/x-diff",
      answer(call) {
        const { id, run, verdict } = records.line(numberParam(call));
        const patch = records.patch(id, run);
        if (!patch) throw new Fault("not_found", `Case ${id} has no patch.`);
        return download(patch, "text/x-diff", `case-${id}-${verdict ?? "unjudged"}.diff`);
      },
    }),
    route({
      method: "GET",
      path: `${CASE}/evidence`,
      least: "viewer",
      summary: "Its signed evidence",
      returns: "application/zip",
      async answer(call) {
        const { name, zip } = await issueEvidence(caseStore, call.caller, numberParam(call));
        return download(zip, "application/zip", name);
      },
    }),
    route({
      method: "POST",
      path: `${CASE}/retry`,
      least: "analyst",
      summary: "Run it again: with a hint, by one route, or on a patch of your own",
      body: caseOptionsSchema,
      returns: caseSchema,
      answer: (call) => cases.retry(call.caller, numberParam(call), call.body),
    }),
    route({
      method: "POST",
      path: `${CASE}/cancel`,
      least: "analyst",
      summary: "Stop it, or close one that cannot go on",
      returns: caseSchema,
      answer: (call) => cases.cancel(call.caller, numberParam(call)),
    }),
    route({
      method: "PUT",
      path: `${CASE}/priority`,
      least: "analyst",
      summary: "Move it in the queue",
      body: z.object({ priority: z.enum(PRIORITIES) }),
      returns: caseSchema,
      answer: (call) => cases.prioritise(call.caller, numberParam(call), call.body.priority),
    }),
    route({
      method: "POST",
      path: `${CASE}/decision`,
      least: "approver",
      summary: "Approve or reject its result. Nobody who had a hand in it may",
      body: z.object({
        approved: z.boolean(),
        run: z.int().describe("The run that you read"),
        comment: z.string().trim().max(4000).default(""),
      }),
      returns: caseSchema,
      answer: (call) => cases.decide(call.caller, numberParam(call), call.body),
    }),
    route({
      method: "GET",
      path: "/api/evidence-key",
      least: "viewer",
      summary: "The public key that evidence is checked with",
      returns: z.object({ publicKey: z.string(), fingerprint: z.string() }),
      answer: () => ({
        publicKey: publicPem(signingKey(caseStore.home)),
        fingerprint: fingerprintOf(signingKey(caseStore.home)),
      }),
    }),
  ];
}
