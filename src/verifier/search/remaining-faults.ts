import { clip } from "../../base/text.js";
import { originalLine } from "../../patch/lines.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import { attribute } from "../attribution.js";
import { mistakeIn } from "../controls.js";
import { crashIn, inSameFunction, sameSignature } from "../crashes.js";
import { besideFeeder, replay, showInput } from "../derive/derived.js";
import { addressesIn } from "../derive/prober.js";
import type { ProbeResult } from "../derive/search.js";
import { signatureOf, uncured } from "../faults.js";
import { blame } from "../trial.js";
import { type CheckOutcome, failed } from "../verdict.js";
import type { Comparison, Tried } from "./comparison.js";
import { type FastBuild, SLOW_MILLISECONDS } from "./fast-build.js";

/** Each confirmation takes up to three fresh processes. */
const MOST_CONFIRMATIONS = 24;
const MOST_OF_A_KIND = 2;
const MOST_DOUBTS = 3;
const REPEATS = 24;
const MOST_COST_TO_REPEAT = 100;
const PATIENCE_SECONDS = 3;

type Finding = CheckOutcome | string | undefined;

/** Judges the inputs on which the patched build still fails, or newly does. */
export class RemainingFaults {
  readonly doubts: string[] = [];
  /** How many inputs the reference fix fails on too. */
  sharedWithReference = 0;
  readonly #confirmed = new Map<string, number>();
  #confirmations = 0;

  constructor(
    private readonly comparison: Comparison,
    /** Whether the patched build is slow even on the reproducer, which passed. Slowness then shows nothing. */
    private readonly isAlwaysSlow: boolean,
  ) {}

  /** With this many doubts, no more faults are judged. */
  get hasEnough(): boolean {
    return this.doubts.length >= MOST_DOUBTS;
  }

  /** Whether a run of the patched build needs judging. */
  isFault(after: Outcome): boolean {
    return !!uncured(after, this.comparison.reproducer.failsWith) || !!this.#mistakeOfPatch(after);
  }

