import { Unbuilt } from "../../projects/baseline.js";
import type { OpenProject } from "../../projects/open-project.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { CaseOptions, Need } from "../shapes.js";
import type { Diagnosis } from "./assess.js";
import type { ProjectBaselines } from "./baselines.js";
import { AWAITING_BUILD, preparedIn } from "./baselines.js";
import { blocked, type CaseEnding } from "./endings.js";
import { analystsTest, modelsTest, withTest } from "./flaw-test.js";
import type { ModelAccess } from "./model-access.js";
import { needToBuild, noProject, withOtherOrders } from "./needs.js";
import { describeFlaw } from "./routes/model.js";
import { whyNotUpgradable } from "./routes/upgrade-dependency.js";
import { isCodeOf } from "./scope.js";
import type { CaseSubject } from "./subject.js";
import type { Target } from "./target.js";
import type { TaskRunner } from "./task-runner.js";

interface Blocked {
  kind: "blocked";
  ending: CaseEnding;
}

const blockedBy = (reason: string, needs: Need[]): Blocked => ({
  kind: "blocked",
  ending: { state: "blocked", reason, needs },
});

/** The project is not built where it is itself a known task's library, since that task builds and tests all of it. */
function needsBuilding({ source }: CaseSubject, options: CaseOptions, targets: Target[]): boolean {
  const covered = targets.some(({ copies }) => copies.some(({ alone, placement }) => alone && placement.to === ""));
  return (
    !covered ||
    targets.some(({ copies }) => copies.length === 0) ||
    !!options.test ||
    Object.values(source.commands).some(Boolean)
  );
}

async function buildProjects(
  subject: CaseSubject,
  targets: Target[],
): Promise<Pick<ProjectBaselines, "builds" | "unbuilt">> {
  const { projects } = subject;
  const byProject = new Map<OpenProject | undefined, Prepared | Unbuilt>();
  const unbuilt: Need[] = [];
  for (const open of new Set(targets.map((target) => projects.of(target)))) {
    const built = (await open?.prepare()) ?? noProject();
    byProject.set(open, built);
    if (built instanceof Unbuilt) unbuilt.push(await needToBuild(subject, open, built));
  }
  return { builds: new Map(targets.map((target) => [target, byProject.get(projects.of(target))])), unbuilt };
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

/** Builds and tests each project that the flaw touches, and tries the analyst's test on the unpatched code. */
export async function prepareBaselines(
  subject: CaseSubject,
  options: CaseOptions,
  { surveyed, assessment, targets, proving }: Diagnosis,
  runner: TaskRunner,
  model: ModelAccess,
): Promise<ProjectBaselines | Blocked> {
  const obstacles = targets.flatMap((target) => whyNotUpgradable(subject, target) ?? []);
  if (obstacles.length === targets.length) {
    const needs = [...new Set(obstacles)].map((text): Need => ({ kind: "judgement", text }));
    return blockedBy(`${assessment.reason} ${obstacles[0]}`, needs);
  }

  const fixable = targets.filter((target) => !whyNotUpgradable(subject, target));
  const { builds, unbuilt } = await buildProjects(subject, needsBuilding(subject, options, targets) ? fixable : []);
  const holding = targets.flatMap((target) => subject.projects.of(target) ?? []);
  const touched = [...new Set([...holding, ...surveyed.unsettled.keys()])];
  // An upgrade is worth offering untested. A change to the code is not.
  const needsTests = (target: Target): boolean =>
    !!options.test || (target.folder !== undefined && target.copies.length === 0);
  if (targets.some((target) => builds.get(target) instanceof Unbuilt && needsTests(target)))
    return blockedBy(`${assessment.reason} ${AWAITING_BUILD}`, await withOtherOrders(subject, unbuilt, touched));

  const [project] = targets.flatMap((target) => preparedIn(builds, target) ?? []);
  const built = { kind: "ready", builds, unbuilt, touched, project } as const;
  if (project && options.test) {
    const unusable = (problem: string, output?: string): Blocked => ({
      kind: "blocked",
      ending: blocked({ kind: "test", text: `The test cannot be used: ${problem}`, output }),
    });
    const test = await analystsTest(project, options.test);
    if ("problem" in test) return unusable(test.problem, test.output);
    const prepared = await withTest(runner, subject.ids[0], project, test);
    if (typeof prepared === "string") return unusable(prepared);
    return { ...built, analysts: { test, prepared }, flawTest: async () => test };
  }

  const isReproduced = targets.every(({ copies, trials }) => copies.length > 0 || trials);
  for (const { id, code, decision } of project && !isReproduced ? proving.histories.confirmedTests() : []) {
    // It may have been written for another source, and not run in this one.
    const test = await analystsTest(project as Prepared, code);
    const prepared = "problem" in test ? "" : await withTest(runner, subject.ids[0], project as Prepared, test);
    if ("problem" in test || typeof prepared === "string") continue;
    const confirmation = `The test of the flaw is a model's, which ${decision?.by} confirmed as the proof ${id}.`;
    return { ...built, analysts: { test, prepared, confirmation }, flawTest: async () => test };
  }

  const description = describeFlaw(subject.advisory, options.hint);
  if (!project || isReproduced || !description) return { ...built, flawTest: async () => undefined };
  const isEditable = (path: string): boolean => targets.some((target) => isCodeOf(target)(path));
  return { ...built, flawTest: once(() => modelsTest(model, project, description, isEditable)) };
}
