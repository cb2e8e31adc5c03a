import { writeDiff } from "../../patch/changes.js";
import type { Task } from "../../task/task.js";
import type { Reported } from "../findings.js";
import type { CaseOptions } from "../shapes.js";
import { assess, componentsOf, type Diagnosis, targetsOf } from "./assess.js";
import { conclude } from "./conclude.js";
import { type CaseEnding, unfixed, withdrawn, withoutTargets } from "./endings.js";
import { findFix } from "./find-fix.js";
import type { UpstreamFix } from "./fixes.js";
import { judgeGivenPatch } from "./given-patch.js";
import type { Histories } from "./histories.js";
import { SourceJudge } from "./judge.js";
import { LibraryCopies } from "./library-copies.js";
import type { ModelAccess } from "./model-access.js";
import { withOtherOrders } from "./needs.js";
import type { KnownReleases } from "./other-flaws.js";
import { prepareBaselines } from "./prepare-baselines.js";
import { usageIn } from "./report-usage.js";
import { routesFor } from "./routes/routes.js";
import type { CaseSubject } from "./subject.js";
import { dependenciesLike, survey, withInstalled } from "./survey.js";
import type { TaskRunner } from "./task-runner.js";
import type { Note } from "./timeline.js";

/** What the site holds on a flaw, besides its advisory. */
export interface FlawKnowledge {
  /** The tasks about this flaw, whose reproducers and checks the case can borrow. */
  tasks: Task[];
  fixes: UpstreamFix[];
  /** What scanners have reported of this flaw in this source. */
  findings: Reported[];
  histories: Histories;
}

/** One run of one case: what it is about, what the analyst asked, and what the site holds on the flaw. */
export interface CaseInput {
  subject: CaseSubject;
  options: CaseOptions;
  /** The analyst's own patch, which is judged in place of any route's. */
  givenPatch: Buffer | undefined;
  loadKnowledge(): Promise<FlawKnowledge>;
}

export interface CaseTools {
  runner: TaskRunner;
  model: ModelAccess;
  releases: KnownReleases;
  note: Note;
}

/** Whether the source has the flaw, and in which places. */
async function diagnose(input: CaseInput, { runner, note }: CaseTools): Promise<Diagnosis> {
  const { subject, options } = input;
  note({ kind: "step", text: `Looking for ${subject.ids[0]} in ${subject.source.name}` });
  const { tasks, fixes, findings, histories } = await input.loadKnowledge();
  const surveyed = await survey(subject, note);
  const dependencies = dependenciesLike(subject, surveyed, tasks);
  const installed = await withInstalled(subject, subject.tree, dependencies);
  const copies = new LibraryCopies(subject, { tree: subject.tree, resolutions: surveyed.resolutions });
  const proving = { histories, copies, note };
  const assessment = await assess(subject, { inventory: surveyed, installed, tasks, fixes, findings, proving }, runner);
  note({ kind: "step", status: assessment.standing, text: assessment.reason });
  return { surveyed, dependencies, installed, fixes, proving, assessment, targets: targetsOf(assessment, options) };
}

/** Finds a patch for the targets, or judges the analyst's, and says what it proves. */
async function fix(input: CaseInput, diagnosis: Diagnosis, tools: CaseTools): Promise<CaseEnding> {
  const { subject, options, givenPatch } = input;
  const { runner, model, releases, note } = tools;
  const baselines = await prepareBaselines(subject, options, diagnosis, runner, model);
  if (baselines.kind === "blocked") return baselines.ending;

  const judge = new SourceJudge(subject, diagnosis, baselines, runner);
  const routes = routesFor(subject, options, diagnosis, baselines, tools);
  const search = { subject, diagnosis, judge, routes };
  const remedy = givenPatch ? await judgeGivenPatch(search, givenPatch) : await findFix(search, options.route, note);
  const patch = remedy.changes.size > 0 ? writeDiff(subject.tree, remedy.changes) : givenPatch;
  const { ruling } = remedy;
  if (ruling?.grade) {
    const graded = { ...ruling, grade: ruling.grade };
    const usage = await usageIn(search, baselines, remedy);
    return { ...(await conclude(subject, diagnosis, baselines, remedy, graded, releases)), usage, patch };
  }

  const needs = await withOtherOrders(subject, [...baselines.unbuilt, ...remedy.needs], baselines.touched);
  const notProved = diagnosis.targets.flatMap(({ unproved }) => unproved);
  return { ...unfixed({ ...remedy, needs }, options), notProved, patch };
}

/** From an advisory and a source to a graded patch, or to what is missing for one. */
export async function runCase(input: CaseInput, tools: CaseTools): Promise<CaseEnding> {
  const { subject, options } = input;
  if (subject.advisory?.withdrawn && !options.assumeAffected) return withdrawn(subject.advisory);
  const diagnosis = await diagnose(input, tools);
  const { assessment, targets } = diagnosis;
  const ending =
    targets.length > 0
      ? await fix(input, diagnosis, tools)
      : await withoutTargets(subject, diagnosis, tools.releases.advisories);
  return { standing: assessment.standing, components: componentsOf(assessment.suspects), ...ending };
}
