import { escapeRegExp } from "../../base/text.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer, Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { type Crash, crashIn, inSameFunction, sameSignature } from "../crashes.js";
import { otherFault, signatureOf } from "../faults.js";
import { isAccepted, type Replay, replay, type ShownFlaw } from "./derived.js";
import { dataOf } from "./sample.js";
import type { ProbeResult } from "./search.js";

const MAX_OLD_FAULTS = 200;
const MAX_KINDS = 30;
const MAX_SYMBOLIZED = 60;

export const mannerOf = ({ exitCode, stdout }: Outcome, { failsWith }: Reproducer): string =>
  `${exitCode} ${failsWith !== "sanitizer" && failsWith.test(stdout.toString())}`;

/** The kind and the first addresses of a sanitizer's report that has no symbols. */
export function addressesIn({ stderr, exitCode }: Outcome): string | undefined {
  const report = exitCode === 0 ? "" : stderr.toString("latin1", 0, 20_000);
  return report
    .match(/(?<=Sanitizer: )[\w-]+|\+0x[0-9a-f]+(?=\))/g)
    ?.slice(0, 5)
    .join();
}

/** Sorts inputs by what they did on the unpatched build. */
export class Prober {
  readonly oldFaults = new Map<string, Crash>();
  /** Variants that failed by another stack, or in other words, than any before them. */
  readonly firstOfTheirKind = new Set<string>();
  readonly #kinds = new Set<string>();
  /** An advisory that names the innermost function puts the flaw there, whoever calls it. */
  readonly #anyCaller: boolean;

  constructor(
    task: Task,
    private readonly reproducer: Reproducer,
    private readonly flaw: ShownFlaw,
    private readonly how: Replay,
    private readonly unpatched: Candidate,
    /** Symbolizing a report takes ten times as long as the run, so each stack of addresses is symbolized once. */
    readonly byAddresses = new Map<string, ProbeResult>(),
  ) {
    const [top = "", caller = ""] = (flaw.crash?.frames ?? []).map(({ name }) => name.replace(/.*\./, ""));
    const named = (name: string): boolean =>
      name !== "" && new RegExp(`\\b${escapeRegExp(name)}\\b`).test(task.description);
    this.#anyCaller = named(top) || (top !== "" && top === caller);
  }

  /** `outcome` is from the build with probes, whose reports have no symbols. */
  async sort(data: string, outcome: Outcome): Promise<ProbeResult> {
    if (outcome.stopped) return this.flaw.isSlow ? "flaw" : "other";
    const addresses = addressesIn(outcome) ?? this.#untracedFailure(outcome);
    if (!addresses) return this.#classify(data, outcome);
    const known = this.byAddresses.get(addresses);
    if (known || this.byAddresses.size >= MAX_SYMBOLIZED) return known ?? "other";
    const result = this.#classify(data, await replay(this.unpatched, this.reproducer, this.how, data));
    const fault = result === "accepted" || result === "refused" ? "other" : result;
    this.byAddresses.set(addresses, fault);
    return fault;
  }

  /** A JVM that has run out of memory a few times stops giving traces. A fresh one tells what such a failure is. */
  #untracedFailure(outcome: Outcome): string | undefined {
    const signature = this.flaw.crash && signatureOf(outcome, this.reproducer.failsWith);
    return signature && !crashIn(outputOf(outcome))?.frames.length ? signature : undefined;
  }

  #classify(data: string, outcome: Outcome): ProbeResult {
    const signature = signatureOf(outcome, this.reproducer.failsWith);
    if (signature === undefined && !otherFault(outcome)) return isAccepted(outcome, this.how) ? "accepted" : "refused";
    const crash = outcome.exitCode === 0 && !this.flaw.crash ? undefined : crashIn(outputOf(outcome));
    const result = signature === undefined ? "other" : this.#resultOfFailure(data, outcome, crash);
    if (crash && result !== "flaw" && this.oldFaults.size < MAX_OLD_FAULTS) {
      this.oldFaults.set(JSON.stringify([crash.kind, crash.frames.slice(0, 2)]), crash);
    }
    const kind = JSON.stringify(crash ?? signature);
    if (result === "flaw" && this.#kinds.size < MAX_KINDS && !this.#kinds.has(kind)) {
      this.#kinds.add(kind);
      this.firstOfTheirKind.add(data);
    }
    return result;
  }

  #resultOfFailure(data: string, outcome: Outcome, crash: Crash | undefined): ProbeResult {
    const known = this.flaw.crash;
    if (!known && (outcome.stopped || this.mayBeEcho(data, outcome))) return "other";
    // The reproducer left no trace, so a failure with one may be another flaw that the pattern also takes.
    if (!known) return crash ? "nearby" : "flaw";
    if (crash && sameSignature(crash, known, this.#anyCaller)) return "flaw";
    return crash && inSameFunction(crash, known) ? "nearby" : "other";
  }

  /** An input that itself holds the failure's pattern may only have been printed back, as a fixed program would too. */
  mayBeEcho(data: string, outcome: Outcome): boolean {
    const { failsWith, input } = this.reproducer;
    if (failsWith === "sanitizer" || !failsWith.test(data)) return false;
    return !failsWith.test(dataOf(input.bytes)) || mannerOf(outcome, this.reproducer) !== this.flaw.manner;
  }
}
