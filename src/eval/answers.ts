import { z } from "zod";
import { Fault } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { unattempted } from "./attempt.js";
import { parsedAt, rowsAt, textAt } from "./files.js";
import type { Ended } from "./runs.js";
import type { SuiteTask } from "./suite.js";

const text = z.union([z.string(), z.number().transform(String)]).nullish();
/** Our own names, then PatchEval's and SWE-bench's. */
const rowSchema = z.object({
  task: text,
  cve: text,
  instance_id: text,
  answer: text,
  fix_patch: text,
  model_patch: text,
  encoding: z.enum(["text", "base64"]).default("text"),
});

/** Reads rows from JSON Lines, a JSON array, a single object, or SWE-bench's object of rows keyed by id. */
function rowsIn(path: string): unknown[] {
  const rows = rowsAt(path);
  if (rows[0] !== undefined && rows.length > 1) return rows;
  let whole: unknown = rows[0] ?? undefined;
  if (whole === undefined && rows.length > 1 && textAt(path).trimStart().startsWith("{\n"))
    whole = parsedAt(path, JSON.parse);
  const keyed = z.record(z.string(), z.looseObject({})).safeParse(whole).data;
  if (keyed) return Object.entries(keyed).map(([task, row]) => ({ task, ...row }));
  return whole ? [whole] : rows;
}

/** Answers that were made elsewhere, as attempts that wait for their grades. A chosen task with no row has no answer. */
export function readAnswers(path: string, all: SuiteTask[], chosen: SuiteTask[]): Ended[] {
  const ids = new Set(all.map(({ id }) => id.toLowerCase()));
  const answers = new Map<string, Buffer | null>();
  for (const [index, row] of rowsIn(path).entries()) {
    const refuse = (cause: string): Fault => new Fault("input_malformed", `${path}, row ${index + 1}: ${cause}.`);
    const { data } = rowSchema.safeParse(row);
    const task = (data?.task ?? data?.cve ?? data?.instance_id)?.trim().toLowerCase();
    const given = [data?.answer, data?.fix_patch, data?.model_patch].find((each) => each !== undefined);
    if (!data || !task || given === undefined) throw refuse("expected an object with `task` and `answer`");
    if (!ids.has(task)) throw refuse(`the suite has no task ${oneLine(task)}`);
    if (answers.has(task)) throw refuse(`${task} has an answer already`);
    if (data.encoding === "base64" && /[^\w\s+/=-]/.test(given ?? "")) throw refuse("its answer is not base64");
    answers.set(task, given === null ? null : Buffer.from(given, data.encoding === "base64" ? "base64" : "utf8"));
  }
  if (answers.size === 0) throw new Fault("input_malformed", `${path} holds no answer.`);
  return chosen.map(({ id }) => ({ ...unattempted(id, 1, "supplied"), answer: answers.get(id.toLowerCase()) ?? null }));
}