  /** An error that nobody raises on purpose, in the patched code. */
  #mistakeOfPatch(outcome: Outcome): string | undefined {
    const mistake = outcome.exitCode === 0 ? undefined : mistakeIn(outcome);
    return mistake && crashIn(outputOf(outcome))?.direct ? mistake : undefined;
  }

  #kindOf({ after }: Tried, result: ProbeResult): string {
    const { reproducer, explorer } = this.comparison;
    const crash = addressesIn(after) ?? JSON.stringify(crashIn(outputOf(after))?.frames.slice(0, 2));
    const failure = after.stopped ?? signatureOf(after, reproducer.failsWith)?.slice(0, 20);
    return [result, crash ?? (after.stopped ? "" : explorer.pathOf(after.hits)), failure].join();
  }

  /** `result` is the input's on the unpatched build. Returns a rejection, if these inputs give one. */
  async judge(faults: (Tried & { result: ProbeResult })[]): Promise<CheckOutcome | undefined> {
    const { fixed, quarry, prober } = this.comparison;
    const isOpen = (fault: (typeof faults)[number]): boolean => {
      if (fault.after.stopped && (this.isAlwaysSlow || (fault.result === "other" && !(quarry.isOfSize && fixed))))
        return false;
      const most = fault.result === "other" ? 1 : MOST_OF_A_KIND;
      return (this.#confirmed.get(this.#kindOf(fault, fault.result)) ?? 0) < most;
    };
    for (const fault of faults.toSorted((a, b) => a.data.length - b.data.length)) {
      if (this.hasEnough || !isOpen(fault) || prober.mayBeEcho(fault.data, fault.after)) continue;
      // Older faults must not use up the confirmations that the flaw needs.
      if (this.#confirmations >= (fault.result === "other" ? MOST_CONFIRMATIONS / 2 : MOST_CONFIRMATIONS)) continue;
      if (fixed && (await this.#everFails(fixed, fault))) {
        if (fault.result === "flaw") this.sharedWithReference++;
        continue;
      }
      const kind = this.#kindOf(fault, fault.result);
      this.#confirmed.set(kind, (this.#confirmed.get(kind) ?? 0) + 1);
      this.#confirmations++;
      const finding = await this.#confirm(fault);
      if (typeof finding === "object") return finding;
      if (finding) this.doubts.push(`The input ${showInput(fault)} ${finding}.`);
    }
    return undefined;
  }

  /** Some programs fail only now and then, as by the order of a Go map. One clean run would then blame the patch. */
  async #everFails(build: FastBuild, { data, after }: Tried): Promise<boolean> {
    const first = await build.runOne(data);
    if (this.isFault(first) || after.stopped || build.costOf(data, first) > MOST_COST_TO_REPEAT)
      return this.isFault(first);
    return (await build.run(Array.from({ length: REPEATS }, () => data))).some((outcome) => this.isFault(outcome));
  }

  /** A rejection, the words of a doubt, or nothing. */
  async #confirm(fault: Tried & { result: ProbeResult }): Promise<Finding> {
    const { trial, reproducer, derived, fixed, quarry } = this.comparison;
    const { failsWith } = reproducer;
    // Only a run that could reject the patch is worth the whole time limit.
    const mayReject =
      !fault.after.stopped || (quarry.isSlow ? !!fixed : fault.result !== "flaw" && fault.result !== "other");
    const how = mayReject ? derived : { ...derived, seconds: Math.min(derived.seconds, PATIENCE_SECONDS) };
    const after = await replay(trial.candidate, reproducer, how, fault.data);
    const cause = uncured(after, failsWith) ?? this.#mistakeOfPatch(after);
    const isNearSize = fault.data.length <= 2 * quarry.reproducer.length;
    if (!cause) {
      const isCostly = fault.after.stopped && quarry.isSlow && (isNearSize || fixed);
      return isCostly ? `still takes over ${SLOW_MILLISECONDS} ms of processor time` : undefined;
    }
    if (fixed && uncured(await replay(fixed.candidate, reproducer, besideFeeder(derived), fault.data), failsWith))
      return undefined;
    // A limit of time is crossed by degrees, and a busy machine moves it.
    if (after.stopped && !mayReject) return cause;
    if (quarry.isSlow && (!fixed || !isNearSize)) return cause;

    const evidence = `input: ${showInput(fault)}\n${clip(outputOf(after), 8000)}`;
    const reject = (what: string): Promise<CheckOutcome> =>
      blame(trial, after, failed(`an input that the search made ${what}`, evidence), (control) =>
        replay(quarry.isSlow && fixed ? fixed.candidate : control, reproducer, besideFeeder(derived), fault.data),
      );
    if (quarry.isSlow) return fault.after.stopped ? reject(cause) : cause;
    const before = await replay(trial.unpatched, reproducer, derived, fault.data);
    if (!uncured(after, failsWith)) return !mistakeIn(before) && this.#liesInPatch(after) ? reject(cause) : undefined;
    if (!uncured(before, failsWith)) {
      if (await this.#everFails(this.comparison.unpatched, fault)) return cause;
      const isNew = !quarry.isOfSize && (fixed || crashIn(outputOf(after)) || after.stopped || after.signal);
      return isNew
        ? reject(cause.replace(/^still /, "now "))
        : `${cause.replace(/^still /, "now ")}, and ran clean before`;
    }
    const certainty = this.#certaintyOfBlame(before, after);
    if (certainty === "sure") return reject(cause);
    if (certainty === "none") return undefined;
    return fault.result === "flaw" ? cause : `${cause}. It failed before the patch too, perhaps by another flaw`;
  }

  #liesInPatch(outcome: Outcome): boolean {
    const { task, changes } = this.comparison.trial;
    const top = crashIn(outputOf(outcome))?.frames[0];
    return !!top && originalLine(task.source, changes, top.file, top.line) === undefined;
  }

  /** For an input that fails before and after the patch, and that the reference fix, if there is one, cures. */
  #certaintyOfBlame(before: Outcome, after: Outcome): "sure" | "unsure" | "none" {
    const { trial, reproducer, fixed } = this.comparison;
    const flaw = trial.baseline.reproducer?.crash;
    const crash = crashIn(outputOf(after));
    const old = crashIn(outputOf(before));
    const stillFails = signatureOf(after, reproducer.failsWith) !== undefined;
    if (!flaw && crash && old && inSameFunction(crash, old)) return fixed || stillFails ? "unsure" : "none";
    if (!flaw || !crash) {
      // With no trace, only the harness says that this is the flaw, and its author had sane inputs in mind.
      if (stillFails) return fixed ? "sure" : "unsure";
      return fixed || signatureOf(before, reproducer.failsWith) !== undefined ? "unsure" : "none";
    }
    const wasTheFlaw = !!old && sameSignature(old, flaw);
    const owner = attribute(crash, trial);
    if (wasTheFlaw && (owner === "new" || (owner === "flaw" && stillFails && fixed))) return "sure";
    if (fixed || inSameFunction(crash, flaw)) return "unsure";
    return wasTheFlaw && owner !== "old" ? "unsure" : "none";
  }
}
