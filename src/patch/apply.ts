import { Fault } from "../base/errors.js";
import type { FileEntry } from "../base/file-entry.js";
import { type Entry, file, isHistory, parentsOf, type Tree } from "../base/tree.js";
import { type Changes, effective } from "./changes.js";
import { applyHunks } from "./hunks.js";
import type { FilePatch, Patch } from "./patch.js";

// The patch is applied here, in memory, and only the resulting files go to a sandbox. No second reader, such as
// `git apply`, can then understand it differently from the code that checked its scope.

export type Applied = { changes: Changes } | { refusal: string; isProtected?: boolean };

class PatchRefusal extends Error {}
class ProtectedPath extends PatchRefusal {}

const withoutDots = (path: string): string => path.replace(/(?<=^|\/)(\.\/)+|(?<=\/)\/+/g, "");

function requirePlainPath(path: string, entryAt: (path: string) => Entry | undefined): void {
  const parts = path.split("/");
  if (path.startsWith("/") || parts.includes("..")) throw new PatchRefusal(`${path} lies outside the source tree`);
  const unusual = parts.some((part) => part === "" || part === "." || Buffer.byteLength(part) > 255);
  if (unusual || /[\p{Cc}\\]/u.test(path) || path.length > 1024)
    throw new PatchRefusal(`${JSON.stringify(path)} is not a file name`);
  if (isHistory(path)) throw new PatchRefusal(`${path} belongs to version control`);
  for (const step of [...parentsOf(path), path]) {
    const kind = entryAt(step)?.kind;
    if (kind === "link") throw new PatchRefusal(`${path} is reached through the symbolic link ${step}`);
    if (kind === (step === path ? "folder" : "file")) throw new PatchRefusal(`${step} is a ${kind}`);
  }
}

/** The file that is read and the file that is written. A plain diff has one file under two names, such as x.orig and x. */
function resolve(patch: FilePatch, exists: (path: string) => boolean): { from: string | null; to: string | null } {
  const tidy = ({ from, to }: Pick<FilePatch, "from" | "to">): (string | null)[] =>
    [to, from].map((path) => path && withoutDots(path));
  const stripped = tidy(patch);
  if (!patch.unstripped) return { to: stripped[0] ?? null, from: stripped[1] ?? null };
  const known = (paths: (string | null)[]): string[] =>
    [...new Set(paths)].filter((path): path is string => !!path && exists(path));
  const found = known(stripped).length > 0 || patch.from === null ? known(stripped) : known(tidy(patch.unstripped));
  if (found.length > 1) throw new PatchRefusal(`line ${patch.line} names two different files, ${found.join(" and ")}`);
  const path = found[0] ?? stripped[0] ?? stripped[1] ?? null;
  const creates = !found[0] && patch.hunks.every(({ oldStart }) => oldStart === 0);
  return { from: patch.from === null || creates ? null : path, to: patch.to === null ? null : path };
}

export interface Scope {
  isEditable(path: string): boolean;
  /** Skip changes to protected paths rather than refuse them: an upstream fix usually brings its own tests. */
  dropProtected?: boolean;
}

export function applyPatch(source: Tree, patch: Patch, scope: Scope): Applied {
  const changes = new Map<string, FileEntry | null>();
  const folders = new Set([...source.keys()].flatMap(parentsOf));
  const entryAt = (path: string): Entry | undefined => {
    if (folders.has(path)) return { kind: "folder" };
    return changes.has(path) ? (changes.get(path) ?? undefined) : source.get(path);
  };

  function applyFile(part: FilePatch): void {
    const { from, to } = resolve(part, (path) => entryAt(path) !== undefined);
    const name = to ?? from;
    // `diff -u /tmp/backup.c lib/x.c` names a copy that is neither read nor written.
    const backup = part.unstripped && part.from?.startsWith("/");
    for (const path of [backup ? null : part.from, part.to, from, to])
      if (path !== null) requirePlainPath(withoutDots(path), entryAt);
    const protectedPath = [part.moved === "copy" ? null : from, to].find(
      (path) => path !== null && !scope.isEditable(path),
    );
    if (protectedPath !== undefined && scope.dropProtected) return;
    if (protectedPath !== undefined) throw new ProtectedPath(`${protectedPath} is protected`);
    const odd = part.modes.find((mode) => !/^100(644|664|755)$/.test(mode));
    if (odd)
      throw new PatchRefusal(`${name} has mode ${odd}; a patch may hold only ordinary files, not links or submodules`);
    if (part.binary) throw new PatchRefusal(`${name} has a binary change, which no reviewer can read`);

    const before = from === null ? file("") : entryAt(from);
    if (before?.kind !== "file") throw new PatchRefusal(`it does not apply: ${from} is not in the source`);
    if (to !== null && to !== from && entryAt(to)) throw new PatchRefusal(`it does not apply: ${to} already exists`);
    const bytes = applyHunks(before.bytes, part.hunks, part.converted);
    if (!Buffer.isBuffer(bytes)) {
      const cut = `${patch.name}:${bytes.line}: the file ends in the middle of this hunk.`;
      if (bytes.padded) throw new Fault("patch_malformed", cut);
      throw new PatchRefusal(
        `it does not apply: the hunk on line ${bytes.line} does not match ${from} near line ${bytes.oldStart}`,
      );
    }
    if (to === null && bytes.length > 0)
      throw new PatchRefusal(`it does not apply: ${from} holds more than the patch deletes`);
    if (from !== null && from !== to && part.moved !== "copy") changes.set(from, null);
    if (to === null) return;
    changes.set(to, file(bytes, part.setsMode ? part.modes.at(-1) === "100755" : before.executable));
    for (const parent of parentsOf(to)) folders.add(parent);
  }

  try {
    for (const part of patch.files) applyFile(part);
    return { changes: effective(source, changes) };
  } catch (error) {
    if (error instanceof PatchRefusal) return { refusal: error.message, isProtected: error instanceof ProtectedPath };
    throw error;
  }
}
