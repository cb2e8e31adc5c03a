import { withoutTopFolder } from "../base/archive.js";
import { fileAt, type Tree } from "../base/tree.js";
import { applyPatch, type Scope } from "../patch/apply.js";
import { type Changes, effective } from "../patch/changes.js";
import { parsePatch, readPatch } from "../patch/parse.js";
import type { Releases } from "./releases.js";
import type { TaskFile } from "./schema.js";

/** The known good fix, cut down to the editable paths. A path given as `reference` is already resolved. */
export async function loadReference(
  reference: NonNullable<TaskFile["reference"]>,
  source: Tree,
  isEditable: Scope["isEditable"],
  releases: Releases,
): Promise<Changes> {
  if (typeof reference !== "string" && "npm" in reference) {
    const fixed = withoutTopFolder(await releases.read(reference));
    const paths = [...source.keys(), ...fixed.keys()].filter(
      (path) => isEditable(path) && !path.startsWith("node_modules/"),
    );
    return effective(source, new Map(paths.map((path) => [path, fileAt(fixed, path) ?? null])));
  }
  const readFromDebian = async ({
    patch,
    ...release
  }: {
    debian: string;
    sha256: string;
    patch: string;
  }): Promise<Buffer> => {
    const entry = fileAt(await releases.read(release), patch);
    if (!entry) throw new Error(`${release.debian} does not hold ${patch}`);
    return entry.bytes;
  };
  const patch =
    typeof reference === "string" ? readPatch(reference) : parsePatch(await readFromDebian(reference), reference.patch);
  const applied = applyPatch(source, patch, { isEditable, dropProtected: true });
  if ("refusal" in applied) throw new Error(applied.refusal);
  return applied.changes;
}
