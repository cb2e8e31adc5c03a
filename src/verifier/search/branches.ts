import { oneLine } from "../../base/text.js";
import { hunksOf, originalLine } from "../../patch/lines.js";
import type { Task } from "../../task/task.js";
import type { Crash } from "../crashes.js";
import type { Aim } from "./aim.js";
import type { ProbedPatch } from "./probed-source.js";
import type { Probe } from "./probes.js";

/** Which slots of the patched build any input has reached. */
export class Reached {
  readonly #slots = new Set<number>();

  add(hits: Uint32Array): void {
    for (let at = 0; at < hits.length; at += 2) this.#slots.add(hits[at] ?? 0);
  }

  has(slot: number): boolean {
    return this.#slots.has(slot);
  }
}

function whatIsMissing({ slot, kind, text }: Probe, reached: Reached): string | undefined {
  const written = `\`${oneLine(text, 80)}\``;
  if (kind !== "condition")
    return reached.has(slot) ? undefined : `reached ${kind === "case" ? written : "the error handler"}`;
  if (!reached.has(slot) && !reached.has(slot + 1)) return `reached ${written}`;
  if (!reached.has(slot)) return `made ${written} true`;
  return reached.has(slot + 1) ? undefined : `made ${written} false`;
}

/**
 * The patch's own branches that were not taken both ways. `trusted` are the probes of the unpatched source and of the
 * reference fix: a branch that one of those has in the same file was only moved, or is upstream's too.
 */
export function untakenBranches(aim: Aim, trusted: Probe[], reached: Reached): string[] {
  const nameOf = ({ path, kind, text }: Probe): string => [path, kind, text].join(" ");
  const known = new Set(trusted.map(nameOf));
  return aim.written.flatMap((probe) => {
    const missing = known.has(nameOf(probe)) ? undefined : whatIsMissing(probe, reached);
    return missing ? [`No input ${missing} at ${probe.path}:${probe.from}.`] : [];
  });
}

/** The older conditions of a patched file under which the patch only adds lines. */
function conditionsOverAdditions(task: Task, { changes, probes }: ProbedPatch): Probe[] {
  const hunks = new Map([...changes.keys()].map((path) => [path, hunksOf(task.source, changes, path)]));
  return probes.filter(({ path, to, lastGuarded }) => {
    if (lastGuarded === undefined) return false;
    const within = (hunks.get(path) ?? []).filter(({ newStart }) => to < newStart && newStart <= lastGuarded);
    const onlyAdds = within.length > 0 && within.every(({ oldLines }) => oldLines === 0);
    return onlyAdds && originalLine(task.source, changes, path, to) !== undefined;
  });
}

/**
 * A fix that is added under a condition does nothing where that is false. Gives such conditions that went only one way,
 * unless the flaw or the reference fix is under them too.
 */
export function oneSidedBranches(
  task: Task,
  flaw: Crash | undefined,
  patch: ProbedPatch,
  reference: ProbedPatch | undefined,
  reached: Reached,
): string[] {
  return conditionsOverAdditions(task, patch).flatMap((probe) => {
    const { path, from, slot, lastGuarded = from } = probe;
    if (reached.has(slot) === reached.has(slot + 1)) return [];
    const first = originalLine(task.source, patch.changes, path, from) ?? from;
    const last = originalLine(task.source, patch.changes, path, lastGuarded) ?? first + lastGuarded - from;
    const isUnder = (line: number): boolean => first <= line && line <= last;
    const holdsFlaw = flaw?.frames.some(({ file, line }) => `/${path}`.endsWith(`/${file}`) && isUnder(line));
    const upstreams = reference?.changes.has(path) ? hunksOf(task.source, reference.changes, path) : [];
    if (holdsFlaw || upstreams.some(({ oldStart }) => isUnder(oldStart))) return [];
    return [
      `No input ${whatIsMissing(probe, reached)} at ${path}:${from}, and the patch adds code under that condition.`,
    ];
  });
}
