import { succeeded } from "../../sandbox/sandbox.js";
import type { Candidate } from "../../verifier/candidate.js";
import { interleave } from "../../verifier/derive/random.js";
import { dataOf } from "../../verifier/derive/sample.js";
import { otherFault } from "../../verifier/faults.js";
import { observe, sameObservation } from "../../verifier/observation.js";
import type { Corpus } from "./corpus.js";
import { feed, type OriginalBuild } from "./original.js";

/** What the original accepts, by what the mutant does with it. */
export interface Behaviour {
  run: string;
  /** The mutant gives the same answer. */
  harmless: string[];
  /** The origin calls these harmless, and the mutant breaks them. A fix must give their answers back, not refuse them. */
  owed: { data: string; stdoutSha256: string }[];
}

const MAX_HARMLESS = 24;
const MAX_TRIES = 130;

export async function compareBehaviour(
  original: OriginalBuild,
  corpus: Corpus,
  mutant: Candidate,
  near: string[] = [],
): Promise<Behaviour | undefined> {
  const { task, build, harnesses } = original;
  const run = task.oracle.behaviour?.run ?? harnesses[0];
  if (!run) return undefined;
  const valid = new Set(task.oracle.behaviour?.inputs.map(({ bytes }) => dataOf(bytes)));
  const general = [...corpus.given.filter((data) => !valid.has(data)), ...interleave([corpus.edges, corpus.fuzzed])];
  const inputs = new Set([...valid, ...interleave([near, general])]);
  const found: Behaviour = { run, harmless: [], owed: [] };
  for (const data of [...inputs].slice(0, MAX_TRIES)) {
    if (found.harmless.length >= MAX_HARMLESS && !valid.has(data)) break;
    const before = await feed(build, task, run, data);
    if (!succeeded(before) || otherFault(before)) continue;
    const answer = observe(before);
    const after = await feed(mutant, task, run, data);
    if (!otherFault(after) && sameObservation(answer, observe(after))) found.harmless.push(data);
    else if (valid.has(data) && sameObservation(answer, observe(await feed(build, task, run, data))))
      found.owed.push({ data, stdoutSha256: answer.stdoutSha256 });
    if (after.stopped) break;
  }
  return found;
}
