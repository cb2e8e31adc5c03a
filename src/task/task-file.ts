import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { Fault, fileProblem, messageOf } from "../base/errors.js";
import { toUtf8 } from "../base/text.js";
import { type TaskFile, taskSchema } from "./schema.js";

const MAX_BYTES = 2 ** 20;
const QUOTING = "Indent with spaces, and quote a value that holds `: ` or starts with `*` or `{`.";
const NAME = /^task\.ya?ml$/i;

export class MalformedTask extends Fault {
  constructor(readonly problems: string[]) {
    super("task_malformed", problems.join("\n"));
  }
}

export interface LoadedTaskFile {
  folder: string;
  values: TaskFile;
  /** A problem with the value at a dotted key, as `file:line: key: cause`. */
  problem(key: string, cause: string): string;
}

function findTaskFile(given: string): string {
  try {
    if (NAME.test(basename(given)) && statSync(given).isFile()) return given;
    if (!statSync(given).isDirectory()) throw new Error("it is not a folder");
    const names = readdirSync(given).filter((name) => NAME.test(name));
    if (names.length !== 1)
      throw new Error(names.length ? `it holds both ${names.join(" and ")}` : "it holds no task.yaml");
    return join(given, names[0] as string);
  } catch (error) {
    throw new MalformedTask([`Cannot read the task ${given}: ${fileProblem(error)}.`]);
  }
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
  let [node, offset]: [unknown, number] = [document.contents, 0];
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : undefined;
    const marker = pair?.key ?? item;
    if (isNode(marker)) offset = marker.range?.[0] ?? offset;
    node = pair?.value ?? item;
  }
  return offset;
}

function explain(issue: z.core.$ZodIssue): [path: PropertyKey[], cause: string][] {
  if (issue.code === "unrecognized_keys")
    return issue.keys.map((key) => [[...issue.path, key], "is not a key of a task"]);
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

export function parseTaskFile(bytes: Buffer, path: string): LoadedTaskFile {
  const lines = new LineCounter();
  const sameKey = (a: unknown, b: unknown): boolean => keyName(a) === keyName(b);
  const text = toUtf8(bytes).toString().replace(/\r\n?/g, "\n");
  const at = (offset: number): string => `${path}:${Math.max(1, lines.linePos(offset).line)}`;
  let document: Document;
  let data: unknown;
  try {
    document = parseDocument(text, { lineCounter: lines, prettyErrors: false, uniqueKeys: sameKey, logLevel: "error" });
    const [error] = document.errors;
    if (error) throw new MalformedTask([`${at(error.pos[0])}: this is not valid YAML: ${error.message}. ${QUOTING}`]);
    tidyKeys(document);
    data = document.toJS();
  } catch (error) {
    if (error instanceof MalformedTask) throw error;
    throw new MalformedTask([
      `${at(Math.max(0, text.search(/[[,:-] *\*/)))}: this is not valid YAML: ${messageOf(error)}. ${QUOTING}`,
    ]);
  }
  if (!isMap(document.contents))
    throw new MalformedTask([`${path}:1: it must be a map of keys, starting with \`format: 1\`.`]);

  const locate = (key: PropertyKey[], cause: string): string =>
    `${at(offsetOf(document, key))}: ${key.join(".")}: ${cause}.`;
  const parsed = taskSchema.safeParse(data, { reportInput: true });
  if (!parsed.success)
    throw new MalformedTask(parsed.error.issues.flatMap(explain).map(([key, cause]) => locate(key, cause)));
  return { folder: dirname(path), values: parsed.data, problem: (key, cause) => locate(key.split("."), cause) };
}

export function readTaskFile(given: string): LoadedTaskFile {
  const path = findTaskFile(given);
  let bytes: Buffer;
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
    bytes = readFileSync(path);
  } catch (error) {
    throw new MalformedTask([`Cannot read ${path}: ${fileProblem(error)}.`]);
  }
  return parseTaskFile(bytes, path);
}
