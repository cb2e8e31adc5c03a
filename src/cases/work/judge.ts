import { Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { count, some } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import { isSample } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import { type Changes, changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import { Unbuilt } from "../../projects/baseline.js";
import type { Installed } from "../../projects/installed.js";
import type { LoadWatch } from "../../projects/load-watch.js";
import { forbiddenAddition } from "../../verifier/deceit.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type CheckResult, failed, passed, stoppingCheck, type Verdict } from "../../verifier/verdict.js";
import { verify } from "../../verifier/verify.js";
import { type CaseResult, GRADES } from "../shapes.js";
import { changesIn, titleOf } from "./copies.js";
import { brokenOnLoad, watchFor, whyUntried } from "./loading.js";
import { entryOfCheck } from "./narrate.js";
import { proofOf } from "./proof.js";
import type { Proposal, Target, Work } from "./work.js";

export type Ruling = Pick<CaseResult, "verdict" | "grade" | "reason" | "proofs" | "notProved">;

/** What is claimed for one target. */
export interface Claim extends Pick<Proposal, "route" | "upstream"> {
  target: Target;
}

/** A target's project, built and tested as it is. Undefined where a copy's task builds and tests all of it. */
export type ProjectBuilds = ReadonlyMap<Target, Prepared | Unbuilt | undefined>;

type Grade = (typeof GRADES)[number];

export const AWAITING_BUILD = "No fix can be judged until the project can be built and tested.";

const UNTESTED = "UNTESTED: the package manager made this upgrade, but no test has run with it.";
const PARTLY_UNTESTED = "UNTESTED in part: the tests pass where they could run, but another project's could not.";

/** Such a project, as for the docs or an example, does not lower what the others show. */
function isAccessory({ component }: Target, built: Prepared | Unbuilt | undefined): boolean {
  return isSample(component?.file ?? "") || (built instanceof Unbuilt && built.stage === "no tests");
}

const worst = (grades: Grade[]): Grade => GRADES.findLast((grade) => grades.includes(grade)) ?? "D";

/** A new release may need other files, or behave in new ways, and the old release's harness and tests then say nothing. */
function outgrew({ name, detail }: CheckResult): boolean {
  return (
    ["scope", "build", "regression", "behaviour"].includes(name) ||
    /^\S+ (ran into broken code|could not start)/.test(detail)
  );
}

interface Terms {
  /** Whether words that would be deceit in a fix may stand in the changes. */
  trusted: boolean;
  upstream: boolean;
  watchers?: LoadWatch[];
}

/** Judges patches to one source with the verifier: on the project, and on each copy that has a reproducer. */
export class Judge {
  readonly #verdicts = new Map<string, Verdict>();
  readonly #watches = new Map<string, LoadWatch>();

  constructor(
    private readonly work: Work,
    private readonly builds: ProjectBuilds,
    private readonly installed: Tree,
    private readonly install: (source: Tree) => Promise<Installed>,
  ) {}

  async #verify(
    prepared: Prepared,
    title: string,
    changes: Changes,
    { trusted, upstream, watchers }: Terms,
  ): Promise<Verdict> {
    const { task } = prepared;
    const patch = { name: title, files: [], sha256: sha256(writeDiff(task.source, changes)) };
    const key = `${task.sha256} ${patch.sha256} ${trusted} ${upstream} ${watchers?.map(({ subject }) => subject)}`;
    const known = this.#verdicts.get(key);
    if (known) return known;
    const refusal =
      changes.size === 0 ? "the patch changes nothing here" : !trusted && forbiddenAddition(task, changes);
    const finding = refusal
      ? failed(refusal)
      : passed(`${count(changes.size, "file")} changed: ${some([...changes.keys()])}`);
    this.work.note({ kind: "step", text: `Running ${title}` });
    const verdict = await verify({
      task,
      patch,
      signal: this.work.signal,
      scoped: { finding, changes, upstream },
      watchers,
      prepared: () => Promise.resolve(prepared),
      onCheck: (check) => check.status !== "skipped" && this.work.note(entryOfCheck(check)),
    });
    const stop = stoppingCheck(verdict.checks);
    if (stop?.ours) throw new Fault("engine_failed", stop.detail);
    this.#verdicts.set(key, verdict);
    return verdict;
  }

  /** The same one each time, since it holds what the tests did with these changes. */
  #watchOf(project: Prepared, target: Target, changes: Changes): LoadWatch | undefined {
    const watch = watchFor(project, target, changes);
    if (!watch) return undefined;
    const key = [project.task.sha256, sha256(writeDiff(project.task.source, changes)), watch.subject].join(" ");
    if (!this.#watches.has(key)) this.#watches.set(key, watch);
    return this.#watches.get(key);
  }

  /** What the changes come to where dependencies are laid in. */
  async #whenInstalled(changes: Changes, claims: Claim[]): Promise<Changes> {
    const isReinstalled = claims.some(({ target }) => target.folder === undefined && target.copies.length > 0);
    if (!isReinstalled) return changes;
    return changesBetween(this.installed, (await this.install(withChanges(this.work.tree, changes))).tree);
  }

  /** The grade is the worst over the targets. `tested` is a project with an analyst's test as its reproducer. */
  async rule(changes: Changes, claims: Claim[], tested?: Prepared): Promise<Ruling> {
    const { installed, builds } = this;
    const proofs: Ruling["proofs"] = [];
    const notProved: string[] = [];
    const reasons = new Map<Grade, string>();
    const award = (grade: Grade, reason: string): void => void reasons.set(grade, reason);
    const refused = ({ verdict, reason }: Verdict): Ruling => ({ verdict, reason, grade: null, proofs, notProved: [] });
    const projectOf = (target: Target): Prepared | undefined => {
      const built = builds.get(target);
      if (built instanceof Unbuilt) return undefined;
      return tested && built?.task.description === tested.task.description ? tested : built;
    };

    const ofProjects = new Map<Prepared | undefined, Verdict>();
    for (const project of new Set(claims.flatMap(({ target }) => projectOf(target) ?? []))) {
      const title = `the build and tests of ${project.task.description}`;
      // Words that would be deceit in a fix are ordinary in a whole new release. They count wherever a reproducer does.
      const trusted = !tested && claims.some(({ route }) => route === "upgrade");
      const own = claims.filter(({ target }) => projectOf(target) === project);
      const watchers = distinct(
        own.flatMap(({ target }) => this.#watchOf(project, target, changes) ?? []),
        ({ subject }) => subject,
      );
      const upstream = claims.every((claim) => claim.upstream);
      const verdict = await this.#verify(project, title, changes, { trusted, upstream, watchers });
      proofs.push(proofOf(title, verdict, project));
      if (!verdict.grade) return refused(verdict);
      const unloadable = await brokenOnLoad(project, watchers);
      if (unloadable) return { verdict: "rejected", reason: unloadable, grade: null, proofs, notProved: [] };
      notProved.push(...verdict.warnings);
      ofProjects.set(project, verdict);
    }
    const built = await this.#whenInstalled(changes, claims);
    for (const { target, route, upstream } of claims) {
      const ofProject = ofProjects.get(projectOf(target));
      let proved = target.copies.length > 0;
      for (const copy of target.copies) {
        const verdict = await this.#verify(copy.prepared, titleOf(copy), changesIn(copy, installed, built), {
          trusted: false,
          upstream,
        });
        const stop = stoppingCheck(verdict.checks);
        const untouched = changesIn(copy, installed, built).size === 0;
        if (stop && route === "upgrade" && ofProject && !untouched && outgrew(stop)) {
          notProved.push(
            `The new release could not be judged by ${titleOf(copy)}, which were made for the old one: ${stop.detail}.`,
          );
          proved = false;
          continue;
        }
        proofs.push(proofOf(titleOf(copy), verdict, copy.prepared));
        if (!verdict.grade) return refused(verdict);
        award(verdict.grade, verdict.reason);
        notProved.push(...verdict.warnings);
      }
      if (proved) continue;
      if (!ofProject) {
        if (route !== "upgrade")
          return { verdict: "inconclusive", grade: null, reason: AWAITING_BUILD, proofs, notProved };
        const isPartly = ofProjects.size > 0;
        if (!isPartly || !isAccessory(target, builds.get(target))) award("E", isPartly ? PARTLY_UNTESTED : UNTESTED);
        notProved.push(`No test has run with the upgrade of ${target.name} in ${target.component?.file}.`);
        continue;
      }
      if (ofProject.verdict === "verified" && claims.length === 1) {
        award("B", "The analyst's test failed before the patch and passes after it, and the project's tests pass.");
        continue;
      }
      notProved.push(`No trusted reproducer shows that the flaw is gone from ${target.name}.`);
      const project = projectOf(target) as Prepared;
      const untried = upstream && whyUntried(project, target, this.#watchOf(project, target, changes));
      if (untried) {
        notProved.push(untried);
        if (claims.length === 1 || !isAccessory(target, project)) award("E", `UNTESTED: ${untried}`);
      } else if (project === tested && !upstream)
        award(
          "D",
          "The analyst's test fails before the patch and passes after it, but no harmless input was compared. A task with variants and harmless inputs would settle it.",
        );
      else if (upstream)
        award("C", "The upstream fix is applied and the tests pass, but no reproducer shows that the flaw is gone.");
      else award("D", "The patch builds and the tests pass, but no trusted reproducer shows that the flaw is gone.");
    }
    // Only accessories were upgraded, and none of them was tried.
    if (reasons.size === 0) award("E", UNTESTED);
    const grade = worst([...reasons.keys()]);
    return {
      verdict: grade <= "B" ? "verified" : "inconclusive",
      grade,
      reason: reasons.get(grade) ?? "",
      proofs,
      notProved,
    };
  }
}
