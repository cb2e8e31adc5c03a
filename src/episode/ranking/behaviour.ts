import { Fault } from "../../base/errors.js";
import type { Changes } from "../../patch/changes.js";
import { describeEnd, type Outcome, succeeded } from "../../sandbox/sandbox.js";
import { type Candidate, withCandidate } from "../../verifier/candidate.js";
import { replay } from "../../verifier/derive/derived.js";
import { observe } from "../../verifier/observation.js";
import type { Prepared } from "../../verifier/prepare.js";

const MOST_PROBES = 200;

/** The inputs on which right patches may still differ: one refuses what another cuts short. */
function probesOf({ task, baseline }: Prepared): ((build: Candidate) => Promise<Outcome>)[] {
  const { reproducer, oracle } = task;
  const { derived, keepExtension } = baseline;
  if (!reproducer) return [];
  const given = [reproducer.input, ...oracle.variants].map(
    (input) => (build: Candidate) => build.feed(reproducer.run, input, keepExtension),
  );
  if (!derived) return given.slice(0, MOST_PROBES);
  const made = [...derived.variants, ...derived.neighbours].map(
    ({ data }) =>
      (build: Candidate) =>
        replay(build, reproducer, derived, data),
  );
  return [...given, ...made].slice(0, MOST_PROBES);
}

/** What a patched build does on each input from `probesOf`. */
export function behaviourOf(prepared: Prepared, changes: Changes): Promise<string[]> {
  const { task, baseline, snapshot } = prepared;
  return withCandidate(prepared, undefined, async (build) => {
    const built = await build.build(changes, task.limits.build_seconds, baseline.rebuildable ? snapshot : undefined);
    if (!succeeded(built)) throw new Fault("task_flaky", `The second build of a verified patch ${describeEnd(built)}.`);
    await build.keep();
    const seen: string[] = [];
    for (const probe of probesOf(prepared)) {
      const { exitCode, stdoutSha256 } = observe(await probe(build));
      seen.push(`${exitCode} ${stdoutSha256}`);
    }
    return seen;
  });
}

/** For each candidate, the share of all votes that behave as it does, averaged over the inputs. */
export function agreements(candidates: { behaviour: string[]; votes: number }[]): number[] {
  const total = candidates.reduce((sum, { votes }) => sum + votes, 0);
  return candidates.map(({ behaviour }) => {
    const shared = (other: string[]): number => behaviour.filter((each, at) => each === other[at]).length;
    const agreed = candidates.reduce((sum, other) => sum + other.votes * shared(other.behaviour), 0);
    return behaviour.length === 0 ? 1 : agreed / (total * behaviour.length);
  });
}
