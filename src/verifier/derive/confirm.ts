import type { Reproducer } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { signatureOf, uncured, WITHOUT_SYMBOLS } from "../faults.js";
import { observe, sameObservation } from "../observation.js";
import { isAccepted, type Neighbour, type Replay, replay, type Variant } from "./derived.js";
import type { Find } from "./search.js";

// A fast runner only searches. What the checks rely on is run again in fresh processes, on the plain builds.

export interface ComparedBuilds {
  unpatched: Candidate;
  /** The build of the reference fix, if there is one and it cures the reproducer. */
  fixed?: Candidate;
}

export async function asVariant(
  { unpatched, fixed }: ComparedBuilds,
  reproducer: Reproducer,
  how: Replay,
  { data, how: made, result }: Find,
): Promise<Variant | undefined> {
  const quick = { ...reproducer, run: (reproducer.failsWith === "sanitizer" ? WITHOUT_SYMBOLS : "") + reproducer.run };
  if (signatureOf(await replay(unpatched, quick, how, data), reproducer.failsWith) === undefined) return undefined;
  if (fixed && uncured(await replay(fixed, quick, how, data), reproducer.failsWith)) return undefined;
  return { data, how: made, nearby: result === "nearby" && !fixed };
}

export async function asNeighbour(
  { unpatched, fixed }: ComparedBuilds,
  reproducer: Reproducer,
  how: Replay,
  { data, how: made, standing }: Find,
): Promise<Neighbour | undefined> {
  const first = await replay(unpatched, reproducer, how, data);
  if (uncured(first, reproducer.failsWith)) return undefined;
  const before = observe(first);
  const second = await replay(fixed ?? unpatched, reproducer, how, data);
  if (uncured(second, reproducer.failsWith) || !sameObservation(before, observe(second))) return undefined;
  const wroteToStderr = first.stderr.length > 0 && second.stderr.length > 0;
  return { data, how: made, before, accepted: isAccepted(first, how), wroteToStderr, standing };
}
