import { sha256 } from "../../base/hash.js";
import { dirHash } from "../../base/tree.js";
import { distinct } from "../../ecosystems/locked.js";
import { withChanges, writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { type GradedSource, withGaps } from "../../verifier/source-grade.js";
import { ROUTES, type Supplied } from "../shapes.js";
import type { Source } from "../sources.js";
import { remnantDoubts } from "./absence.js";
import type { Diagnosis } from "./assess.js";
import type { ProjectBaselines } from "./baselines.js";
import { type CaseEnding, needsToResolve } from "./endings.js";
import { codeOf } from "./fixes.js";
import { asProof, outcomeOf } from "./flaw-test.js";
import { suppliedWith } from "./histories.js";
import type { Ruling } from "./judge.js";
import { flawsOf, introducedBy, type KnownReleases } from "./other-flaws.js";
import type { Remedy } from "./remedy.js";
import { isCodeOf } from "./scope.js";
import type { CaseSubject } from "./subject.js";
import type { Target } from "./target.js";
import { whyNoProof } from "./test-reach.js";

const ANALYSTS_TEST = "The test of the flaw is an analyst's. Only a reader can tell that it is about this flaw.";

/** Why the flaw may remain once the targets have been fixed. */
function doubtsAfter(subject: CaseSubject, diagnosis: Diagnosis, { changes, left, routes, taken }: Remedy): string[] {
  const { assessment, targets, fixes } = diagnosis;
  const untouched = assessment.suspects.filter((each) => each.standing === "unknown" && !targets.includes(each));
  const edits = new Map([...changes].filter(([path]) => targets.some((target) => isCodeOf(target)(path))));
  const patches = [...fixes.flatMap(codeOf), parsePatch(writeDiff(subject.tree, edits), "the patch")];
  const isSettled = (path: string): boolean =>
    changes.has(path) || targets.some(({ copies }) => copies.some(({ laid }) => laid.has(path)));
  const causeFor = ({ name }: Target): string =>
    routes.findLast(({ route, component }) => route === "upgrade" && component === name)?.detail ?? "";
  return [
    ...left.map((each) => `The flaw remains in ${each.name}, in ${each.component?.file}. ${causeFor(each)}`),
    ...untouched.map(({ name, reason }) => `The flaw may remain in ${name}, which was left as it is. ${reason}`),
    ...remnantDoubts(subject, patches, isSettled),
    ...taken.flatMap(({ doubts = [] }) => doubts),
    ...assessment.doubts,
  ];
}

/** The commands and dependencies that people set for the source, since the checks' results depend on them. */
function settingsOf({ commands, dependencies, changedBy = {} }: Source): Supplied[] {
  const given = { commands: Object.values(commands).some(Boolean) && sha256(JSON.stringify(commands)), dependencies };
  return (["commands", "dependencies"] as const).flatMap((part) =>
    given[part] && changedBy[part] ? { name: `the source's ${part}`, sha256: given[part], by: changedBy[part] } : [],
  );
}

/** Asked only where the verdict rests on the analyst's test, since it takes several builds. */
async function whyTestIsNoProof(
  subject: CaseSubject,
  targets: Target[],
  { project, analysts }: ProjectBaselines,
  { ruling, changes }: Remedy,
): Promise<string | undefined> {
  const [first] = targets;
  if (!ruling?.restsOnTest || !project || !analysts || !first) return undefined;
  return whyNoProof(subject, project, analysts.test, first, changes);
}

/** Says what a patch that has passed proves of the whole source, and what it leaves open. */
export async function conclude(
  subject: CaseSubject,
  diagnosis: Diagnosis,
  baselines: ProjectBaselines,
  remedy: Remedy,
  ruling: Ruling & Pick<GradedSource, "grade">,
  releases: KnownReleases,
): Promise<CaseEnding> {
  const { source, tree } = subject;
  const { surveyed, assessment, targets } = diagnosis;
  const { project, analysts, unbuilt } = baselines;
  const { changes, taken, left, routes } = remedy;
  const doubts = doubtsAfter(subject, diagnosis, remedy);
  const testIsNoProof = await whyTestIsNoProof(subject, targets, baselines, remedy);
  const { verdict, grade, reason } = withGaps(ruling, {
    isUpstream: taken.length > 0 && taken.every(({ upstream }) => upstream),
    testIsNoProof,
    hasUnbuiltProject: unbuilt.length > 0,
    mayRemain: doubts.length > 0,
    remainsIn: left.map(({ component }) => component?.file ?? ""),
  });

  const unresolved = doubts.length > 0 ? await needsToResolve(subject, surveyed) : [];
  const test = targets.every(({ trials }) => trials) && !analysts ? undefined : await baselines.flawTest();
  const outcome = project && typeof test === "object" ? await outcomeOf(project, test, changes) : undefined;
  if (typeof test === "object" && test.author === "model" && outcome?.test?.after === "passed")
    diagnosis.proving.histories.keepModelsTest(asProof(test, source.name));
  const patched = withChanges(tree, changes);
  const introduced = introducedBy(surveyed, patched, taken);
  const otherFlaws = flawsOf(subject, releases, introduced);
  const onlyLibrary = ruling.verdict === "verified" && !testIsNoProof ? "Only the library's own tests ran. " : "";
  const notProved = [
    ...otherFlaws,
    ...doubts,
    ...unbuilt.map(({ text }) => onlyLibrary + text),
    ...ruling.notProved,
    ...taken.flatMap(({ notes }) => notes),
    ...targets.flatMap(({ unproved }) => unproved),
    ...(analysts ? [analysts.confirmation ?? ANALYSTS_TEST] : []),
    ...(typeof test === "string" ? [`No test of the flaw was written. ${test}`] : []),
    ...(outcome?.notProved ?? []),
  ];
  return {
    state: "in_review",
    verdict,
    grade,
    reason: [reason, ...otherFlaws.slice(0, 1)].join(" "),
    proofs: ruling.proofs,
    notProved: [...new Set(notProved)],
    mayRemain: doubts.length > 0,
    needs: [...unbuilt.filter(({ order }) => order || grade === "E"), ...unresolved],
    test: outcome?.test ?? null,
    introduced,
    ...(analysts && { standing: "affected" }),
    routes,
    route: remedy.isGiven ? "edited" : ROUTES.findLast((route) => taken.some((each) => each.route === route)),
    supplied: distinct([
      ...taken.flatMap(({ supplied }) => supplied),
      ...assessment.suspects.flatMap(({ clearedBy = [] }) => clearedBy),
      ...targets.flatMap(({ history, trials }) => (history && trials ? suppliedWith(history) : [])),
      ...settingsOf(source),
    ]),
    source: { dirHash: source.dirHash, patchedDirHash: dirHash(patched), revision: source.revision },
  };
}
