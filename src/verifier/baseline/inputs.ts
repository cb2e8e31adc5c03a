import { clip } from "../../base/text.js";
import { describeEnd, type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer, Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { crashIn } from "../crashes.js";
import { otherFault, signatureOf } from "../faults.js";
import { type Observation, observe, sameObservation } from "../observation.js";

import type { Baseline } from "./record.js";
import { REPEATS, repeat, unusable } from "./runs.js";

/**
 * Harmless inputs keep their extension unless they go to the reproducer's command, where a patch could tell them from
 * the reproducer by it.
 */
export function harmlessKeepExtension(task: Task, keepExtension: boolean): boolean {
  return keepExtension || task.oracle.behaviour?.run !== task.reproducer?.run;
}

export async function reproduce(
  task: Task,
  reproducer: Reproducer,
  unpatched: Candidate,
): Promise<Pick<Baseline, "keepExtension" | "reproducer"> & { outcome?: Outcome }> {
  const { run, input, failsWith } = reproducer;
  for (const keepExtension of [false, true]) {
    const outcomes = await repeat(REPEATS, () => unpatched.feed(run, input, keepExtension));
    const [first] = outcomes as [Outcome];
    const signature = signatureOf(first, failsWith);
    const failures = outcomes.filter((outcome) => signatureOf(outcome, failsWith) !== undefined).length;
    if (signature !== undefined && failures === REPEATS) {
      const output = outputOf(first);
      return {
        keepExtension,
        outcome: first,
        reproducer: { signature, output: clip(output, 16_000), crash: crashIn(output) },
      };
    }
    if (failures > 0)
      throw unusable(task, `the reproducer failed in only ${failures} of ${REPEATS} runs`, first, "task_flaky");
    if (keepExtension) {
      throw unusable(
        task,
        `the reproducer does not show \`${failsWith}\` on the unpatched build: it ${describeEnd(first)}`,
        first,
      );
    }
  }
  throw new Error("unreachable");
}

export async function tryVariants(
  task: Task,
  unpatched: Candidate,
  keepExtension: boolean,
  warnings: string[],
): Promise<Baseline["variants"]> {
  const kept: Baseline["variants"] = [];
  if (!task.reproducer) return kept;
  for (const input of task.oracle.variants) {
    const outcome = await unpatched.feed(task.reproducer.run, input, keepExtension);
    const showedFlaw = signatureOf(outcome, task.reproducer.failsWith) !== undefined;
    const fault = showedFlaw ? undefined : otherFault(outcome);
    if (fault) warnings.push(`The variant ${input.name} is set aside: on the unpatched build it ${fault}.`);
    else if (!showedFlaw) warnings.push(`The variant ${input.name} does not fail on the unpatched build.`);
    if (!fault) kept.push([input.name, showedFlaw]);
  }
  return kept;
}

export async function tryHarmless(
  task: Task,
  unpatched: Candidate,
  keepExtension: boolean,
  warnings: string[],
): Promise<Baseline["behaviour"]> {
  const kept: Baseline["behaviour"] = [];
  let complaint = "";
  const { run, inputs } = task.oracle.behaviour ?? { run: "", inputs: [] };
  for (const input of inputs) {
    const outcomes = await repeat(REPEATS, () =>
      unpatched.feed(run, input, harmlessKeepExtension(task, keepExtension)),
    );
    const [first, ...others] = outcomes.map(observe) as [Observation, ...Observation[]];
    const unstable = others.some((other) => !sameObservation(first, other))
      ? "gives different output each time"
      : undefined;
    const fault = outcomes.map(otherFault).find(Boolean) ?? unstable;
    if (fault) warnings.push(`The harmless input ${input.name} is set aside: on the unpatched build it ${fault}.`);
    else kept.push([input.name, first]);
    complaint ||= clip(outcomes[0]?.stderr.toString().trim() ?? "", 300);
  }
  if (kept.length === 0 || kept.some(([, { exitCode, excerpt }]) => exitCode === 0 || excerpt !== "")) return kept;
  warnings.push(
    `The behaviour command fails in silence on every input, so there is nothing to compare. ${complaint}`.trim(),
  );
  return [];
}
