import { clip } from "../../base/text.js";
import { dirHash, type Tree } from "../../base/tree.js";
import { changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import { outputOf, succeeded } from "../../sandbox/sandbox.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type Need, type Result, ROUTES } from "../shapes.js";
import { type Assessment, assess, componentsOf, holder, type Suspect } from "./assess.js";
import { knownTasks } from "./copies.js";
import { upstreamFixes } from "./fixes.js";
import { analystsTest, type FlawTest, modelsTest, runTest, withTest } from "./flaw-test.js";
import { Judge, type Ruling } from "./judge.js";
import { prepareProject } from "./project.js";
import { findRemedy, judgeEdited, type Remedy, type Setting } from "./remedy.js";
import { describeFlaw, type Stage } from "./routes/model.js";
import { isCodeOf } from "./scope.js";
import type { Target, Work } from "./work.js";

export type Ending = Pick<Result, "state" | "reason"> & Partial<Result> & { patch?: Buffer };

const ASSUME = "If you know that the source has the flaw, retry with “assume affected”, or with a test that shows it.";
const blocked = (need: Need, reason = need.text): Ending => ({ state: "blocked", reason, needs: [need] });

/** The places to fix. What an analyst brings, or assumes, stands for those in doubt, or else for the project itself. */
function targetsOf({ wishes }: Work, { suspects }: Assessment): Suspect[] {
  const [affected, doubtful] = ["affected", "unknown"].map((standing) =>
    suspects.filter((each) => each.standing === standing),
  ) as [Suspect[], Suspect[]];
  if (wishes.assumeAffected) affected.push(...doubtful);
  if (affected.length > 0 || !(wishes.assumeAffected || wishes.test || wishes.patch)) return affected;
  const inTree = doubtful.length > 0 ? doubtful : suspects.filter(({ folder }) => folder !== undefined);
  return inTree.length > 0
    ? inTree
    : [{ name: "the project", folder: "", standing: "unknown", reason: "", copies: [], fixedIn: [], unproved: [] }];
}

function withoutTargets({ advisory, ids }: Work, { standing, reason, suspects }: Assessment): Ending {
  if (standing === "not_affected")
    return {
      state: "not_affected",
      reason,
      notProved: [
        "Only the registered files were read. A renamed or minified copy, or one that the system provides, would not be seen.",
      ],
    };
  if (!advisory && suspects.length === 0)
    return blocked(
      { kind: "advisory", text: `Import a feed that has ${ids[0]}, or supply its upstream fix. ${ASSUME}` },
      reason,
    );
  return blocked(
    {
      kind: "judgement",
      text: `Register the source with its lockfiles, or supply the upstream fix. ${ASSUME} If it does not, cancel the case.`,
    },
    reason,
  );
}

/** Where a test is needed it is written once, and the model that writes a patch then hears how the patch fares on it. */
function stages(
  work: Work,
  suspects: Target[],
  project: Prepared | undefined,
  test: FlawTest | undefined,
): (target: Target) => Promise<Stage> {
  return async (target) => {
    const [isOwn, isCode, [copy]] = [holder(target, suspects), isCodeOf(target), target.copies];
    const isEditable = (path: string): boolean => isOwn(path) && isCode(path) && work.tree.has(path);
    if (copy) return { ...copy, isEditable, description: describeFlaw(work, copy.known.description) };
    const tested = test && project && (await withTest(work, project, test));
    const prepared = typeof tested === "object" ? tested : (project as Prepared);
    return { prepared, placement: { from: "", to: "" }, isEditable, description: describeFlaw(work) };
  };
}

/** A verdict speaks for the whole source, so a place that could not be judged, or a project that was not built, lowers it. */
function qualified(ruling: Ruling, { taken }: Remedy, doubtful: Suspect[], unbuilt: Need | undefined): Ruling {
  const notProved = [...ruling.notProved, ...taken.flatMap(({ notes }) => notes)];
  let { verdict, grade, reason } = ruling;
  if (unbuilt) {
    notProved.unshift(`Only the library's own tests ran. ${unbuilt.text}`);
    if (grade === "A")
      [grade, reason] = [
        "B",
        "The reproducer and its variants are cured and the library's tests pass, but the project around it was not built.",
      ];
  }
  if (doubtful.length > 0) {
    notProved.unshift(
      ...doubtful.map(
        (suspect) => `The flaw may remain in ${suspect.name}, which was left as it is. ${suspect.reason}`,
      ),
    );
    if (verdict === "verified") {
      [verdict, grade] = ["inconclusive", taken.length > 0 && taken.every(({ upstream }) => upstream) ? "C" : "D"];
      reason = "The flaw is cured where it could be shown, but it may remain elsewhere in the source.";
    }
  }
  return { ...ruling, verdict, grade, reason, notProved };
}

async function outcomeOf(
  work: Work,
  project: Prepared,
  installed: Tree,
  test: FlawTest,
  { changes }: Remedy,
): Promise<Pick<Result, "test" | "notProved">> {
  const { tree } = await work.install(withChanges(work.tree, changes));
  const outcome = await runTest(project, test, changesBetween(installed, tree));
  const { author, kind, code, before } = test;
  const after = succeeded(outcome) ? "passed" : `failed:\n${clip(outputOf(outcome), 4000)}`;
  const doubt = succeeded(outcome)
    ? "The model's own test fails before the patch and passes after it. Nothing shows that it tests this flaw."
    : "The model's test still fails after the patch. Either the test is wrong or the fix is incomplete.";
  return { test: { author, name: kind.name, code, before, after }, notProved: author === "model" ? [doubt] : [] };
}

function unfixed({ ruling, routes, needs }: Remedy, { wishes }: Work): Ending {
  const tried = ruling !== undefined || routes.some(({ outcome }) => outcome === "rejected");
  const reason =
    ruling?.reason ??
    routes.findLast(({ outcome }) => outcome === "rejected")?.detail ??
    "No route to a fix is open yet.";
  const byHand: Need = {
    kind: "judgement",
    text:
      tried || wishes.route
        ? "Retry with a hint or another route, or edit the patch and verify it again."
        : "Retry with a patch of your own, or cancel the case.",
  };
  const distinct = [...new Map(needs.map((need) => [need.text, need])).values()];
  return {
    ...ruling,
    state: tried ? "not_fixed" : "blocked",
    reason,
    needs: tried || needs.length === 0 ? [...distinct, byHand] : distinct,
  };
}

async function treat(
  work: Work,
  assessment: Assessment,
  targets: Suspect[],
  fixes: Setting["fixes"],
  installed: Awaited<ReturnType<Work["install"]>>,
): Promise<Ending> {
  const { wishes, source } = work;
  const { suspects } = assessment;
  const covered = targets.some(({ copies }) => copies.some(({ alone, placement }) => alone && placement.to === ""));
  const reproduced = targets.every(({ copies }) => copies.length > 0);
  const isNeeded = !covered || !reproduced || !!wishes.test || Object.values(source.commands).some(Boolean);
  const built = isNeeded ? await prepareProject(work, installed) : undefined;
  const [project, unbuilt] = built && "kind" in built ? [undefined, built] : [built, undefined];
  if (unbuilt && (!reproduced || wishes.test))
    return blocked(unbuilt, `${assessment.reason} No fix can be judged until the project can be built and tested.`);

  let test: FlawTest | undefined;
  const gaps = targets.flatMap(({ unproved }) => unproved);
  if (project && wishes.test) {
    const given = await analystsTest(project, wishes.test);
    if ("problem" in given)
      return blocked({ kind: "test", text: `The test cannot be used: ${given.problem}`, output: given.output });
    test = given;
  } else if (project && !reproduced && describeFlaw(work)) {
    const written = await modelsTest(work, project, describeFlaw(work), (path) =>
      targets.some((target) => isCodeOf(target)(path)),
    );
    if (typeof written === "string") gaps.push(`No test of the flaw was written. ${written}`);
    else test = written;
  }
  const tested = project && test?.author === "analyst" ? await withTest(work, project, test) : undefined;
  if (typeof tested === "string") return blocked({ kind: "test", text: `The test cannot be used: ${tested}` });

  const setting = {
    work,
    targets,
    suspects,
    fixes,
    tested,
    judge: new Judge(work, installed.tree, project),
    stageFor: stages(work, suspects, project, test),
  };
  const remedy = wishes.patch ? await judgeEdited(setting, wishes.patch) : await findRemedy(setting);
  const { changes, ruling, taken, routes } = remedy;
  const patch = changes.size > 0 ? writeDiff(work.tree, changes) : wishes.patch ? Buffer.from(wishes.patch) : undefined;
  if (!ruling?.grade) return { ...unfixed(remedy, work), routes, patch };

  const final = qualified(
    ruling,
    remedy,
    suspects.filter((each) => each.standing === "unknown" && !targets.includes(each)),
    unbuilt,
  );
  const outcome = project && test && (await outcomeOf(work, project, installed.tree, test, remedy));
  return {
    ...{ ...final, state: "in_review", routes, patch, test: outcome?.test ?? null },
    ...(test?.author === "analyst" && { standing: "affected" }),
    notProved: [...new Set([...final.notProved, ...gaps, ...(outcome?.notProved ?? [])])],
    route: wishes.patch ? "edited" : ROUTES.findLast((route) => taken.some((each) => each.route === route)),
    supplied: taken.flatMap(({ supplied }) => supplied),
    source: {
      dirHash: source.dirHash,
      patchedDirHash: dirHash(withChanges(work.tree, changes)),
      revision: source.revision,
    },
  };
}

/** From an advisory and a source to a graded patch, or to what is missing for one. */
export async function runCase(work: Work): Promise<Ending> {
  const { advisory, wishes } = work;
  if (advisory?.withdrawn && !wishes.assumeAffected)
    return blocked(
      { kind: "judgement", text: "Cancel the case, or retry with “assume affected” to go on all the same." },
      `${advisory.id} has been withdrawn.`,
    );
  work.note({ kind: "step", text: `Looking for ${work.ids[0]} in ${work.source.name}` });
  const installed = await work.install(work.tree);
  const known = await knownTasks(work);
  const fixes = await upstreamFixes(work, known);
  const assessment = await assess(work, installed, known, fixes);
  work.note({ kind: "step", status: assessment.standing, text: assessment.reason });
  const targets = targetsOf(work, assessment);
  const ending =
    targets.length > 0 ? await treat(work, assessment, targets, fixes, installed) : withoutTargets(work, assessment);
  return { standing: assessment.standing, components: componentsOf(assessment.suspects), ...ending };
}
