import assert from "node:assert/strict";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { z } from "zod";
import { JSON_CALLS } from "../../dist/model/chat/calls.js";
import { grammarFor } from "../../dist/model/chat/constraint.js";
import { FORMATS } from "../../dist/model/grammar/strings.js";
import { SEEDED } from "../support/files.js";
import { derive, matcher } from "../support/gbnf.js";

const ajv = addFormats(new Ajv({ strict: false, ownProperties: true, validateSchema: false }));
const grammarOf = (schema, strict = true) => grammarFor({ shape: { schema, strict } }, JSON_CALLS);
const some = (fields) =>
  fc.record(fields, { requiredKeys: Object.keys(fields).slice(0, 1) }).map((each) => ({ ...each }));

const bound = fc.oneof(
  fc.integer({ min: -1200, max: 1200 }),
  fc.integer({ min: -9999, max: 9999 }).map((n) => n / 1000),
);
const name = fc.constantFrom("a", "b", 'q"', "é", "type", "constructor");
const PATTERNS = ["^CVE-\\d{4}-\\d{4,7}$", "^[^a-z]+$", "a|b$", '^(\\w+\\.)?"\\\\$', "^\\S\\s.$"];
const { schema: schemas } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    some({ type: fc.constantFrom("integer", "number"), minimum: bound, exclusiveMaximum: bound }),
    some({ type: fc.constantFrom("integer", "number"), exclusiveMinimum: bound, maximum: bound }),
    some({
      type: fc.constantFrom("string", ["string", "null"], "boolean"),
      minLength: fc.nat(3),
      maxLength: fc.nat(20),
    }),
    some({ pattern: fc.constantFrom(...PATTERNS), maxLength: fc.nat(20) }),
    some({ format: fc.constantFrom(...FORMATS.keys()) }),
    some({
      enum: fc.array(fc.constantFrom(1, 1.5, "x", "\b\n", null, [1]), { minLength: 1 }),
      type: fc.constantFrom("string", "integer"),
    }),
    some({
      items: tie("schema"),
      prefixItems: fc.array(tie("schema"), { maxLength: 2 }),
      minItems: fc.nat(3),
      maxItems: fc.nat(4),
    }),
    some({
      properties: fc.dictionary(name, tie("schema")),
      required: fc.uniqueArray(name),
      additionalProperties: fc.constantFrom(false, { type: "null" }),
    }),
    some({ anyOf: fc.array(tie("schema"), { minLength: 1, maxLength: 3 }) }),
    some({ allOf: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }) }),
  ),
}));

test("whatever a strict schema's grammar allows is valid by that schema", () => {
  let checked = 0;
  fc.assert(
    fc.property(schemas, fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()))), (schema, numbers) => {
      let grammar;
      try {
        grammar = grammarOf(schema);
      } catch (error) {
        return assert.match(error.message, /allows no value|cannot be enforced/);
      }
      const valid = ajv.compile(schema);
      for (let times = 0; times < 8; times++) {
        const text = derive(grammar, (below) => numbers.next().value % below);
        if (text !== undefined && ++checked)
          assert.ok(valid(JSON.parse(text)), `${text}: ${ajv.errorsText(valid.errors)}`);
      }
    }),
    SEEDED,
  );
  assert.ok(checked > 1000, `only ${checked}`);
});

test("llama.cpp takes a number exactly when it is within the bounds", async () => {
  await fc.assert(
    fc.asyncProperty(bound, bound, bound, fc.constantFrom("integer", "number"), async (a, b, other, type) => {
      const schema = { type, minimum: Math.min(a, b), exclusiveMaximum: Math.max(a, b) + 1 };
      const matches = await matcher(grammarOf(schema));
      const valid = ajv.compile(schema);
      for (const value of [other, 0, ...[a, b].flatMap((each) => [each - 1, each, each + 1])]) {
        const text = String(Number(value.toFixed(3)));
        assert.equal(matches(text), valid(Number(text)), text);
      }
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("optional properties, unions, recursion and long limits are kept as written", async () => {
  const tree = {
    type: "object",
    properties: { id: { type: "integer" }, kids: { items: { $ref: "#" } } },
    required: ["id"],
  };
  const cases = [
    [
      tree,
      ['{"id":1}', '{\n  "id": 1,\n  "kids": [{"id": 2, "kids": []}]\n}'],
      ["{}", '{"id":1,"kids":[{}]}', '{"id":1,"x":1}'],
    ],
    [{ oneOf: [{ const: "a" }, { type: "null" }] }, ['"a"', "null"], ['"b"']],
    [{ type: "string", nullable: true, maxLength: 2500 }, ["null", `"${"é".repeat(2500)}"`], [`"${"é".repeat(2501)}"`]],
    [{ type: "string", format: "date" }, ['"2024-02-29"'], ['"2023-02-29"', '"2024-04-31"']],
  ];
  for (const [schema, right, wrong] of cases) {
    const matches = await matcher(grammarOf(schema));
    assert.deepEqual([...right, ...wrong].filter(matches), right);
  }
});

test("the schemas that zod, pydantic and Go write for ordinary fields are kept in strict mode", () => {
  const fields = [z.email(), z.uuid(), z.iso.datetime(), z.iso.duration(), z.hostname(), z.ipv6(), z.url()];
  const schemas = [
    ...fields.map((field) => z.toJSONSchema(field)),
    { type: "string", format: "uri", minLength: 1, maxLength: 2083 },
    { type: "string", format: "email", maxLength: 254 },
  ];
  fc.assert(
    fc.property(fc.constantFrom(...schemas), fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()))), (schema, numbers) => {
      const value = JSON.parse(derive(grammarOf(schema), (below) => numbers.next().value % below));
      assert.ok(ajv.validate(schema.pattern ? { pattern: schema.pattern } : schema, value), value);
    }),
    SEEDED,
  );
  assert.equal(grammarOf({ type: "object", properties: null, required: null }), grammarOf({ type: "object" }));
});

test("a schema that cannot be kept is refused with its place, unless it is not strict", () => {
  const loose = { properties: { n: { type: "integer", multipleOf: 3 } } };
  assert.throws(() => grammarOf(loose), /#\/properties\/n uses multipleOf/);
  assert.match(grammarOf(loose, false), /^root ::= /);
  const deep = Array.from({ length: 200 }).reduce((items) => ({ items }), {});
  for (const [schema, message] of [
    [{ $ref: "https://example.invalid/a.json" }, /only references such as/],
    [{ $ref: "#/$defs/absent" }, /not there/],
    [{ $ref: "#" }, /refers to itself/],
    [{ type: "text" }, /#\/type is not valid/],
    [{ type: "integer", minimum: 2, maximum: 1 }, /allows no value/],
    [deep, /nests too deeply/],
  ])
    assert.throws(() => grammarOf(schema, false), { code: "request_invalid", message });
});
