import { z } from "zod";
import { advisoryLineSchema, advisorySchema, feedSchema, importSchema } from "../../advisories/advisory.js";
import { Fault } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { findingSchema, reportSchema } from "../../cases/findings.js";
import { importedReportSchema } from "../../cases/intake/reports.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, DONE, numberParam, pageSchema, param, route, searchSchema, uploadSchema } from "../route.js";

export function advisoryRoutes({ caseStore, runIntake }: ServerContext): ApiRoute[] {
  const { advisories, findings } = caseStore;
  return [
    route({
      method: "GET",
      path: "/api/advisories",
      least: "viewer",
      summary: "Search advisories by id, package or words",
      query: searchSchema,
      returns: z.object({ advisories: z.array(advisoryLineSchema), more: z.boolean() }),
      answer: ({ query }) => advisories.search(query.q, query),
    }),
    route({
      method: "POST",
      path: "/api/advisories",
      least: "analyst",
      summary: "Import OSV, CVE JSON 5, NVD 2.0, KEV or EPSS, as a file or an archive",
      query: uploadSchema,
      body: "file",
      returns: importSchema,
      async answer({ caller, body }) {
        const result = await runIntake(caller, "addAdvisories", { files: [body] });
        if (result.unreadable.length > 0)
          throw new Fault(
            "input_malformed",
            `No advisory could be read from ${body.name}: ${result.skipped[0]?.reason ?? "it holds none"}.`,
          );
        return result;
      },
    }),
    route({
      method: "GET",
      path: "/api/advisories/:id",
      least: "viewer",
      summary: "All that the feeds say of one flaw, by any of its ids",
      returns: advisorySchema,
      answer(call) {
        const advisory = advisories.find(param(call, "id"));
        if (!advisory) throw new Fault("not_found", `No imported feed has ${oneLine(param(call, "id"))}.`);
        return advisory;
      },
    }),
    route({
      method: "GET",
      path: "/api/feeds",
      least: "viewer",
      summary: "The size and age of each feed",
      returns: z.object({ feeds: z.array(feedSchema) }),
      answer: () => ({ feeds: advisories.feeds() }),
    }),
    route({
      method: "GET",
      path: "/api/reports",
      least: "viewer",
      summary: "The latest 500 reports of findings",
      returns: z.object({ reports: z.array(reportSchema) }),
      answer: () => ({ reports: findings.reports() }),
    }),
    route({
      method: "POST",
      path: "/api/reports",
      least: "analyst",
      summary: "Import a scanner's report, an SBOM, a table or a list of ids",
      query: uploadSchema.extend({ source: z.string().max(100).optional().describe("The source that was scanned") }),
      body: "file",
      returns: importedReportSchema,
      answer: ({ caller, query, body }) => runIntake(caller, "addFindings", { file: body, source: query.source }),
    }),
    route({
      method: "GET",
      path: "/api/reports/:id{[0-9]+}",
      least: "viewer",
      summary: "A report's findings, by KEV, then EPSS, then CVSS",
      query: pageSchema,
      returns: z.object({ report: reportSchema, findings: z.array(findingSchema) }),
      answer: (call) => ({
        report: findings.report(numberParam(call)),
        findings: findings.of(numberParam(call), call.query),
      }),
    }),
    route({
      method: "DELETE",
      path: "/api/reports/:id{[0-9]+}",
      least: "analyst",
      summary: "Remove a report. Its cases stay",
      returns: DONE,
      answer(call) {
        findings.remove(call.caller, numberParam(call));
        return {};
      },
    }),
  ];
}
