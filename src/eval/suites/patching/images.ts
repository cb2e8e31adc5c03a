import { unpackTree } from "../../../base/archive.js";
import { Fault, messageOf } from "../../../base/errors.js";
import { clip } from "../../../base/text.js";
import { TREE_LIMITS, type Tree } from "../../../base/tree.js";
import {
  type Command,
  describeEnd,
  type Outcome,
  outputOf,
  type Sandbox,
  type Sandboxes,
  succeeded,
} from "../../../sandbox/sandbox.js";
import { onceStarted } from "./target-start.js";

// Working in a benchmark's own images.

export const IMAGE_LIMITS = { memoryMb: 16_384, diskMb: 1024, processes: 4096 };
const SECONDS = 1800;

/** Runs a step that does not depend on the answer. If it fails, the task is unsound. */
export async function must(sandbox: Sandbox, doing: string, command: Omit<Command, "seconds">): Promise<Buffer> {
  const outcome = await sandbox.run({ ...command, seconds: SECONDS });
  if (succeeded(outcome)) return outcome.stdout;
  throw new Fault(
    "task_unsound",
    `${doing} ${describeEnd(outcome)}. ${clip(outcome.stderr.toString().trim(), 600)}`.trim(),
  );
}

export async function inImage<T>(
  sandboxes: Sandboxes,
  image: string,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const sandbox = await sandboxes.start({ image, limits: IMAGE_LIMITS, asRoot: true });
  try {
    return await use(sandbox);
  } finally {
    await sandbox.destroy();
  }
}

/** The same sandboxes, but each as root, and with `script` run in it first. */
export function arranged(sandboxes: Sandboxes, script: string): Sandboxes {
  return {
    imageId: (name) => sandboxes.imageId(name),
    workingFolder: (image) => sandboxes.workingFolder(image),
    buildImage: (spec, name, install) => sandboxes.buildImage(spec, name, install),
    startGroup: (spec) => sandboxes.startGroup(spec),
    async start(spec) {
      const sandbox = await sandboxes.start({ ...spec, asRoot: true });
      await must(sandbox, "Arranging the image", { script }).catch((error: unknown) =>
        sandbox.destroy().then(() => Promise.reject(error)),
      );
      return sandbox;
    },
  };
}

export function sourceIn(archive: Buffer): Promise<Tree> {
  return unpackTree(archive).catch((error: unknown) => {
    throw new Fault("task_unsound", `The source cannot be read: ${messageOf(error)}.`);
  });
}

/** `script` writes a tar stream. */
export async function treeFrom(sandbox: Sandbox, script: string): Promise<Tree> {
  return sourceIn(await must(sandbox, "Reading the source", { script, outputBytes: TREE_LIMITS.bytes * 1.5 }));
}

export interface RuleResult {
  passed: boolean;
  detail: string;
  evidence?: string;
}

export interface GraderStep extends Command {
  name: string;
  /** It runs a fuzz target, which may need several starts. */
  isTarget?: boolean;
}

/** Runs an upstream grader's steps, up to the first that fails. Their output may be of any length; its end is kept. */
export async function runSteps(sandbox: Sandbox, steps: GraderStep[]): Promise<RuleResult | undefined> {
  for (const { name, script, isTarget, ...command } of steps) {
    const logged = `( ${script}\n) >/tmp/.step.log 2>&1; status=$?; tail -c 20000 /tmp/.step.log; exit $status`;
    const run = (): Promise<Outcome> => sandbox.run({ ...command, script: logged });
    const outcome = await (isTarget ? onceStarted(run) : run());
    if (!succeeded(outcome))
      return { passed: false, detail: `${name} ${describeEnd(outcome)}.`, evidence: clip(outputOf(outcome), 4000) };
  }
  return undefined;
}
