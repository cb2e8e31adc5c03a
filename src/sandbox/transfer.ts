import { MODIFIED, packTree, unpackTree } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import type { FileEntry } from "../base/file-entry.js";
import { clip } from "../base/text.js";
import { type Entry, file, fileSize, piecesOf, TREE_LIMITS, type Tree, within } from "../base/tree.js";
import { type Command, describeEnd, type Sandbox, succeeded } from "./sandbox.js";

// Files go in and out of a sandbox as tar streams through `run`, so a back end needs no copying code of its own.

const SECONDS = 300;
/** The most that one command carries, so that memory does not grow with the tree. */
export const BATCH_BYTES = 8 * 2 ** 20;
/** An entry's header and padding in a tar stream. */
const ENTRY_BYTES = 1024;
const COPYING = "Copying files into the sandbox";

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

const isHuge = (entry: Entry): entry is FileEntry => entry.kind === "file" && fileSize(entry) > BATCH_BYTES;

/** At least one batch. A huge file is empty in it, so that tar still makes its folders and replaces what was there. */
function batchesOf(entries: Iterable<[string, Entry]>): Tree[] {
  let batch = new Map<string, Entry>();
  let bytes = 0;
  const batches = [batch];
  for (const [path, entry] of entries) {
    const sent = isHuge(entry) ? file("", entry.executable) : entry;
    const size = ENTRY_BYTES + (sent.kind === "file" ? fileSize(sent) : 0);
    if (batch.size > 0 && bytes + size > BATCH_BYTES) {
      batch = new Map();
      bytes = 0;
      batches.push(batch);
    }
    batch.set(path, sent);
    bytes += size;
  }
  return batches;
}

async function append(sandbox: Sandbox, path: string, entry: FileEntry, touch: boolean): Promise<void> {
  const target = quote(`./${path}`);
  const backdate = touch ? "" : ` && touch -d @${MODIFIED.getTime() / 1000} ${target}`;
  for (const bytes of piecesOf(entry, BATCH_BYTES)) {
    await transfer(sandbox, COPYING, { script: `cat >>${target}${backdate}`, input: { bytes } });
  }
}

/** Writes a tree under /src. With `touch`, its files count as just modified. Packing begins while a sandbox starts. */
export async function writeTree(
  sandbox: Sandbox | Promise<Sandbox>,
  tree: Tree,
  { touch = false } = {},
): Promise<void> {
  const batches = batchesOf(tree);
  // A later batch changes the time of each folder that it writes into, so the folders are sent once more.
  if (batches.length > 1 && !touch) batches.push(...batchesOf([...tree].filter(([, { kind }]) => kind === "folder")));
  for (const batch of batches) {
    const [ready, bytes] = await Promise.all([sandbox, packTree(batch)]);
    await transfer(ready, COPYING, { script: `tar -x ${touch ? "-m" : ""} -f -`, input: { bytes } });
  }
  for (const [path, entry] of tree) if (isHuge(entry)) await append(await sandbox, path, entry, touch);
}

/** A file in the sandbox, a batch at a time. */
export async function* readPieces(sandbox: Sandbox, path: string): AsyncIterable<Buffer> {
  for (let at = 0; ; at++) {
    const script = `dd if=${quote(path)} bs=${BATCH_BYTES} skip=${at} count=1 iflag=fullblock status=none`;
    const piece = await transfer(sandbox, "Copying a file out of the sandbox", { script });
    yield piece;
    if (piece.length < BATCH_BYTES) return;
  }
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
