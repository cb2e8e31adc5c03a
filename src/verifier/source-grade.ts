import { some } from "../base/text.js";
import type { Grade } from "./verdict.js";

// `judge` in verdict.ts grades a patch by one task. A source may have the flaw in several places, each with its own
// evidence, and these rules turn that into one grade.

/** Best first. E is for a source alone: its patch was made, but no test has run with it. */
export const SOURCE_GRADES = ["A", "B", "C", "D", "E"] as const;
type SourceGrade = (typeof SOURCE_GRADES)[number];

export interface GradedSource {
  verdict: "verified" | "inconclusive";
  grade: SourceGrade;
  reason: string;
}

/** The evidence that the flaw is fixed in one place. */
export type PlaceEvidence =
  | { kind: "reproducer"; grade: Grade; reason: string }
  | { kind: "analysts_test" }
  | { kind: "proof"; isUpstream: boolean }
  | { kind: "tests"; isUpstream: boolean; withAnalystsTest: boolean }
  | { kind: "not_loaded"; reason: string }
  | { kind: "not_built"; haveOthersRun: boolean };

/** What keeps the evidence from covering the whole source. */
export interface SourceGaps {
  isUpstream: boolean;
  /** Why the analyst's test, on which the grade rests, is no proof. */
  testIsNoProof: string | undefined;
  hasUnbuiltProject: boolean;
  mayRemain: boolean;
  /** The files in which the flaw is known to remain. */
  remainsIn: string[];
}

function graded(grade: SourceGrade, reason: string): GradedSource {
  return { verdict: grade === "A" || grade === "B" ? "verified" : "inconclusive", grade, reason };
}

const UNTESTED = graded("E", "UNTESTED: the package manager made this upgrade, but no test has run with it.");

function gradePlace(place: PlaceEvidence): GradedSource {
  switch (place.kind) {
    case "reproducer":
      return graded(place.grade, place.reason);
    case "analysts_test":
      return graded(
        "B",
        "The analyst's test failed before the patch and passes after it, and the project's tests pass.",
      );
    case "proof":
      if (place.isUpstream)
        return graded(
          "B",
          "Upstream's own test of the flaw fails on the project's copy before the patch and passes after it, and the project's tests pass.",
        );
      return graded(
        "D",
        "Upstream's own test of the flaw passes after the patch, and so do the project's tests, but the change is not upstream's alone.",
      );
    case "not_loaded":
      return graded("E", `UNTESTED: ${place.reason}`);
    case "not_built":
      if (!place.haveOthersRun) return UNTESTED;
      return graded("E", "UNTESTED in part: the tests pass where they could run, but another project's could not.");
    case "tests":
      if (place.isUpstream)
        return graded(
          "C",
          "The upstream fix is applied and the tests pass, but no reproducer shows that the flaw is gone.",
        );
      if (place.withAnalystsTest)
        return graded(
          "D",
          "The analyst's test fails before the patch and passes after it, but no harmless input was compared. A task with variants and harmless inputs would settle it.",
        );
      return graded("D", "The patch builds and the tests pass, but no trusted reproducer shows that the flaw is gone.");
  }
}

/** The worst grade of any place. With no evidence at all, the patch is untested. */
export function gradePlaces(places: PlaceEvidence[]): GradedSource {
  const rank = ({ grade }: GradedSource): number => SOURCE_GRADES.indexOf(grade);
  const worstLast = places.map(gradePlace).sort((a, b) => rank(a) - rank(b));
  return worstLast.at(-1) ?? UNTESTED;
}

/** A verdict covers the whole source, so each gap lowers it. None ever raises it. */
export function withGaps(given: Pick<GradedSource, "grade" | "reason">, gaps: SourceGaps): GradedSource {
  const { isUpstream, testIsNoProof, hasUnbuiltProject, mayRemain, remainsIn } = gaps;
  let result = graded(given.grade, given.reason);
  if (testIsNoProof && result.verdict === "verified")
    result = graded(
      "C",
      `The upstream fix is applied and the tests pass, but the analyst's test is no proof: ${testIsNoProof}. A test that runs the changed code would settle it.`,
    );
  if (hasUnbuiltProject && result.grade === "A")
    result = graded(
      isUpstream ? "B" : "D",
      "The reproducer and its variants are cured and the library's tests pass, but the project around it was not built.",
    );
  if (!mayRemain && remainsIn.length === 0) return result;
  if (result.verdict === "verified")
    result = graded(
      isUpstream ? "C" : "D",
      "The flaw is cured where it could be shown, but it may remain elsewhere in the source.",
    );
  else if (remainsIn.length === 0)
    result = graded(result.grade, `${result.reason} It may also remain elsewhere in the source.`);
  if (remainsIn.length === 0) return result;
  return graded(result.grade, `PARTIAL: the flaw remains in ${some(remainsIn)}. ${result.reason}`);
}
