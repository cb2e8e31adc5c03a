import { z } from "zod";
import { Fault } from "../../base/errors.js";

// JSON Schema, as far as it is read: one level at a time, with references and `allOf` folded in.

const count = z.int().min(0).optional();
const bound = z.number().optional();
const list = z.array(z.unknown()).optional();
const typeName = z.enum(["object", "array", "string", "number", "integer", "boolean", "null"]);
/** Kept as it is: copying it would lose a key named `__proto__`. */
export const anyObject = z.custom<Record<string, unknown>>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "expected an object",
);

const nodeSchema = z.looseObject({
  type: z.union([typeName.transform((name) => [name]), z.array(typeName)]).optional(),
  enum: list,
  $ref: z.string().optional(),
  anyOf: list,
  oneOf: list,
  allOf: list,
  properties: anyObject.optional(),
  required: z.array(z.string()).optional(),
  prefixItems: list,
  minItems: count,
  maxItems: count,
  minLength: count,
  maxLength: count,
  pattern: z.string().optional(),
  format: z.string().optional(),
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: z.union([z.number(), z.boolean()]).optional(),
  exclusiveMaximum: z.union([z.number(), z.boolean()]).optional(),
});
export type Node = z.infer<typeof nodeSchema> & { exclusiveMinimum?: number; exclusiveMaximum?: number };
export type TypeName = z.infer<typeof typeName>;

const MAX_FOLDS = 64;
const ANNOTATIONS =
  /^(\$(?!ref$).*|title|description|default|examples|definitions|deprecated|readOnly|writeOnly|x-.*)$/;

export function refuseSchema(path: string, why: string): never {
  throw new Fault("request_invalid", `The schema at ${path} ${why}.`);
}

function typeOf(value: unknown): TypeName {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : (typeof value as TypeName);
}

const admits = (types: TypeName[], type: TypeName): boolean =>
  types.includes(type) || (type === "integer" && types.includes("number"));

/** One schema document. `onLoose` is called for each keyword that a grammar will not enforce. */
export class Schema {
  constructor(
    readonly root: unknown,
    readonly onLoose: (path: string, keyword: string) => void,
  ) {}

  target(reference: string, path: string): unknown {
    if (!/^#(\/|$)/.test(reference))
      refuseSchema(path, `refers to ${reference}; only references such as #/$defs/name work`);
    let found = this.root;
    for (const step of reference.split("/").slice(1)) {
      const key = step.replace(/(%[0-9a-f]{2})+/gi, (bytes) =>
        Buffer.from(bytes.replaceAll("%", ""), "hex").toString(),
      );
      const name = key.replaceAll("~1", "/").replaceAll("~0", "~");
      if (typeof found !== "object" || !found || !Object.hasOwn(found, name))
        refuseSchema(path, `refers to ${reference}, which is not there`);
      found = (found as Record<string, unknown>)[name];
    }
    return found;
  }

  /** The keywords of one schema, without its annotations, and with older spellings brought up to date. */
  read(schema: unknown, path: string): Node {
    if (typeof schema === "boolean" || schema === undefined) return schema === false ? { enum: [] } : {};
    // Go's clients write null for a keyword that they leave out.
    const given = anyObject.safeParse(schema).data;
    const present = given && Object.entries(given).filter(([key, value]) => value !== null || key === "const");
    const parsed = nodeSchema.safeParse(present ? Object.fromEntries(present) : schema);
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      refuseSchema([path, ...(issue?.path ?? [])].join("/"), `is not valid: ${issue?.message}`);
    }
    const node: Node = Object.fromEntries(Object.entries(parsed.data).filter(([key]) => !ANNOTATIONS.test(key)));
    const { exclusiveMinimum: above, exclusiveMaximum: below } = parsed.data;
    if ("const" in node) node.enum = [node.const];
    if (node.nullable === true) node.type?.push("null");
    if (Array.isArray(node.items)) Object.assign(node, { prefixItems: node.items, items: node.additionalItems });
    if (typeof above === "boolean") node.exclusiveMinimum = above ? node.minimum : undefined;
    if (typeof below === "boolean") node.exclusiveMaximum = below ? node.maximum : undefined;
    return node;
  }

