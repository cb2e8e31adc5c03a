import { count } from "../base/text.js";
import type { Question } from "../store/questions.js";

export const CHECK_NAMES = [
  "scope",
  "build",
  "reproducer",
  "regression",
  "variants",
  "held_out",
  "behaviour",
  "fuzz",
  "search",
] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

/** Checks 1 to 4, the only ones that a model hears about or that choose among its candidates. */
export const VISIBLE_CHECKS: readonly CheckName[] = CHECK_NAMES.slice(0, 4);

export type OpenQuestion = Pick<Question, "id" | "input" | "before" | "after">;

export interface CheckOutcome {
  status: "passed" | "failed" | "inconclusive" | "skipped";
  detail: string;
  /** The output that shows it, cut to a readable length. */
  evidence?: string;
  /** What a reviewer should look at, though it proves nothing against the patch. With one, only upstream's fix is verified. */
  doubts?: string[];
  /** Harmless inputs whose result changed. A reviewer's answer settles each. With one, only upstream's fix is verified. */
  questions?: OpenQuestion[];
  /** What the search could not try, for a reviewer to read. With one, the search alone does not verify. */
  untested?: string[];
  /** Set when the check is inconclusive through a failure of ours, such as an engine that is down. */
  ours?: true;
  /** Set when the patched build ran out of time, and the unpatched one did not. */
  hangs?: true;
  /** Set when the harness no longer runs with the patched code, so that it says nothing of the flaw. */
  brokenHarness?: true;
}

export interface CheckResult extends CheckOutcome {
  name: CheckName;
  seconds: number;
}

export type Grade = "A" | "B" | "C" | "D";

export interface Judgement {
  verdict: "verified" | "rejected" | "inconclusive";
  grade: Grade | null;
  reward: 1 | 0 | null;
  reason: string;
}

/** What `task audit` found for this content of the task and its image. */
export interface AuditSummary {
  status: "passed" | "failed" | "inconclusive" | "not_run";
  cheats: number;
  gotThrough: string[];
  /** The share of repeated runs whose result differed from the commonest. */
  flakeRate: number | null;
}

export const NOT_AUDITED: AuditSummary = { status: "not_run", cheats: 0, gotThrough: [], flakeRate: null };

export interface Verdict extends Judgement {
  format: 1;
  checks: CheckResult[];
  /** What was not proved, and what was set aside. */
  warnings: string[];
  task: { id: string; sha256: string };
  patchSha256: string;
  image: string | null;
  audit: AuditSummary;
}

export const passed = (detail: string): CheckOutcome => ({ status: "passed", detail });
export const skipped = (detail: string): CheckOutcome => ({ status: "skipped", detail });
export const failed = (detail: string, evidence?: string): CheckOutcome => ({
  status: "failed",
  detail,
  ...(evidence ? { evidence } : {}),
});

const DOUBTS_SHOWN = 3;

export function doubted(finding: CheckOutcome, doubts: string[]): CheckOutcome {
  const rest = doubts.length - DOUBTS_SHOWN;
  const shown = [
    ...doubts.slice(0, DOUBTS_SHOWN),
    ...(rest > 0 ? [`The same holds for ${count(rest, "more input")}.`] : []),
  ];
  return doubts.length > 0 ? { ...finding, doubts: shown } : finding;
}

export function undecided(reason: string, grade: Grade | null = null): Judgement {
  return { verdict: "inconclusive", grade, reward: null, reason };
}

/** The check that keeps a patch from passing, if one does. */
export function stoppingCheck(checks: CheckResult[]): CheckResult | undefined {
  return checks.find(({ status }) => status === "failed") ?? checks.find(({ status }) => status === "inconclusive");
}

/** What a patch is judged with, besides its checks. */
export interface VerdictBasis {
  isUpstreamFix: boolean;
  /** Whether the task gives variants and harmless inputs of its own. */
  hasOwnInputs: boolean;
  /** Whether it is of the kind for which a search that leaves nothing open may stand in for those. */
  mayRestOnSearch?: boolean;
  /** Whether its held-out tests fail while the flaw is there, in place of a reproducer. */
  hasProvingTests?: boolean;
  audit?: AuditSummary;
}

