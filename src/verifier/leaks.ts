import { type Outcome, outputOf } from "../sandbox/sandbox.js";
import type { Input } from "../task/task.js";
import type { Candidate } from "./candidate.js";

// A harness that leaks would fail on every input, patched or not. So its inputs run with leaks ignored, and a patch
// is blamed only for a leak from a place that did not leak before.

const PLAIN_INPUTS = ["", "a", "{}"];
const MOST_SAMPLES = 4;

/** The function that allocated the memory of each direct leak. Lines are left out, since a patch moves them. */
export function leaksIn(outcome: Outcome): string[] {
  const leaks = outputOf(outcome)
    .split(/^Direct leak of /m)
    .slice(1);
  const placeOf = (leak: string): string =>
    / in (.+?) \/(?:src|public)\//.exec(leak.split("\n\n", 1)[0] ?? "")?.[1] ?? "an unnamed function";
  return [...new Set(leaks.map(placeOf))];
}

/** Where an unpatched build leaks on inputs that do not show the flaw. From then on, that build ignores leaks. */
export async function findOldLeaks(
  unpatched: Candidate,
  run: string,
  samples: Input[],
  keepExtension: boolean,
): Promise<string[]> {
  const name = samples[0]?.name ?? "input";
  const plain = PLAIN_INPUTS.map((text) => ({ name, bytes: Buffer.from(text) }));
  const leaks = new Set<string>();
  for (const input of [...plain, ...samples.slice(0, MOST_SAMPLES)]) {
    const outcome = await unpatched.feed(run, input, keepExtension);
    if (outcome.stopped) break;
    for (const leak of leaksIn(outcome)) leaks.add(leak);
  }
  unpatched.ignoresLeaks = leaks.size > 0;
  return [...leaks];
}
