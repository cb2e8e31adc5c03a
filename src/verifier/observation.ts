import { sha256 } from "../base/hash.js";
import { clip } from "../base/text.js";
import type { Outcome } from "../sandbox/sandbox.js";

/** What a run on a harmless input must give again. */
export interface Observation {
  exitCode: number | null;
  stdoutSha256: string;
  excerpt: string;
}

export function observe({ exitCode, stdout }: Outcome): Observation {
  return { exitCode, stdoutSha256: sha256(stdout), excerpt: clip(stdout.toString(), 1000) };
}

export function sameObservation(a: Observation, b: Observation): boolean {
  return a.exitCode === b.exitCode && a.stdoutSha256 === b.stdoutSha256;
}

export function showChange(before: Observation, after: Outcome): string {
  const show = (when: string, { exitCode, excerpt }: Observation): string =>
    `${when} (status ${exitCode}):\n${excerpt}`;
  return [show("before", before), show("after", observe(after)), clip(after.stderr.toString(), 2000)].join("\n").trim();
}

/** An output with two forms, such as the order of a set, passes this many repeats once in a thousand times. */
const REPEATS = 10;

/** Whether a run gives this result every time. Ask it of the unpatched build before a change is blamed on a patch. */
export async function isSteady(
  expected: Observation,
  run: () => Promise<Outcome>,
  repeats = REPEATS,
): Promise<boolean> {
  for (let done = 0; done < repeats; done++) if (!sameObservation(expected, observe(await run()))) return false;
  return true;
}

export const unsteadyDoubt = (input: string): string =>
  `The input ${input} gives another result, but the unpatched build's own result varies too. Keep times, random values and the order of sets out of the output.`;
