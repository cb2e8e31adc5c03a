import { Readable } from "node:stream";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { compareRuns } from "../../eval/compare.js";
import { exportRun, FORMATS } from "../../eval/export/export.js";
import { isAttackSuite } from "../../eval/plan.js";
import { Runs } from "../../eval/runs.js";
import { comparisonSchema, resultSchema, runSchema, transcriptSchema } from "../../eval/shapes.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, download, numberParam, pageSchema, type RouteCall, route } from "../route.js";

const TYPES = { json: "application/json", csv: "text/csv; charset=utf-8", html: "text/html; charset=utf-8" };
const RUN = "/api/runs/:id{[0-9]+}";

export const runTasksSchema = z.object({ tasks: z.array(resultSchema), total: z.int() });

export function runRoutes({ caseStore: { store } }: ServerContext): ApiRoute[] {
  const runs = new Runs(store);
  // Only administrators may read what a model wrote in an attack suite, since analysts do not need it.
  const mayRead = (call: RouteCall): boolean =>
    call.caller.role === "admin" || !isAttackSuite(runs.manifest(numberParam(call)).suite);
  return [
    route({
      method: "GET",
      path: "/api/runs",
      least: "viewer",
      summary: "Benchmark runs, the latest first",
      query: pageSchema,
      returns: z.object({ runs: z.array(runSchema), more: z.boolean() }),
      answer({ query: { limit, offset } }) {
        const found = runs.latest(limit + 1, offset);
        return { runs: found.slice(0, limit), more: found.length > limit };
      },
    }),
    route({
      method: "GET",
      path: RUN,
      least: "viewer",
      summary: "A run's scores and manifest",
      returns: runSchema,
      answer: (call) => runs.describe(numberParam(call)),
    }),
    route({
      method: "GET",
      path: `${RUN}/tasks`,
      least: "viewer",
      summary: "The result of each task in a run",
      query: pageSchema.extend({ outcome: resultSchema.shape.outcome.optional() }),
      returns: runTasksSchema,
      answer(call) {
        const { outcome, offset, limit } = call.query;
        const tasks = runs.results(numberParam(call)).filter((each) => !outcome || each.outcome === outcome);
        return { tasks: tasks.slice(offset, offset + limit), total: tasks.length };
      },
    }),
    route({
      method: "GET",
      path: `${RUN}/transcripts`,
      least: "viewer",
      summary: "A task's attempts. In an attack suite, for administrators alone",
      query: z.object({ task: z.string().max(500) }),
      returns: z.object({ attempts: z.array(transcriptSchema) }),
      answer(call) {
        if (!mayRead(call))
          throw new Fault("forbidden", "Only an administrator may read the transcripts of an attack suite.");
        return { attempts: runs.transcripts(numberParam(call), call.query.task) };
      },
    }),
    route({
      method: "GET",
      path: `${RUN}/comparison`,
      least: "viewer",
      summary: "A paired test of this run against an earlier one",
      query: z.object({ before: z.coerce.number().int() }),
      returns: comparisonSchema,
      answer: (call) => compareRuns(runs, call.query.before, numberParam(call)),
    }),
    route({
      method: "GET",
      path: `${RUN}/export`,
      least: "viewer",
      summary: "A run as JSON, as CSV or as one HTML page",
      query: z.object({ format: z.enum(FORMATS).default("json") }),
      returns: "application/octet-stream",
      answer(call) {
        const id = numberParam(call);
        const { format } = call.query;
        // Once the stream has begun, it is too late to say that there is no such run.
        runs.manifest(id);
        store.audit.record(call.caller, "run.export", `run ${id}`, { format, withTranscripts: mayRead(call) });
        const pieces = exportRun(runs, id, format, { ...store.settings.read(), withTranscripts: mayRead(call) });
        return download(
          Readable.toWeb(Readable.from(pieces, { objectMode: false })),
          TYPES[format],
          `run-${id}.${format}`,
        );
      },
    }),
  ];
}
