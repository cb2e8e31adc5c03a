import { sha256 } from "../../base/hash.js";
import { isSample } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import { type Changes, changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import { Unbuilt } from "../../projects/baseline.js";
import type { LoadWatch } from "../../projects/load-watch.js";
import type { Prepared } from "../../verifier/prepare.js";
import { gradePlaces } from "../../verifier/source-grade.js";
import { type CheckResult, stoppingCheck, type Verdict } from "../../verifier/verdict.js";
import type { CaseResult } from "../shapes.js";
import type { Diagnosis } from "./assess.js";
import type { ProjectBaselines } from "./baselines.js";
import { AWAITING_BUILD, preparedIn } from "./baselines.js";
import { proofOf } from "./check-table.js";
import type { Claim, VerifierResults } from "./claim.js";
import { changesIn, titleOf } from "./copies.js";
import { judgeByProof } from "./judge-by-proof.js";
import { brokenOnLoad, watchFor, whyUntried } from "./loading.js";
import type { SourceVersion } from "./proposal.js";
import type { CaseSubject } from "./subject.js";
import { withInstalled } from "./survey.js";
import type { Target } from "./target.js";
import type { TaskRunner } from "./task-runner.js";

export interface Ruling extends Pick<CaseResult, "verdict" | "grade" | "reason" | "proofs" | "notProved"> {
  /** Set where the analyst's test stands in for a reproducer. */
  restsOnTest?: boolean;
}

export function rejection(reason: string): Ruling {
  return { verdict: "rejected", grade: null, reason, proofs: [], notProved: [] };
}

/** A sample, or a project with no tests such as the docs, does not lower the grade that the others earn. */
function isAuxiliaryProject({ component }: Target, built: Prepared | Unbuilt | undefined): boolean {
  return isSample(component?.file ?? "") || (built instanceof Unbuilt && built.stage === "no tests");
}

/** A new release may need other files, or behave in new ways, and the old release's harness and tests then say nothing. */
function mayNotFitNewRelease({ name, brokenHarness }: CheckResult): boolean {
  return !!brokenHarness || ["scope", "build", "regression", "behaviour"].includes(name);
}

function rulingFrom(shown: VerifierResults[]): Ruling {
  const proofs = shown.flatMap((each) => each.proofs);
  const refusal = shown.at(-1)?.refusal;
  if (refusal) return { verdict: refusal.verdict, reason: refusal.reason, grade: null, proofs, notProved: [] };
  const notProved = shown.flatMap((each) => each.notProved);
  const places = shown.flatMap((each) => each.places);
  const restsOnTest = places.some(({ kind }) => kind === "analysts_test");
  return { ...gradePlaces(places), proofs, notProved, restsOnTest };
}

/** Runs the verifier on a patch to a source: in each project, and on each copy that has a reproducer. */
export class SourceJudge {
  readonly #watches = new Map<string, LoadWatch>();

  constructor(
    private readonly subject: CaseSubject,
    private readonly diagnosis: Pick<Diagnosis, "installed" | "dependencies" | "proving">,
    private readonly baselines: Pick<ProjectBaselines, "builds" | "analysts">,
    private readonly runner: TaskRunner,
  ) {}

  /** Returns the same watch for the same changes, since it records what the tests loaded. */
  #watchOf(project: Prepared, target: Target, changes: Changes): LoadWatch | undefined {
    const watch = watchFor(project, target, changes);
    if (!watch) return undefined;
    const key = [project.task.sha256, sha256(writeDiff(project.task.source, changes)), watch.subject].join(" ");
    if (!this.#watches.has(key)) this.#watches.set(key, watch);
    return this.#watches.get(key);
  }

  /** The changes as they appear in the tree that includes the installed dependencies. */
  async #installedChanges(changes: Changes, claims: Claim[]): Promise<Changes> {
    const { subject, diagnosis } = this;
    const isReinstalled = claims.some(({ target }) => target.folder === undefined && target.copies.length > 0);
    if (!isReinstalled) return changes;
    const after = await withInstalled(subject, withChanges(subject.tree, changes), diagnosis.dependencies);
    return changesBetween(diagnosis.installed.tree, after.tree);
  }

  async #verifyProject(
    project: Prepared,
    targets: Target[],
    patch: { changes: Changes; isUpstream: boolean; isRelease: boolean },
  ): Promise<VerifierResults & { verdict: Verdict }> {
    const title = `the build and tests of ${project.task.description}`;
    const watches = targets.flatMap((target) => this.#watchOf(project, target, patch.changes) ?? []);
    const watchers = distinct(watches, ({ subject }) => subject);
    const verdict = await this.runner.verify(project, title, patch, watchers);
    const shown = { verdict, proofs: [proofOf(title, verdict, project)], notProved: verdict.warnings, places: [] };
    if (!verdict.grade) return { ...shown, refusal: verdict };
    const reason = await brokenOnLoad(project, watchers);
    return reason ? { ...shown, refusal: { verdict: "rejected", reason } } : shown;
  }

  /** Verifies each copy, but skips one whose checks do not fit the new release. `installedChanges` are against the installed tree. */
  async #verifyCopies(
    { target, route, upstream }: Claim,
    installedChanges: Changes,
    hasProject: boolean,
  ): Promise<VerifierResults> {
    const shown: VerifierResults = { proofs: [], notProved: [], places: [] };
    for (const copy of target.copies) {
      const title = titleOf(copy);
      const changes = changesIn(copy, this.diagnosis.installed.tree, installedChanges);
      const verdict = await this.runner.verify(copy.prepared, title, { changes, isUpstream: upstream });
      const stop = stoppingCheck(verdict.checks);
      if (stop && route === "upgrade" && hasProject && changes.size > 0 && mayNotFitNewRelease(stop)) {
        shown.notProved.push(
          `The new release could not be judged by ${title}, which were made for the old one: ${stop.detail}.`,
        );
        continue;
      }
      shown.proofs.push(proofOf(title, verdict, copy.prepared));
      if (!verdict.grade) return { ...shown, refusal: verdict };
      shown.places.push({ kind: "reproducer", grade: verdict.grade, reason: verdict.reason });
      shown.notProved.push(...verdict.warnings);
    }
    return shown;
  }

  #withoutProject({ target, route }: Claim, haveOthersRun: boolean): VerifierResults {
    if (route !== "upgrade")
      return { proofs: [], notProved: [], places: [], refusal: { verdict: "inconclusive", reason: AWAITING_BUILD } };
    const affectsGrade = !haveOthersRun || !isAuxiliaryProject(target, this.baselines.builds.get(target));
    return {
      proofs: [],
      notProved: [`No test has run with the upgrade of ${target.name} in ${target.component?.file}.`],
      places: affectsGrade ? [{ kind: "not_built", haveOthersRun }] : [],
    };
  }

  /** What the project's own tests say of a target that no reproducer has shown to be cured. */
  #byProject(
    { target, upstream }: Claim,
    project: Prepared,
    verdict: Verdict,
    changes: Changes,
    isOnly: boolean,
  ): VerifierResults {
    if (verdict.verdict === "verified" && isOnly)
      return { proofs: [], notProved: [], places: [{ kind: "analysts_test" }] };
    const notProved = [`No trusted reproducer shows that the flaw is gone from ${target.name}.`];
    const reason = upstream && whyUntried(project, target, this.#watchOf(project, target, changes));
    if (reason) {
      const affectsGrade = isOnly || !isAuxiliaryProject(target, project);
      return {
        proofs: [],
        notProved: [...notProved, reason],
        places: affectsGrade ? [{ kind: "not_loaded", reason }] : [],
      };
    }
    const withAnalystsTest = project === this.baselines.analysts?.prepared;
    return { proofs: [], notProved, places: [{ kind: "tests", isUpstream: upstream, withAnalystsTest }] };
  }

  /** The analyst's test can pass only once every target is fixed, so it runs only on the whole patch. */
  async rule(changes: Changes, version: SourceVersion, claims: Claim[], extent: "part" | "whole"): Promise<Ruling> {
    const tested = extent === "whole" ? this.baselines.analysts?.prepared : undefined;
    const projectOf = (target: Target): Prepared | undefined => {
      const built = preparedIn(this.baselines.builds, target);
      return tested && built?.task.description === tested.task.description ? tested : built;
    };
    const targets = claims.map(({ target }) => target);
    const patch = {
      changes,
      isUpstream: claims.every(({ upstream }) => upstream),
      // With the analyst's test as the reproducer, a release gets the same scope check for suspicious words as any patch.
      isRelease: !tested && claims.some(({ route, bringsRelease }) => route === "upgrade" || bringsRelease),
    };

    const shown: VerifierResults[] = [];
    const verdicts = new Map<Prepared | undefined, Verdict>();
    for (const project of new Set(targets.flatMap((target) => projectOf(target) ?? []))) {
      const own = targets.filter((target) => projectOf(target) === project);
      const inProject = await this.#verifyProject(project, own, patch);
      shown.push(inProject);
      if (inProject.refusal) return rulingFrom(shown);
      verdicts.set(project, inProject.verdict);
    }

    const installedChanges = await this.#installedChanges(changes, claims);
    for (const claim of claims) {
      const project = projectOf(claim.target);
      const verdict = verdicts.get(project);
      const onCopies = await this.#verifyCopies(claim, installedChanges, !!verdict);
      shown.push(onCopies);
      if (onCopies.refusal) break;
      const copies = claim.target.copies.length;
      const byProof = verdict && (await judgeByProof(claim, version, this.diagnosis.proving.copies));
      if (byProof) shown.push(byProof);
      if (byProof?.refusal) break;
      const isProved = !!byProof?.places.length || (copies > 0 && onCopies.places.length === copies);
      const untried =
        project &&
        byProof?.places.length &&
        whyUntried(project, claim.target, this.#watchOf(project, claim.target, changes));
      if (untried) byProof.notProved.push(untried);
      if (!isProved)
        shown.push(
          project && verdict
            ? this.#byProject(claim, project, verdict, changes, claims.length === 1)
            : this.#withoutProject(claim, verdicts.size > 0),
        );
      if (shown.at(-1)?.refusal) break;
    }
    return rulingFrom(shown);
  }
}
