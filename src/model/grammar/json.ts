import { numberRule } from "./numbers.js";
import { type GrammarRules, grammarLiteral } from "./rules.js";
import { type Node, refuseSchema, Schema, type TypeName, typesOf } from "./schema.js";
import { anyText, FORMATS, patternText } from "./strings.js";

export interface Shape {
  schema: unknown;
  /** Refuse a keyword that cannot be enforced, rather than leave it to the model. */
  strict: boolean;
}

export interface ObjectProperty {
  name: string;
  schema: unknown;
  required: boolean;
}

const MAX_DEPTH = 100;
const MAX_VISITS = 20_000;
const UNENFORCED =
  /^(not|if|multipleOf|uniqueItems|contains|patternProperties|(min|max)Properties|dependen(cies|tRequired|tSchemas))$/;
const QUOTE = String.raw`"\""`;

/** Turns a JSON schema into rules that only a valid value matches. Properties come in the schema's order. */
export class JsonGrammar {
  readonly schema: Schema;
  readonly #known = new Map<string, string>();
  readonly #comma: string;
  readonly #margin: string;
  #visits = 0;
  #depth = 0;

  /** `compact` allows only the spacing that chat templates write, so that a reply matches the next prompt. */
  constructor(
    private readonly rules: GrammarRules,
    { schema, strict }: Shape,
    spacing: "compact" | "free",
  ) {
    this.schema = new Schema(schema, (path, keyword) => {
      if (strict) refuseSchema(path, `uses ${keyword}, which cannot be enforced. Remove it, or set strict to false`);
    });
    this.#margin = spacing === "free" ? rules.add("", '" "', String.raw`"\n" [ \t]{0,32}`) : "";
    this.#comma = spacing === "free" ? `"," ${this.#margin}` : '", "';
  }

  /** The rule for a value of the whole schema, or of a part of it. */
  value(schema: unknown, path: string): string {
    return this.#rule(schema, path) ?? refuseSchema(path, "allows no value");
  }

  /** An object's properties. A required name that `properties` leaves out is one too. */
  members({ properties = {}, required = [], additionalProperties }: Node): ObjectProperty[] {
    const names = [...new Set([...Object.keys(properties), ...required])];
    return names
      .map((name) => ({
        name,
        schema: Object.hasOwn(properties, name) ? properties[name] : additionalProperties,
        required: required.includes(name),
      }))
      .filter((member) => member.required || member.schema !== false);
  }

  #rule(schema: unknown, path: string): string | undefined {
    if (++this.#visits > MAX_VISITS || this.#depth > MAX_DEPTH) refuseSchema("#", "is too large, or nests too deeply");
    // A schema that is met again inside itself refers back to its own rule.
    const key = JSON.stringify(this.schema.read(schema, path));
    const known = this.#known.get(key);
    if (known !== undefined) return known || undefined;
    const { name, define } = this.rules.reserve();
    this.#known.set(key, name);
    this.#depth++;
    const alternatives = this.#alternatives(this.schema.flatten(schema, path), path);
    this.#depth--;
    define(alternatives.join(" | ") || '""');
    if (alternatives.length > 0) return name;
    this.#known.set(key, "");
    return undefined;
  }

  #alternatives(node: Node, path: string): string[] {
    for (const [key, value] of Object.entries(node)) {
      if (UNENFORCED.test(key) && value !== false) this.schema.onLoose(path, key);
    }
    const union = node.anyOf ? "anyOf" : "oneOf";
    const { [union]: branches, ...shared } = node;
    if (Array.isArray(branches)) {
      const alone = Object.keys(shared).length === 0;
      return branches.flatMap(
        (each, at) => this.#rule(alone ? each : { allOf: [shared, each] }, `${path}/${union}/${at}`) ?? [],
      );
    }
    if (!node.enum) return [...new Set(typesOf(node))].flatMap((type) => this.#ofType(type, node, path) ?? []);
    return this.schema.listed(node, path).map((value) => grammarLiteral(JSON.stringify(value)));
  }

  #ofType(type: TypeName, node: Node, path: string): string | undefined {
    if (type === "null") return '"null"';
    if (type === "boolean") return '"true" | "false"';
    if (type === "string") return this.#string(node, path);
    if (type === "array") return this.#array(node, path);
    if (type === "object") return this.#object(node, path);
    return numberRule(this.rules, node, type);
  }

  #string({ minLength: min = 0, maxLength: max = Infinity, pattern, format }: Node, path: string): string | undefined {
    if (min > max) return undefined;
    // zod and similar libraries write both a pattern and a format for one rule, so enforcing either is enough.
    for (const source of [pattern, FORMATS.get(format ?? "")]) {
      const text = source !== undefined && patternText(this.rules, source, { min, max });
      if (text) return `${QUOTE} ${text} ${QUOTE}`;
    }
    if (pattern !== undefined) this.schema.onLoose(path, `the pattern ${pattern}`);
    else if (FORMATS.has(format ?? "")) this.schema.onLoose(path, `the format ${format} with these lengths`);
    return `${QUOTE} ${anyText(this.rules, { min, max })} ${QUOTE}`;
  }

  #enclose(open: string, inside: string, close: string): string {
    return `"${open}" ${this.#margin} ${inside} ${this.#margin} "${close}"`;
  }

  #array({ prefixItems = [], items, minItems = 0, maxItems = Infinity }: Node, path: string): string | undefined {
    const leading = prefixItems.slice(0, maxItems).map((each, at) => this.value(each, `${path}/prefixItems/${at}`));
    const item = leading.length < maxItems ? this.#rule(items, `${path}/items`) : undefined;
    const max = item ? maxItems : leading.length;
    if (minItems > max) return undefined;
    if (max === 0) return '"[]"';
    const first = leading.length > 0 ? leading : [item];
    const more = item
      ? this.rules.repeat(`${this.#comma} ${item}`, Math.max(0, minItems - first.length), max - first.length)
      : "";
    const filled = this.#enclose("[", `${first.join(` ${this.#comma} `)} ${more}`, "]");
    return minItems === 0 && leading.length === 0 ? `${filled} | "[]"` : filled;
  }

  #object(node: Node, path: string): string | undefined {
    const colon = this.#margin ? '":" " "?' : '": "';
    const members = this.members(node);
    if (members.length === 0) {
      // Only an object that names no properties takes others: a grammar cannot keep a free name from repeating a fixed one.
      const open = node.additionalProperties !== undefined || !node.properties;
      const value = open && this.#rule(node.additionalProperties, `${path}/additionalProperties`);
      if (!value) return '"{}"';
      const entry = `${this.value({ allOf: [{ type: "string" }, node.propertyNames ?? {}] }, path)} ${colon} ${value}`;
      return `${this.#enclose("{", `${entry} ${this.rules.repeat(`${this.#comma} ${entry}`, 0)}`, "}")} | "{}"`;
    }
    if (node.propertyNames) this.schema.onLoose(path, "propertyNames beside properties");
    const entries = members.map(({ name, schema, required }) => ({
      rule: `${grammarLiteral(JSON.stringify(name))} ${colon} ${this.value(schema, `${path}/properties/${name}`)}`,
      required,
    }));
    return this.#enclose("{", this.rules.series(entries, this.#comma), "}");
  }
}
