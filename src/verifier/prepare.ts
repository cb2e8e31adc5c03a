import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import type { Sandboxes } from "../sandbox/sandbox.js";
import { toolchainImage } from "../sandbox/toolchains.js";
import type { Preparations } from "../store/preparations.js";
import type { Task } from "../task/task.js";
import { type Measured, measureBaseline } from "./baseline/baseline.js";
import type { Baseline } from "./baseline/record.js";
import type { BuildSite } from "./candidate.js";

/** Raise this when `Baseline` or the way it is measured changes; tasks are then prepared again. */
const BASELINE_VERSION = 5;

export interface PreparationContext {
  sandboxes: Sandboxes;
  preparations: Preparations;
}

export interface Prepared extends BuildSite, Measured {
  baseline: Baseline;
  /** Stores what has been added to `baseline` since. */
  saveBaseline?(): Promise<void>;
}

export async function imageOf({ environment, id }: Task, sandboxes: Sandboxes): Promise<string> {
  const image = await sandboxes.imageId(
    "image" in environment ? environment.image : toolchainImage(environment.toolchain),
  );
  if (image) return image;
  throw new Fault(
    "not_set_up",
    "image" in environment
      ? `The engine has no image ${environment.image}, which the task ${id} names. Load it first; Cofferdam pulls nothing.`
      : `The ${environment.toolchain} toolchain is not built. Run \`cofferdam setup --toolchain ${environment.toolchain}\`.`,
  );
}

const keyOf = ({ task, image }: BuildSite): string => sha256([BASELINE_VERSION, task.sha256, image].join(" "));

/** Builds the task and measures its baseline, once for each content of the task and of its image. */
export async function prepare(
  task: Task,
  { sandboxes, preparations }: PreparationContext,
  onStep: (step: string) => void,
): Promise<Prepared> {
  const site = { task, sandboxes, image: await imageOf(task, sandboxes) };
  const known = await preparations.load(keyOf(site));
  const measured = known
    ? { baseline: known.baseline as Baseline, snapshot: known.snapshot }
    : await measureBaseline(site, onStep);
  const saveBaseline = (): Promise<void> => preparations.save(keyOf(site), task.folder, measured);
  if (!known) await saveBaseline();
  return { ...site, ...measured, saveBaseline };
}

/** Stores what an audit has added to a baseline. */
export function revise(prepared: Prepared, { preparations }: PreparationContext): Promise<void> {
  return preparations.save(keyOf(prepared), prepared.task.folder, prepared);
}

export async function recordedAudit(
  task: Task,
  { sandboxes, preparations }: PreparationContext,
): Promise<Baseline["audit"]> {
  const site = { task, sandboxes, image: await imageOf(task, sandboxes) };
  return (preparations.baseline(keyOf(site)) as Baseline | undefined)?.audit;
}
