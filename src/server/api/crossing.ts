import { z } from "zod";
import { loadedSchema } from "../../cases/intake/context.js";
import { requestOptionsSchema, requestSchema } from "../../cases/request.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, route, uploadSchema } from "../route.js";

export function crossingRoutes({ runIntake }: ServerContext): ApiRoute[] {
  return [
    route({
      method: "POST",
      path: "/api/request",
      least: "analyst",
      summary: "Export a request for all that the waiting cases lack",
      body: requestOptionsSchema,
      returns: requestSchema,
      answer: ({ caller, body }) => runIntake(caller, "exportRequest", body),
    }),
    route({
      method: "POST",
      path: "/api/bundles",
      least: "analyst",
      summary: "Load a content bundle from an archive of its folder, and queue the cases that waited for it",
      query: uploadSchema.extend({
        key: z
          .string()
          .max(4000)
          .optional()
          .describe("The public key that signed it, in PEM. An installed site uses its own keys"),
      }),
      body: "file",
      returns: loadedSchema,
      answer: ({ caller, query, body }) => runIntake(caller, "loadBundle", { file: body, key: query.key }),
    }),
  ];
}
