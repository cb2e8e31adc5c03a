import { sha256 } from "../../base/hash.js";
import { dirHash } from "../../base/tree.js";
import type { Installed } from "../../ecosystems/packages/outcome.js";
import { type Changes, changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type Need, ROUTES, type Supplied } from "../shapes.js";
import type { Source } from "../sources.js";
import { remnantDoubts } from "./absence.js";
import { type Assessment, holder, type Suspect } from "./assess.js";
import { blocked, type Ending, qualified, unfixed } from "./endings.js";
import { codeOf, type Fix } from "./fixes.js";
import { analystsTest, type FlawTest, modelsTest, outcomeOf, withTest } from "./flaw-test.js";
import { Judge } from "./judge.js";
import { prepareProject } from "./project.js";
import { findRemedy, judgeEdited } from "./remedy.js";
import { describeFlaw, type Stage } from "./routes/model.js";
import { upgrades } from "./routes/upgrade.js";
import { isCodeOf } from "./scope.js";
import type { Target, Work } from "./work.js";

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

/** What crosses the gap takes time, so the releases for an upgrade are asked for together with those for the build. */
async function awaitingBuild(work: Work, { reason }: Assessment, targets: Target[], unbuilt: Need): Promise<Ending> {
  const needs = [unbuilt];
  for (const target of targets.filter(({ folder }) => folder === undefined))
    for await (const offer of upgrades(work, work.tree, target))
      if ("need" in offer && offer.need) needs.push(offer.need);
  return {
    state: "blocked",
    needs,
    reason: `${reason} No fix can be judged until the project can be built and tested.`,
  };
}

/** Why the flaw may remain once the targets have been fixed. */
function doubtsAfter(
  work: Work,
  { suspects, doubts }: Assessment,
  targets: Suspect[],
  fixes: Fix[],
  changes: Changes,
): string[] {
  const untouched = suspects.filter((each) => each.standing === "unknown" && !targets.includes(each));
  const edits = new Map([...changes].filter(([path]) => targets.some((target) => isCodeOf(target)(path))));
  const patches = [...fixes.flatMap(codeOf), parsePatch(writeDiff(work.tree, edits), "the patch")];
  const isSettled = (path: string): boolean =>
    changes.has(path) || targets.some((target) => target.copies.length > 0 && isCodeOf(target)(path));
  return [
    ...untouched.map(({ name, reason }) => `The flaw may remain in ${name}, which was left as it is. ${reason}`),
    ...remnantDoubts(work, patches, isSettled),
    ...doubts,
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
export async function treat(
  work: Work,
  assessment: Assessment,
  targets: Suspect[],
  fixes: Fix[],
  installed: Installed,
): Promise<Ending> {
  const { wishes, source } = work;
  const { suspects } = assessment;
  const reproduced = targets.every(({ copies }) => copies.length > 0);
  const built = needsBuilding(work, targets) ? await prepareProject(work, installed) : undefined;
  const [project, unbuilt] = built && "kind" in built ? [undefined, built] : [built, undefined];
  if (unbuilt && (!reproduced || wishes.test)) return awaitingBuild(work, assessment, targets, unbuilt);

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
    const [isOwn, isCode, [copy]] = [holder(target, suspects), isCodeOf(target), target.copies];
    const isEditable = (path: string): boolean => isOwn(path) && isCode(path) && work.tree.has(path);
    if (copy) return { ...copy, isEditable, description: describeFlaw(work, copy.known.description) };
    const test = await flawTest();
    const withFeedback = project && typeof test === "object" && (await withTest(work, project, test));
    const prepared = typeof withFeedback === "object" ? withFeedback : (project as Prepared);
    return { prepared, placement: { from: "", to: "" }, isEditable, description: describeFlaw(work) };
  }

  const setting = { work, targets, suspects, fixes, tested, stageFor, judge: new Judge(work, installed.tree, project) };
  const remedy = wishes.patch ? await judgeEdited(setting, wishes.patch) : await findRemedy(setting);
  const { changes, ruling, taken, routes } = remedy;
  const patch = changes.size > 0 ? writeDiff(work.tree, changes) : wishes.patch ? Buffer.from(wishes.patch) : undefined;
  if (!ruling?.grade) return { ...unfixed(remedy, work), routes, patch };

  const patched = withChanges(work.tree, changes);
  const doubts = doubtsAfter(work, assessment, targets, fixes, changes);
  const final = qualified(ruling, remedy, doubts, unbuilt);
  const test = await flawTest();
  const outcome =
    project && typeof test === "object"
      ? await outcomeOf(project, test, changesBetween(installed.tree, (await work.install(patched)).tree))
      : undefined;
  const gaps = [
    ...targets.flatMap(({ unproved }) => unproved),
    ...(given ? ["The test of the flaw is an analyst's. Only a reader can tell that it is about this flaw."] : []),
    ...(typeof test === "string" ? [`No test of the flaw was written. ${test}`] : []),
  ];
  return {
    ...{ ...final, state: "in_review", mayRemain: doubts.length > 0, routes, patch, test: outcome?.test ?? null },
    ...(given && { standing: "affected" }),
    notProved: [...new Set([...final.notProved, ...gaps, ...(outcome?.notProved ?? [])])],
    route: wishes.patch ? "edited" : ROUTES.findLast((route) => taken.some((each) => each.route === route)),
    supplied: [
      ...taken.flatMap(({ supplied }) => supplied),
      ...suspects.flatMap(({ clearedBy = [] }) => clearedBy),
      ...settingsOf(source),
    ],
    source: { dirHash: source.dirHash, patchedDirHash: dirHash(patched), revision: source.revision },
  };
}
