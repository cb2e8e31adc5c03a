import { escapeRegExp } from "../../base/text.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer, Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { type Crash, crashIn, inSameFunction, sameSignature } from "../crashes.js";
import { otherFault, signatureOf, WITHOUT_SYMBOLS } from "../faults.js";
import { type Observation, observe } from "../observation.js";
import { isAccepted, type Replay, replay } from "./derived.js";
import { dataOf } from "./sample.js";
import type { ProbeResult } from "./search.js";

const MAX_OLD_FAULTS = 200;
const MAX_KINDS = 30;

/** The flaw as the reproducer showed it. */
export interface ReproducedFlaw {
  outcome: Outcome;
  crash?: Crash;
}

/** Runs inputs on the unpatched build, and sorts them by what they do. */
export class Prober {
  readonly observations = new Map<string, Observation>();
  readonly oldFaults = new Map<string, Crash>();
  /** Variants that failed by another stack, or in other words, than any before them. */
  readonly firstOfTheirKind = new Set<string>();
  readonly #kinds = new Set<string>();
  readonly cleanSeconds: number[] = [];
  /** Symbolizing a report takes ten times as long as the run, so each stack of addresses is symbolized once. */
  readonly #byAddresses = new Map<string, ProbeResult>();
  /** An advisory that names the innermost function puts the flaw there, whoever calls it. */
  readonly #anyCaller: boolean;

  constructor(
    task: Task,
    private readonly reproducer: Reproducer,
    private readonly flaw: ReproducedFlaw,
    private readonly how: Replay,
    private readonly unpatched: Candidate,
  ) {
    const [top = "", caller = ""] = (flaw.crash?.frames ?? []).map(({ name }) => name.replace(/.*\./, ""));
    const named = (name: string): boolean =>
      name !== "" && new RegExp(`\\b${escapeRegExp(name)}\\b`).test(task.description);
    this.#anyCaller = named(top) || (top !== "" && top === caller);
  }

  async probe(data: string): Promise<ProbeResult> {
    const { reproducer, unpatched, how } = this;
    const quick = await replay(unpatched, { ...reproducer, run: WITHOUT_SYMBOLS + reproducer.run }, how, data);
    const report = quick.stderr.toString("latin1", 0, 20_000);
    const addresses = report
      .match(/(?<=Sanitizer: )[\w-]+|\+0x[0-9a-f]+(?=\))/g)
      ?.slice(0, 8)
      .join();
    if (!addresses) return this.#classify(data, quick);
    const result =
      this.#byAddresses.get(addresses) ?? this.#classify(data, await replay(unpatched, reproducer, how, data));
    if (result !== "accepted" && result !== "refused") this.#byAddresses.set(addresses, result);
    return result;
  }

  #classify(data: string, outcome: Outcome): ProbeResult {
    const crash = outcome.exitCode === 0 && !this.flaw.crash ? undefined : crashIn(outputOf(outcome));
    const result = this.#resultOf(data, outcome, crash);
    if (crash && result !== "flaw" && this.oldFaults.size < MAX_OLD_FAULTS) {
      this.oldFaults.set(JSON.stringify([crash.kind, crash.frames.slice(0, 2)]), crash);
    }
    const kind = JSON.stringify(crash ?? signatureOf(outcome, this.reproducer.failsWith));
    if (result === "flaw" && this.#kinds.size < MAX_KINDS && !this.#kinds.has(kind)) {
      this.#kinds.add(kind);
      this.firstOfTheirKind.add(data);
    }
    if (result === "accepted" || result === "refused") {
      this.observations.set(data, observe(outcome));
      this.cleanSeconds.push(outcome.seconds);
    }
    return result;
  }

  #resultOf(data: string, outcome: Outcome, crash: Crash | undefined): ProbeResult {
    if (signatureOf(outcome, this.reproducer.failsWith) === undefined) {
      if (otherFault(outcome)) return "other";
      return isAccepted(outcome, this.how) ? "accepted" : "refused";
    }
    const known = this.flaw.crash;
    if (!known) return outcome.stopped || this.#mayBeEcho(data, outcome) ? "other" : "flaw";
    if (crash && sameSignature(crash, known, this.#anyCaller)) return "flaw";
    return crash && inSameFunction(crash, known) ? "nearby" : "other";
  }

  /** An input that itself holds the failure's pattern may only have been printed back, as a fixed program would too. */
  #mayBeEcho(data: string, outcome: Outcome): boolean {
    const { failsWith, input } = this.reproducer;
    if (failsWith === "sanitizer" || !failsWith.test(data)) return false;
    const manner = ({ exitCode, stdout }: Outcome): string => `${exitCode} ${failsWith.test(stdout.toString())}`;
    return !failsWith.test(dataOf(input.bytes)) || manner(outcome) !== manner(this.flaw.outcome);
  }
}
