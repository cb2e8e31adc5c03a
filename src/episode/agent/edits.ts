import { unpackTree } from "../../base/archive.js";
import type { FileEntry } from "../../base/file-entry.js";
import { fileAt, isText, TREE_LIMITS, type Tree } from "../../base/tree.js";
import { type Changes, effective, sameFile } from "../../patch/changes.js";
import { type Sandbox, succeeded } from "../../sandbox/sandbox.js";
import type { Brief } from "../../task/task.js";
import { COMMAND_SECONDS } from "./workspace.js";

const LIMITS = { seconds: COMMAND_SECONDS, outputBytes: TREE_LIMITS.bytes };

/** The editable files in /src, and no others, since a built project may be gigabytes. Undefined if they cannot be read. */
export async function editableIn(sandbox: Sandbox, task: Brief): Promise<Tree | undefined> {
  const list = "chmod -R u+rX /src 2>/dev/null; find /src -type f -printf '%P\\0'";
  const listed = await sandbox.run({ script: list, ...LIMITS });
  if (!succeeded(listed)) return undefined;
  const paths = listed.stdout.toString().split("\0");
  const wanted = paths.filter((path) => path && task.isEditable(path)).map((path) => `./${path}\0`);
  const script = "tar -c -f - -C /src --hard-dereference --null -T -";
  const packed = await sandbox.run({ script, input: { bytes: Buffer.from(wanted.join("")) }, ...LIMITS });
  if (!succeeded(packed)) return undefined;
  return wanted.length > 0 ? unpackTree(packed.stdout).catch(() => undefined) : new Map();
}

/** What the model did to text files, from how the build left them to how they are now. Build products stay out. */
export function editsBetween({ source }: Brief, built: Tree, now: Tree): Changes {
  const changes = new Map<string, FileEntry | null>();
  for (const path of new Set([...built.keys(), ...now.keys()])) {
    const entry = fileAt(now, path);
    const isProduct = !source.has(path) && built.has(path);
    if (isProduct || sameFile(entry, fileAt(built, path))) continue;
    if (!entry || isText(entry.bytes)) changes.set(path, entry ?? null);
  }
  return effective(source, changes);
}