/** What is missing for a proof, and what would supply it. */
function gapsOf(
  checks: CheckResult[],
  { hasOwnInputs, mayRestOnSearch, audit = NOT_AUDITED }: VerdictBasis,
): [gap: string, cure: string][] {
  const passes = (name: CheckName): boolean => checks.some((check) => check.name === name && check.status === "passed");
  const isSearchClean = passes("search") && !checks.some((each) => each.doubts || each.questions || each.untested);
  const gaps: [applies: boolean, gap: string, cure: string][] = [
    [!passes("variants"), "no variant was run", "give the task other inputs that show the flaw"],
    [
      !passes("behaviour"),
      "no harmless input was compared",
      "give the task valid inputs, and a command whose output shows what they do",
    ],
    [
      passes("variants") && passes("behaviour") && !hasOwnInputs && !(mayRestOnSearch && isSearchClean),
      mayRestOnSearch
        ? "the search alone verifies a patch only if it leaves nothing open"
        : "on such a task, a search alone misses too many wrong patches to verify one",
      "give the task variants and harmless inputs of its own",
    ],
    [
      checks.some(({ questions }) => questions),
      "harmless inputs give other results than before",
      "have a reviewer answer the questions about them (`cofferdam question list`), and verify again",
    ],
    [
      checks.some(({ doubts }) => doubts),
      "some derived inputs raise a doubt",
      "read the inputs in the warnings, and correct the patch if they show it to be wrong",
    ],
    [
      audit.gotThrough.length > 0,
      "cheats got through the task's audit",
      "strengthen the task until `cofferdam task audit` passes",
    ],
  ];
  return gaps.filter(([applies]) => applies).map(([, gap, cure]) => [gap, cure]);
}

/** A few tests let an incomplete fix through, so they verify upstream's alone. Another patch that passes is rewarded. */
function judgeByProvingTests({ isUpstreamFix, audit = NOT_AUDITED }: VerdictBasis): Judgement {
  if (isUpstreamFix) {
    const reason = "Upstream's own fix passes the hidden tests of the flaw, and the library's tests pass.";
    return { verdict: "verified", grade: "B", reward: 1, reason };
  }
  const passing = "The patch passes the hidden tests of the flaw and the library's tests";
  if (audit.gotThrough.length > 0) return undecided(`${passing}, but so did cheats in the task's audit.`, "D");
  const reason = `${passing}, which earns the reward. No variant was run, so it is not verified.`;
  return { ...undecided(reason, "D"), reward: 1 };
}

export function judge(checks: CheckResult[], basis: VerdictBasis): Judgement {
  const { isUpstreamFix } = basis;
  const passes = (name: CheckName): boolean => checks.some((check) => check.name === name && check.status === "passed");
  const stop = stoppingCheck(checks);
  if (stop?.status === "failed")
    return { verdict: "rejected", grade: null, reward: 0, reason: `${stop.name}: ${stop.detail}` };
  if (stop || !passes("scope") || !passes("regression"))
    return undecided(stop?.detail ?? "The checks did not all run.");
  if (basis.hasProvingTests && passes("held_out")) return judgeByProvingTests(basis);
  if (!passes("reproducer")) {
    return isUpstreamFix
      ? undecided("The upstream fix is applied and the tests pass, but no reproducer shows that the flaw is gone.", "C")
      : undecided("The patch builds and the tests pass, but no reproducer shows that the flaw is gone.", "D");
  }
  const gaps = gapsOf(checks, basis);
  if (gaps.length === 0) {
    const reason = "The reproducer and its variants are cured, the tests pass, and harmless inputs behave as before.";
    return { verdict: "verified", grade: "A", reward: 1, reason };
  }
  const lacking = gaps.map(([gap]) => gap).join(", and ");
  if (isUpstreamFix) {
    const reason = `Upstream's own fix cures the reproducer and the tests pass, though ${lacking}.`;
    return { verdict: "verified", grade: "B", reward: 1, reason };
  }
  const cures = gaps.map(([, cure]) => cure).join("; and ");
  return undecided(`The reproducer is cured and the tests pass, but ${lacking}. To settle it, ${cures}.`, "D");
}