  /** As `read`, with no `$ref` or `allOf` left at the top. */
  flatten(schema: unknown, path: string, folds = { left: MAX_FOLDS }): Node {
    if (folds.left-- === 0) refuseSchema(path, `refers to itself, or joins more than ${MAX_FOLDS} schemas`);
    const { $ref, allOf = [], ...own } = this.read(schema, path);
    const others = [...($ref === undefined ? [] : [this.target($ref, path)]), ...allOf];
    return others.reduce<Node>((sum, other) => this.#intersect(sum, this.flatten(other, path, folds), path), own);
  }

  /** The values of an `enum` that the keywords beside it allow. */
  listed(node: Node, path: string): unknown[] {
    const within = (value: number, min = -Infinity, max = Infinity): boolean => min <= value && value <= max;
    const loose = (...keywords: string[]): true => {
      for (const keyword of keywords) if (node[keyword] !== undefined) this.onLoose(path, `${keyword} beside an enum`);
      return true;
    };
    return (node.enum ?? []).filter((value) => {
      if (node.type && !admits(node.type, typeOf(value))) return false;
      if (typeof value === "string")
        return within([...value].length, node.minLength, node.maxLength) && loose("pattern", "format");
      if (Array.isArray(value))
        return within(value.length, node.minItems, node.maxItems) && loose("items", "prefixItems");
      if (typeOf(value) === "object") return loose("properties", "required", "additionalProperties", "propertyNames");
      if (typeof value !== "number") return true;
      const { minimum, maximum, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = node;
      return within(value, minimum, maximum) && exclusiveMinimum < value && value < exclusiveMaximum;
    });
  }

  #intersect(a: Node, b: Node, path: string): Node {
    const joined: Node = { ...a, ...b };
    const closed = (one: Node, other: Node): boolean =>
      one.additionalProperties !== undefined &&
      Object.keys(other.properties ?? {}).some((name) => !Object.hasOwn(one.properties ?? {}, name));
    if (closed(a, b) || closed(b, a)) this.onLoose(path, "additionalProperties in allOf");
    const longer = (one: Node, other: Node): boolean =>
      other.items !== undefined && (one.prefixItems?.length ?? 0) > (other.prefixItems?.length ?? 0);
    if (longer(a, b) || longer(b, a)) this.onLoose(path, "prefixItems in allOf");
    if (joined.pattern && joined.format && ![a, b].some((each) => each.pattern && each.format))
      this.onLoose(path, "a format and a pattern in allOf");
    for (const key of Object.keys(a).filter((each) => a[each] !== undefined && b[each] !== undefined)) {
      const x = a[key];
      const y = b[key];
      if (JSON.stringify(x) === JSON.stringify(y) || key === "const") continue;
      if (key === "type") {
        const ours = a.type ?? [];
        const theirs = b.type ?? [];
        joined.type = [...ours, ...theirs].filter((type) => admits(ours, type) && admits(theirs, type));
      } else if (key === "enum") {
        joined.enum = a.enum?.filter((value) => b.enum?.some((each) => JSON.stringify(each) === JSON.stringify(value)));
      } else if (key === "required") joined.required = [...(a.required ?? []), ...(b.required ?? [])];
      else if (key === "items") joined.items = { allOf: [x, y] };
      else if (key === "properties") {
        const names = new Set([a, b].flatMap(({ properties }) => Object.keys(properties ?? {})));
        const of = (name: string): unknown[] =>
          [a, b].flatMap(({ properties = {} }) => (Object.hasOwn(properties, name) ? [properties[name]] : []));
        joined.properties = Object.fromEntries(
          [...names].map((name) => [name, of(name).length > 1 ? { allOf: of(name) } : of(name)[0]]),
        );
      } else if (typeof x === "number" && typeof y === "number" && /min|max/i.test(key)) {
        joined[key] = /min/i.test(key) ? Math.max(x, y) : Math.min(x, y);
      } else this.onLoose(path, `${key} twice over`);
    }
    return joined;
  }
}

/** The types that a schema allows: those that it names, or else those that its keywords are about. */
export function typesOf(node: Node): TypeName[] {
  if (node.type) return node.type;
  const has = (pattern: RegExp): boolean => Object.keys(node).some((key) => pattern.test(key));
  if (has(/properties$|^required$/i)) return ["object"];
  if (has(/items$/i)) return ["array"];
  if (has(/Length$|^pattern$|^format$/)) return ["string"];
  return has(/imum$/) ? ["number"] : ["object", "array", "string", "number", "boolean", "null"];
}
