import type { Prepared } from "../../../verifier/prepare.js";
import type { CaseOptions, FixRoute } from "../../shapes.js";
import { type Diagnosis, holder } from "../assess.js";
import type { ProjectBaselines } from "../baselines.js";
import { preparedIn } from "../baselines.js";
import { withTest } from "../flaw-test.js";
import type { ModelAccess } from "../model-access.js";
import type { KnownReleases } from "../other-flaws.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import { isCodeOf } from "../scope.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import type { TaskRunner } from "../task-runner.js";
import type { Note } from "../timeline.js";
import { backports } from "./backport.js";
import { describeFlaw, type ModelTask, modelPatches } from "./model.js";
import { upgrades } from "./upgrade.js";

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
  { hint, attempts }: CaseOptions,
  { assessment, fixes }: Diagnosis,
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
    return { prepared, placement: { from: "", to: "" }, isEditable, description };
  }

  return {
    upgrade: (version, target) => upgrades(subject, releases, version, target, note),
    async *backport({ tree }, target) {
      if (target.folder === undefined) yield notInSource(target);
      else yield* backports(subject, releases.packages, tree, target, fixes, isOwnCode(target));
    },
    async *model(_, target) {
      if (target.folder === undefined) yield notInSource(target);
      else yield* modelPatches(model, await modelTaskFor(target), attempts);
    },
  };
}
