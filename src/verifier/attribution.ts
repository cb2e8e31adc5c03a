import { originalLine } from "../patch/lines.js";
import { type Outcome, outputOf } from "../sandbox/sandbox.js";
import { type Crash, crashIn, inSameFunction, isRecursion } from "./crashes.js";
import type { Trial } from "./trial.js";

/**
 * What caused a crash of the patched build: an `old` fault that the unpatched build showed too, the task's `flaw`, a
 * `new` one in a line that the patch wrote, or `unknown`.
 */
export function attribute(
  crash: Crash,
  { task, changes, baseline }: Trial,
  flaw = baseline.reproducer?.crash,
): "old" | "flaw" | "new" | "unknown" {
  const [top, caller] = crash.frames;
  const line = top && originalLine(task.source, changes, top.file, top.line);
  const inFlawedFunction = flaw !== undefined && inSameFunction(crash, flaw);
  const isOld = (old: Crash): boolean => {
    if (!inSameFunction(crash, old)) return false;
    if (!inFlawedFunction) return true;
    return !isRecursion(crash) && old.frames[0]?.line === line && old.frames[1]?.name === caller?.name;
  };
  if (baseline.derived?.oldFaults.some(isOld)) return "old";
  if (inFlawedFunction) return "flaw";
  return top && line === undefined && (crash.direct || crash.kind.includes("Sanitizer")) ? "new" : "unknown";
}

/** Whether a run that died by a signal did so in a line that the patch wrote. `again` repeats it after a prefix. */
export async function abortsInPatch(
  { task, changes }: Trial,
  again: (prefix: string) => Promise<Outcome>,
): Promise<boolean> {
  const outcome = await again("export ASAN_OPTIONS=$ASAN_OPTIONS:handle_abort=1:handle_sigill=1:handle_sigtrap=1; ");
  const top = crashIn(outputOf(outcome))?.frames[0];
  return top !== undefined && originalLine(task.source, changes, top.file, top.line) === undefined;
}
