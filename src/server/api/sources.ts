import { z } from "zod";
import { allowedFolder } from "../../cases/intake/folders.js";
import { importedReportSchema } from "../../cases/intake/reports.js";
import { addedPackagesSchema } from "../../cases/intake/supplies.js";
import { commandsSchema, inventorySchema, sourceSchema } from "../../cases/sources.js";
import { fixSchema, packageSchema } from "../../cases/supplies.js";
import { taskLineSchema } from "../../task/catalogue.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, DONE, param, route, searchSchema, uploadSchema } from "../route.js";

const SOURCE = "/api/sources/:name";
const name = z.string().max(100).optional().describe("The file's or the folder's own name, unless given");
const follows = z
  .string()
  .max(100)
  .optional()
  .describe("The source to take settings from, or `none`. The project's latest version, unless given");

export function sourceRoutes({ caseStore, runIntake, sourceRoots }: ServerContext): ApiRoute[] {
  const { sources, supplies, catalogue } = caseStore;
  return [
    route({
      method: "GET",
      path: "/api/sources",
      least: "viewer",
      summary: "The registered sources, and the folders from which more may be",
      returns: z.object({ sources: z.array(sourceSchema), roots: z.array(z.string()) }),
      answer: () => ({ sources: sources.list(), roots: sourceRoots }),
    }),
    route({
      method: "POST",
      path: "/api/sources",
      least: "analyst",
      summary: "Register a source from an archive or a git bundle",
      query: uploadSchema.extend({
        name,
        follows,
        ref: z.string().max(200).optional().describe("A bundle's branch, tag or commit"),
      }),
      body: "file",
      returns: sourceSchema,
      answer: ({ caller, query, body }) =>
        runIntake(caller, "addSource", { file: body, name: query.name, ref: query.ref, follows: query.follows }),
    }),
    route({
      method: "POST",
      path: "/api/folders",
      least: "analyst",
      summary: "Register a source from an allowed folder of the appliance",
      body: z.object({ path: z.string().min(1).max(4000), name, follows }),
      returns: sourceSchema,
      answer: ({ caller, body }) =>
        runIntake(caller, "addSource", {
          file: allowedFolder(body.path, sourceRoots, caseStore.home),
          name: body.name,
          follows: body.follows,
        }),
    }),
    route({
      method: "GET",
      path: SOURCE,
      least: "viewer",
      summary: "A source, and the components found in it",
      returns: sourceSchema.extend({ inventory: inventorySchema }),
      answer: (call) => ({
        ...sources.require(param(call, "name")),
        inventory: sources.inventory(param(call, "name")),
      }),
    }),
    route({
      method: "PUT",
      path: `${SOURCE}/commands`,
      least: "analyst",
      summary: "Set how it is built and tested. What is left out is recognised",
      body: commandsSchema,
      returns: sourceSchema,
      answer: (call) => sources.change(call.caller, param(call, "name"), { commands: call.body }),
    }),
    route({
      method: "PUT",
      path: `${SOURCE}/dependencies`,
      least: "analyst",
      summary: "Supply an archive of its node_modules, .deps, vendor or .m2",
      query: uploadSchema,
      body: "file",
      returns: sourceSchema,
      answer: (call) => runIntake(call.caller, "addDependencies", { source: param(call, "name"), file: call.body }),
    }),
    route({
      method: "POST",
      path: `${SOURCE}/scan`,
      least: "analyst",
      summary: "Match its components with the imported advisories",
      returns: importedReportSchema,
      answer: (call) => runIntake(call.caller, "scanSource", { source: param(call, "name") }),
    }),
    route({
      method: "DELETE",
      path: SOURCE,
      least: "analyst",
      summary: "Remove a source that has no cases",
      returns: DONE,
      answer(call) {
        sources.remove(call.caller, param(call, "name"));
        return {};
      },
    }),
    route({
      method: "GET",
      path: "/api/packages",
      least: "viewer",
      summary: "The releases that have been carried in",
      query: searchSchema,
      returns: z.object({ packages: z.array(packageSchema), total: z.int() }),
      answer: ({ query }) => caseStore.packages.search(query.q, query),
    }),
    route({
      method: "POST",
      path: "/api/packages",
      least: "analyst",
      summary: "Supply a release archive, or an archive of them",
      query: uploadSchema,
      body: "file",
      returns: addedPackagesSchema,
      answer: ({ caller, body }) => runIntake(caller, "addPackages", { files: [body] }),
    }),
    route({
      method: "GET",
      path: "/api/fixes",
      least: "viewer",
      summary: "The upstream fixes that have been carried in",
      returns: z.object({ fixes: z.array(fixSchema) }),
      answer: () => ({ fixes: supplies.fixes() }),
    }),
    route({
      method: "POST",
      path: "/api/fixes",
      least: "analyst",
      summary: "Supply upstream's fix for an advisory, as a patch",
      query: uploadSchema.extend({ advisory: z.string().max(200) }),
      body: "file",
      returns: fixSchema,
      answer: ({ caller, query, body }) => runIntake(caller, "addFix", { advisory: query.advisory, file: body }),
    }),
    route({
      method: "DELETE",
      path: "/api/supplies/:sha256",
      least: "analyst",
      summary: "Remove a package or a fix",
      query: z.object({
        advisory: z.string().max(200).optional().describe("For a patch that several advisories share"),
      }),
      returns: DONE,
      answer(call) {
        supplies.remove(call.caller, param(call, "sha256"), call.query.advisory);
        return {};
      },
    }),
    route({
      method: "GET",
      path: "/api/tasks",
      least: "viewer",
      summary: "The tasks whose reproducers and fixes cases borrow",
      returns: z.object({ tasks: z.array(taskLineSchema) }),
      answer: () => ({ tasks: catalogue.list().map(({ folder: _, ...task }) => task) }),
    }),
    route({
      method: "POST",
      path: "/api/tasks/:task/source",
      least: "analyst",
      summary: "Register a task's vulnerable source, to try a case on",
      returns: sourceSchema,
      answer: (call) => runIntake(call.caller, "addTaskSource", { id: param(call, "task") }),
    }),
  ];
}
