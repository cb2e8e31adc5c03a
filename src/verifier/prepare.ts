import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import type { Sandboxes } from "../sandbox/sandbox.js";
import { toolchainImage } from "../sandbox/toolchains.js";
import type { Preparation, Preparations } from "../store/preparations.js";
import type { Questions } from "../store/questions.js";
import type { Task } from "../task/task.js";
import { type Measured, measureBaseline } from "./baseline/baseline.js";
import type { Baseline } from "./baseline/record.js";
import type { BuildSite } from "./candidate.js";

/** Raise this when `Baseline` or the way it is measured changes; tasks are then prepared again. */
const BASELINE_VERSION = 9;

export interface PreparationContext {
  sandboxes: Sandboxes;
  preparations: Preparations;
  questions: Questions;
}

export interface Prepared extends BuildSite, Measured {
  baseline: Baseline;
  /** Absent where no reviewer can be asked. */
  questions?: Questions;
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

type Stored = Baseline & { snapshotSizes: number[] };

/** The store keeps one snapshot for a task, so the search's follow the plain one in it. */
function packed({ baseline, snapshot, probed }: Measured): Preparation {
  const snapshots = [snapshot, probed?.unpatched, probed?.fixed].filter((each) => each !== undefined);
  const stored: Stored = { ...baseline, snapshotSizes: snapshots.map(({ length }) => length) };
  return { baseline: stored, snapshot: Buffer.concat(snapshots) };
}

function unpacked(known: Preparation): Measured {
  const { snapshotSizes, ...baseline } = known.baseline as Stored;
  let end = 0;
  const [snapshot = known.snapshot, unpatched, fixed] = snapshotSizes.map((size) => {
    end += size;
    return known.snapshot.subarray(end - size, end);
  });
  return { baseline, snapshot, probed: unpatched && { unpatched, fixed } };
}

/** Builds the task and measures its baseline, once for each content of the task and of its image. */
export async function prepare(
  task: Task,
  { sandboxes, preparations, questions }: PreparationContext,
  onStep: (step: string) => void,
): Promise<Prepared> {
  const site = { task, sandboxes, image: await imageOf(task, sandboxes) };
  const known = await preparations.load(keyOf(site));
  const measured = known ? unpacked(known) : await measureBaseline(site, onStep);
  const saveBaseline = (): Promise<void> => preparations.save(keyOf(site), task.folder, packed(measured));
  if (!known) await saveBaseline();
  return { ...site, ...measured, questions, saveBaseline };
}

/** Stores what an audit has added to a baseline. */
export function revise(prepared: Prepared, { preparations }: PreparationContext): Promise<void> {
  return preparations.save(keyOf(prepared), prepared.task.folder, packed(prepared));
}

export async function recordedAudit(
  task: Task,
  { sandboxes, preparations }: PreparationContext,
): Promise<Baseline["audit"]> {
  const site = { task, sandboxes, image: await imageOf(task, sandboxes) };
  return (preparations.baseline(keyOf(site)) as Baseline | undefined)?.audit;
}
