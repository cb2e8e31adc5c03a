import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { Fault, messageOf } from "./errors.js";
import { decodeText, NOT_TEXT } from "./text.js";

const QUOTING = "Indent with spaces, and quote a value that holds `: ` or starts with `*` or `{`.";

interface Form<T> {
  schema: z.ZodType<T>;
  noun: string;
  refuse(problems: string[]): Fault;
}

export interface YamlFile<T> {
  values: T;
  /** A problem with the value at a dotted key, as `file:line: key: cause`. */
  problem(key: string, cause: string): string;
}

/** Keys are read in any letter case, with `-` for `_`, and in either spelling of "behaviour". */
function keyName(key: unknown): string {
  return String(key)
    .toLowerCase()
    .replaceAll("-", "_")
    .replace(/^behavior$/, "behaviour");
}

/** A key with nothing after it counts as absent. */
function tidyKeys(document: Document): void {
  visit(document, {
    Pair(_, pair) {
      if (isScalar(pair.key)) pair.key.value = keyName(pair.key.value);
      return pair.value === null || (isScalar(pair.value) && pair.value.value === null) ? visit.REMOVE : undefined;
    },
  });
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset: number = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : undefined;
    const marker = pair?.key ?? item;
    if (isNode(marker)) offset = marker.range?.[0] ?? offset;
    node = pair?.value ?? item;
  }
  return offset;
}

function explain(issue: z.core.$ZodIssue, noun: string): [path: PropertyKey[], cause: string][] {
  if (issue.code === "unrecognized_keys")
    return issue.keys.map((key) => [[...issue.path, key], `is not a key of a ${noun}`]);
  if (issue.input === undefined && issue.code !== "custom") return [[issue.path, "is missing"]];
  if (issue.code === "invalid_type") {
    const kinds: Record<string, string> = {
      string: "text",
      object: "a map of keys",
      array: "a list",
      int: "a whole number",
    };
    return [[issue.path, `must be ${kinds[issue.expected] ?? `a ${issue.expected}`}`]];
  }
  return [[issue.path, issue.message.replace("Invalid option: expected", "must be").replaceAll('"|"', '", "')]];
}

/** A YAML file that people write by hand. Every problem names its line and key. */
export function parseYamlFile<T>(bytes: Buffer, path: string, { schema, noun, refuse }: Form<T>): YamlFile<T> {
  const lines = new LineCounter();
  const sameKey = (a: unknown, b: unknown): boolean => keyName(a) === keyName(b);
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) throw refuse([`${path}: ${NOT_TEXT}.`]);
  const at = (offset: number): string => `${path}:${Math.max(1, lines.linePos(offset).line)}`;
  let document: Document;
  let data: unknown;
  try {
    document = parseDocument(text, { lineCounter: lines, prettyErrors: false, uniqueKeys: sameKey, logLevel: "error" });
    const [error] = document.errors;
    if (error) throw refuse([`${at(error.pos[0])}: this is not valid YAML: ${error.message}. ${QUOTING}`]);
    tidyKeys(document);
    data = document.toJS();
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw refuse([
      `${at(Math.max(0, text.search(/[[,:-] *\*/)))}: this is not valid YAML: ${messageOf(error)}. ${QUOTING}`,
    ]);
  }
  if (!isMap(document.contents)) throw refuse([`${path}:1: it must be a map of keys, starting with \`format: 1\`.`]);

  const locate = (key: PropertyKey[], cause: string): string =>
    `${at(offsetOf(document, key))}: ${key.join(".")}: ${cause}.`;
  const parsed = schema.safeParse(data, { reportInput: true });
  if (!parsed.success)
    throw refuse(
      parsed.error.issues.flatMap((issue) => explain(issue, noun)).map(([key, cause]) => locate(key, cause)),
    );
  return { values: parsed.data, problem: (key, cause) => locate(key.split("."), cause) };
}
