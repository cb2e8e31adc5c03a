import { clip } from "../../../base/text.js";
import type { Prepared } from "../../../verifier/prepare.js";
import type { CaseOptions, FixRoute } from "../../shapes.js";
import { type Diagnosis, holder } from "../assess.js";
import type { ProjectBaselines } from "../baselines.js";
import { preparedIn } from "../baselines.js";
import type { UpstreamFix } from "../fixes.js";
import { withTest } from "../flaw-test.js";
import { baseOf, releaseFixOf } from "../histories.js";
import type { ModelAccess } from "../model-access.js";
import type { KnownReleases } from "../other-flaws.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import { isCodeOf } from "../scope.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import type { TaskRunner } from "../task-runner.js";
import type { Note } from "../timeline.js";
import { adaptations } from "./adapt.js";
import { backports } from "./backport.js";
import { dependencyBackports } from "./backport-dependency.js";
import { describeFlaw, type ModelTask, modelPatches } from "./model.js";
import { upgrades } from "./upgrade.js";

const PROOF_CHARACTERS = 1500;

/** Each route proposes fixes for one target, best first, and says why when it has none. */
export type Routes = Record<
  FixRoute,
  (version: SourceVersion, target: Target) => AsyncIterable<Proposal | Unavailable>
>;

interface RouteTools {
  runner: TaskRunner;
  model: ModelAccess;
  releases: KnownReleases;
  note: Note;
}

const notInSource = ({ name }: Target): Unavailable => ({
  unavailable: `The code of ${name} is not in the source, so it can only be upgraded.`,
});

export function routesFor(
  subject: CaseSubject,
  { hint, attempts, route, patch }: CaseOptions,
  { assessment, fixes, proving }: Diagnosis,
  baselines: ProjectBaselines,
  { runner, model, releases, note }: RouteTools,
): Routes {
  const isOwnCode = (target: Target): ((path: string) => boolean) => {
    const isOwn = holder(target, assessment.suspects);
    const isCode = isCodeOf(target);
    return (path) => isOwn(path) && isCode(path);
  };

  /** The model works in a known task where one shows the flaw; else in the project, with the test of the flaw. */
  async function modelTaskFor(target: Target): Promise<ModelTask> {
    const isCode = isOwnCode(target);
    const isEditable = (path: string): boolean => isCode(path) && subject.tree.has(path);
    const [copy] = target.copies;
    const description = describeFlaw(subject.advisory, hint, copy?.known.description);
    if (copy) return { prepared: copy.prepared, placement: copy.placement, isEditable, description };
    const project = preparedIn(baselines.builds, target) as Prepared;
    const test = project === baselines.project ? await baselines.flawTest() : undefined;
    const withFeedback = typeof test === "object" && (await withTest(runner, subject.ids[0], project, test));
    const prepared = typeof withFeedback === "object" ? withFeedback : project;
    const failing = target.trials?.find(({ showsFlaw }) => showsFlaw);
    const failure = failing?.outcome.kind === "failed" ? `${failing.name}: ${failing.outcome.failure}` : undefined;
    const told = failing
      ? `${description}\nUpstream's test, which must pass:\n${clip(failing.proof.code, PROOF_CHARACTERS)}`
      : description;
    return { prepared, placement: { from: "", to: "" }, isEditable, description: told, failure };
  }

  /** The nearest upgrade that was offered for each target. If a later route is reached, it was refused. */
  const offered = new Map<Target, Proposal>();

  async function* upgrade(version: SourceVersion, target: Target): AsyncIterable<Proposal | Unavailable> {
    for await (const offer of upgrades(subject, releases, version, target, note)) {
      if ("changes" in offer && !offered.has(target)) offered.set(target, offer);
      yield offer;
    }
  }

  /** A release holds more than its fix, so its changes are tried only where a proof can judge them. */
  function fixesFor({ history, trials }: Target): UpstreamFix[] {
    const ofHistory = history ? [...proving.histories.fixesIn(history), ...(trials ? releaseFixOf(history) : [])] : [];
    const isOwn = ({ isFromHistory }: UpstreamFix): boolean => !history || !isFromHistory;
    const base = history && baseOf(history);
    const all = [...fixes.filter(isOwn), ...ofHistory];
    return all.map((fix) => ({ ...fix, base: trials && (fix.base ?? base) }));
  }

  async function* backport(version: SourceVersion, target: Target): AsyncIterable<Proposal | Unavailable> {
    const { component, folder, fixedIn } = target;
    if (folder !== undefined)
      return yield* backports(subject, releases.packages, version.tree, target, fixesFor(target), isOwnCode(target));
    if (!component) return yield notInSource(target);
    yield* dependencyBackports(
      subject,
      version,
      { ...target, component },
      {
        fixes: fixesFor(target),
        isWanted: route === "backport" || fixedIn.length === 0,
        porting: patch ? undefined : { model, description: describeFlaw(subject.advisory, hint), attempts },
      },
    );
  }

  async function* byModel(version: SourceVersion, target: Target): AsyncIterable<Proposal | Unavailable> {
    if (target.folder !== undefined) return yield* modelPatches(model, await modelTaskFor(target), attempts);
    if (route === "model") for await (const offer of upgrade(version, target)) if ("changes" in offer) break;
    const refused = offered.get(target);
    const project = preparedIn(baselines.builds, target);
    if (!refused || !project)
      return yield {
        unavailable: `The code of ${target.name} is not in the source, and no upgrade of it was there to adapt the project to.`,
      };
    yield* adaptations(
      version,
      target,
      { project, upgrade: refused, hint, attempts },
      { runner, model, copies: proving.copies },
    );
  }

  return { upgrade, backport, model: byModel };
}
