import { packTree, unpackTree } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import { clip } from "../base/text.js";
import { TREE_LIMITS, type Tree, within } from "../base/tree.js";
import { type Command, describeEnd, type Sandbox, succeeded } from "./sandbox.js";

// Files cross a sandbox's edge as tar streams through `run`, so every back end has these for free.

const SECONDS = 300;

export function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

async function transfer(sandbox: Sandbox, what: string, command: Omit<Command, "seconds">): Promise<Buffer> {
  const outcome = await sandbox.run({ ...command, seconds: SECONDS });
  if (succeeded(outcome)) return outcome.stdout;
  const advice = outcome.stopped ? " Raise `limits` in task.yaml if the tree is large." : "";
  const detail = clip(outcome.stderr.toString().trim(), 500);
  throw new Fault("engine_failed", `${what} ${describeEnd(outcome)}.${advice} ${detail}`.trim(), {
    cause: outcome.stopped,
  });
}

/** Writes a tree under /src. With `touch`, its files count as just modified. It is packed while a sandbox starts. */
export async function writeTree(
  sandbox: Sandbox | Promise<Sandbox>,
  tree: Tree,
  { touch = false } = {},
): Promise<void> {
  const [ready, bytes] = await Promise.all([sandbox, packTree(tree)]);
  await transfer(ready, "Copying files into the sandbox", {
    script: `tar -x ${touch ? "-m" : ""} -f -`,
    input: { bytes },
  });
}

/** The builder's files in /src and /tmp, with their modification times. */
export function snapshot(sandbox: Sandbox): Promise<Buffer> {
  const script = 'cd / && { echo src; find tmp -mindepth 1 -maxdepth 1 -user "$(id -u)"; } | tar -c -f - -T -';
  return transfer(sandbox, "Saving the built tree", { script, outputBytes: TREE_LIMITS.bytes * 1.5 });
}

export async function restore(sandbox: Sandbox, saved: Buffer): Promise<void> {
  await transfer(sandbox, "Restoring the built tree", { script: "tar -x -f - -C /", input: { bytes: saved } });
}

/** What /src held when the snapshot was taken. */
export async function treeOf(saved: Buffer): Promise<Tree> {
  return within("src", await unpackTree(saved));
}
