import { z } from "zod";
import { productVersion } from "../base/files.js";
import type { ApiRoute } from "./route.js";

const errorSchema = z.object({
  error: z.object({ message: z.string(), type: z.string(), param: z.string().nullable(), code: z.string() }),
});

/** Objects are left open in what we send, since later releases may add fields. */
function schemaOf(schema: z.ZodType): { properties?: Record<string, object>; required?: string[] } {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest as object;
}

const content = (shape: z.ZodType | string): object =>
  typeof shape === "string" ? { [shape]: {} } : { "application/json": { schema: schemaOf(shape) } };

export const plainPath = (path: string): string => path.replace(/\{[^}]*\}/g, "");

function operation({ method, path, least, summary, query, body, returns }: ApiRoute): object {
  const { properties = {}, required = [] } = query ? schemaOf(query) : {};
  const inPath = [...path.matchAll(/:(\w+)(\{\[0-9\])?/g)].map(([, name, digits]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: digits ? "integer" : "string" },
  }));
  return {
    summary,
    operationId: `${method.toLowerCase()}${plainPath(path).replace(/\W+(\w)/g, (_, first: string) => first.toUpperCase())}`,
    "x-least-role": least,
    ...(least === "anyone" && { security: [] }),
    parameters: [
      ...inPath,
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: "query",
        required: required.includes(name),
        schema,
      })),
    ],
    ...(body && {
      requestBody: { required: true, content: content(body === "file" ? "application/octet-stream" : body) },
    }),
    responses: {
      200: { description: "Done", content: content(returns) },
      default: { $ref: "#/components/responses/Refusal" },
    },
  };
}

export function describe(routes: ApiRoute[]): object {
  const paths: Record<string, object> = {};
  for (const each of routes) {
    const path = plainPath(each.path).replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [each.method.toLowerCase()]: operation(each) };
  }
  return {
    openapi: "3.1.0",
    info: {
      title: "Cofferdam",
      version: productVersion(),
      description: "Each role may do all that those before it may: viewer, analyst, approver, admin.",
    },
    security: [{ token: [] }, { session: [] }],
    paths,
    components: {
      responses: {
        Refusal: { description: "Refused, or failed. The message names the cause", content: content(errorSchema) },
      },
      securitySchemes: {
        token: { type: "http", scheme: "bearer" },
        session: {
          type: "apiKey",
          in: "cookie",
          name: "cofferdam",
          description: "Named __Host-cofferdam over TLS. A change also needs the header X-CSRF-Token.",
        },
      },
    },
  };
}
