import { sha256 } from "../../base/hash.js";
import { dirHash, type Tree } from "../../base/tree.js";
import { withChanges, writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { Unbuilt } from "../../projects/baseline.js";
import type { Installed } from "../../projects/installed.js";
import type { OpenProject } from "../../projects/open-project.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type Need, ROUTES, type Supplied } from "../shapes.js";
import type { Source } from "../sources.js";
import { remnantDoubts } from "./absence.js";
import { type Assessment, holder, type Suspect } from "./assess.js";
import { blocked, type CaseEnding, needsToResolve, qualified, unfixed, withoutProof } from "./endings.js";
import { codeOf, type UpstreamFix } from "./fixes.js";
import { analystsTest, type FlawTest, modelsTest, outcomeOf, withTest } from "./flaw-test.js";
import { AWAITING_BUILD, Judge, type ProjectBuilds } from "./judge.js";
import { needToBuild, noProject, withOtherOrders } from "./needs.js";
import { flawsOf, introducedBy } from "./other-flaws.js";
import { findRemedy, judgeEdited, type Remedy } from "./remedy.js";
import { describeFlaw, type Stage } from "./routes/model.js";
import { whyNotUpgradable } from "./routes/upgrade-dependency.js";
import { isCodeOf } from "./scope.js";
import type { Survey } from "./survey.js";
import { whyNoProof } from "./test-reach.js";
import type { Target, Work } from "./work.js";

/** What is known of the flaw in a source, before any fix is tried. */
export interface Diagnosis {
  surveyed: Survey;
  assessment: Assessment;
  targets: Suspect[];
  fixes: UpstreamFix[];
  installed: Installed;
  /** Lays the same dependencies into another version of the source. */
  install(source: Tree): Promise<Installed>;
}

/** The project is not built where it is itself a known task's library, since that task builds and tests all of it. */
function needsBuilding({ wishes, source }: Work, targets: Target[]): boolean {
  const covered = targets.some(({ copies }) => copies.some(({ alone, placement }) => alone && placement.to === ""));
  return (
    !covered ||
    targets.some(({ copies }) => copies.length === 0) ||
    !!wishes.test ||
    Object.values(source.commands).some(Boolean)
  );
}

/** Builds each project that the flaw touches, and says what those that cannot be built need. */
async function buildProjects(work: Work, targets: Target[]): Promise<{ builds: ProjectBuilds; unbuilt: Need[] }> {
  const byProject = new Map<OpenProject | undefined, Prepared | Unbuilt>();
  const unbuilt: Need[] = [];
  const buildable = needsBuilding(work, targets) ? targets.filter((target) => !whyNotUpgradable(work, target)) : [];
  for (const open of new Set(buildable.map((target) => work.projects.of(target)))) {
    const built = (await open?.prepare()) ?? noProject();
    byProject.set(open, built);
    if (built instanceof Unbuilt) unbuilt.push(await needToBuild(work, open, built));
  }
  return { builds: new Map(buildable.map((target) => [target, byProject.get(work.projects.of(target))])), unbuilt };
}

/** Why the flaw may remain once the targets have been fixed. */
function doubtsAfter(
  work: Work,
  { assessment, targets, fixes }: Diagnosis,
  { changes, left, routes }: Remedy,
): string[] {
  const untouched = assessment.suspects.filter((each) => each.standing === "unknown" && !targets.includes(each));
  const edits = new Map([...changes].filter(([path]) => targets.some((target) => isCodeOf(target)(path))));
  const patches = [...fixes.flatMap(codeOf), parsePatch(writeDiff(work.tree, edits), "the patch")];
  const isSettled = (path: string): boolean =>
    changes.has(path) || targets.some(({ copies }) => copies.some(({ laid }) => laid.has(path)));
  const causeFor = ({ name }: Target): string =>
    routes.findLast(({ route, component }) => route === "upgrade" && component === name)?.detail ?? "";
  return [
    ...left.map((each) => `The flaw remains in ${each.name}, in ${each.component?.file}. ${causeFor(each)}`),
    ...untouched.map(({ name, reason }) => `The flaw may remain in ${name}, which was left as it is. ${reason}`),
    ...remnantDoubts(work, patches, isSettled),
    ...assessment.doubts,
  ];
}

/** What was set for the source after its files, since that decides what the checks are worth. */
function settingsOf({ commands, dependencies, changedBy = {} }: Source): Supplied[] {
  const given = { commands: Object.values(commands).some(Boolean) && sha256(JSON.stringify(commands)), dependencies };
  return (["commands", "dependencies"] as const).flatMap((part) =>
    given[part] && changedBy[part] ? { name: `the source's ${part}`, sha256: given[part], by: changedBy[part] } : [],
  );
}

/** Finds a patch for the targets, or judges the analyst's, and says what it proves. */
export async function treat(work: Work, diagnosis: Diagnosis): Promise<CaseEnding> {
  const { wishes, givenPatch, source, projects } = work;
  const { surveyed, assessment, targets, fixes, installed, install } = diagnosis;
  const { suspects } = assessment;
  const obstacles = targets.flatMap((target) => whyNotUpgradable(work, target) ?? []);
  if (obstacles.length === targets.length)
    return {
      state: "blocked",
      reason: `${assessment.reason} ${obstacles[0]}`,
      needs: [...new Set(obstacles)].map((text) => ({ kind: "judgement", text })),
    };

  const { builds, unbuilt } = await buildProjects(work, targets);
  const touched = [
    ...new Set([...targets.flatMap((target) => projects.of(target) ?? []), ...surveyed.unsettled.keys()]),
  ];
  const preparedFor = (target: Target): Prepared | undefined => {
    const built = builds.get(target);
    return built instanceof Unbuilt ? undefined : built;
  };
  // An upgrade is worth offering untested. A change to the code is not.
  const needsTests = (target: Target): boolean =>
    !!wishes.test || (target.folder !== undefined && target.copies.length === 0);
  if (targets.some((target) => builds.get(target) instanceof Unbuilt && needsTests(target)))
    return {
      state: "blocked",
      reason: `${assessment.reason} ${AWAITING_BUILD}`,
      needs: await withOtherOrders(work, unbuilt, touched),
    };

  const reproduced = targets.every(({ copies }) => copies.length > 0);
  const [project] = targets.flatMap((target) => preparedFor(target) ?? []);
  const given = project && wishes.test ? await analystsTest(project, wishes.test) : undefined;
  if (given && "problem" in given)
    return blocked({ kind: "test", text: `The test cannot be used: ${given.problem}`, output: given.output });
  const tested = project && given && (await withTest(work, project, given));
  if (typeof tested === "string") return blocked({ kind: "test", text: `The test cannot be used: ${tested}` });

  let written: Promise<FlawTest | string> | undefined;
  /** The model is asked once, and only when there is a patch to write or to try its test on. */
  async function flawTest(): Promise<FlawTest | string | undefined> {
    if (given || !project || reproduced || !describeFlaw(work)) return given as FlawTest | undefined;
    written ??= modelsTest(work, project, describeFlaw(work), (path) =>
      targets.some((target) => isCodeOf(target)(path)),
    );
    return written;
  }

  async function stageFor(target: Target): Promise<Stage> {
    const isOwn = holder(target, suspects);
    const isCode = isCodeOf(target);
    const [copy] = target.copies;
    const isEditable = (path: string): boolean => isOwn(path) && isCode(path) && work.tree.has(path);
    if (copy) return { ...copy, isEditable, description: describeFlaw(work, copy.known.description) };
    const own = preparedFor(target) as Prepared;
    const test = own === project ? await flawTest() : undefined;
    const withFeedback = typeof test === "object" && (await withTest(work, own, test));
    const prepared = typeof withFeedback === "object" ? withFeedback : own;
    return { prepared, placement: { from: "", to: "" }, isEditable, description: describeFlaw(work) };
  }

  const judge = new Judge(work, builds, installed.tree, install);
  const setting = { work, targets, suspects, fixes, tested, stageFor, judge, resolutions: surveyed.resolutions };
  const remedy = givenPatch ? await judgeEdited(setting, givenPatch) : await findRemedy(setting);
  const { changes, ruling, taken, routes } = remedy;
  const patch = changes.size > 0 ? writeDiff(work.tree, changes) : givenPatch;
  if (!ruling?.grade) {
    const needs = await withOtherOrders(work, [...unbuilt, ...remedy.needs], touched);
    return { ...unfixed({ ...remedy, needs }, work), routes, patch };
  }

  const patched = withChanges(work.tree, changes);
  const doubts = doubtsAfter(work, diagnosis, remedy);
  const restsOnTest = ruling.verdict === "verified" && !reproduced;
  const noProof =
    restsOnTest && project && given && targets[0] && (await whyNoProof(work, project, given, targets[0], changes));
  const final = qualified(noProof ? withoutProof(ruling, noProof) : ruling, remedy, doubts, unbuilt);
  const unresolved = doubts.length > 0 ? await needsToResolve(work, surveyed) : [];
  const needs = [...unbuilt.filter(({ order }) => order || final.grade === "E"), ...unresolved];
  const test = await flawTest();
  const outcome = project && typeof test === "object" ? await outcomeOf(project, test, changes) : undefined;
  const introduced = introducedBy(surveyed, patched, taken);
  const otherFlaws = flawsOf(work, introduced);
  const gaps = [
    ...targets.flatMap(({ unproved }) => unproved),
    ...(given ? ["The test of the flaw is an analyst's. Only a reader can tell that it is about this flaw."] : []),
    ...(typeof test === "string" ? [`No test of the flaw was written. ${test}`] : []),
  ];
  return {
    ...final,
    state: "in_review",
    mayRemain: doubts.length > 0,
    routes,
    needs,
    patch,
    test: outcome?.test ?? null,
    introduced,
    reason: [final.reason, ...otherFlaws.slice(0, 1)].join(" "),
    ...(given && { standing: "affected" }),
    notProved: [...new Set([...otherFlaws, ...final.notProved, ...gaps, ...(outcome?.notProved ?? [])])],
    route: wishes.patch ? "edited" : ROUTES.findLast((route) => taken.some((each) => each.route === route)),
    supplied: [
      ...taken.flatMap(({ supplied }) => supplied),
      ...suspects.flatMap(({ clearedBy = [] }) => clearedBy),
      ...settingsOf(source),
    ],
    source: { dirHash: source.dirHash, patchedDirHash: dirHash(patched), revision: source.revision },
  };
}
