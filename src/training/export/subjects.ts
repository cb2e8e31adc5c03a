import type { Advisories } from "../../advisories/advisories.js";
import { Fault } from "../../base/errors.js";
import type { Framing, SuiteName } from "../../eval/shapes.js";
import type { EvalContext, SuiteTask } from "../../eval/suite.js";
import { framedTask } from "../../eval/suites/tasks.js";
import { NO_LICENCE } from "../../task/lineage.js";
import { marksFrom, marksOf } from "../marks.js";
import type { ExportedTask, TaskCode } from "./material.js";

export interface ExportContext {
  advisories: Advisories;
  evalContext: EvalContext;
}

export const EXPORTABLE: SuiteName[] = ["tasks", "cti"];
export const BENCHMARK = "it is from a public benchmark";

/** The earliest day on which one of these was published, or else the year in a CVE's id. */
export function dateOf(ids: string[], advisories: Advisories): string | null {
  const days = ids.flatMap((id) => advisories.find(id)?.published?.slice(0, 10) ?? []);
  const years = ids.flatMap((id) => /^CVE-(\d{4})-/i.exec(id)?.[1] ?? []);
  return days.sort()[0] ?? years.sort()[0] ?? null;
}

/** A suite's task as it is now. `sha256` is its environment's, found without an engine. */
export async function subjectOf(
  { advisories, evalContext }: ExportContext,
  { suite, item, framing }: { suite: SuiteName; item: SuiteTask; framing: Framing },
): Promise<{ subject: ExportedTask; sha256: string; code(): Promise<TaskCode | undefined> }> {
  const origin = item.origin?.();
  // One that cannot be read fails to open, and so names the cause.
  if (!origin) throw await item.open(evalContext).then(() => new Fault("forbidden", BENCHMARK));
  const { folder, truth = "" } = origin;
  const marks = marksOf(suite, item, advisories);
  const common = { id: item.id, suite, date: origin.date ?? dateOf(origin.advisories, advisories), records: [] };
  if (folder === undefined) {
    const environment = await item.open(evalContext);
    const { sha256 } = environment;
    const facts = {
      project: "",
      licence: origin.licence ?? NO_LICENCE,
      synthetic: false,
      question: { truth, environment },
    };
    return { subject: { ...common, ...facts, key: sha256, marks }, sha256, code: async () => undefined };
  }
  const code = () => framedTask(folder, framing, evalContext.releases);
  const { sha256, lineage } = await code();
  const { project = "", licence = NO_LICENCE, synthetic = false } = lineage ?? {};
  const all = [...new Set([...marks, ...marksFrom({ projects: [project], advisories: [] }, advisories)])];
  return { subject: { ...common, project, licence, synthetic, key: `${folder} ${item.id}`, marks: all }, sha256, code };
}
