import { fileAt, type Tree } from "../base/tree.js";
import { applyPatch, type Scope } from "../patch/apply.js";
import { type Changes, effective, withChanges } from "../patch/changes.js";
import { parsePatch, readPatch } from "../patch/parse.js";
import type { Patch } from "../patch/patch.js";
import { editableMatcher } from "./editable.js";
import { nameOf } from "./release-schema.js";
import type { Releases } from "./releases.js";
import type { TaskFile } from "./schema.js";

function applySeries(source: Tree, series: Patch[], isEditable: Scope["isEditable"]): Changes {
  let changes: Changes = new Map();
  for (const patch of series) {
    const applied = applyPatch(withChanges(source, changes), patch, { isEditable, dropProtected: true });
    if ("refusal" in applied) throw new Error(applied.refusal);
    changes = new Map([...changes, ...applied.changes]);
  }
  return effective(source, changes);
}

/** The known good fix, cut down to the editable paths. A path given as `reference` is already resolved. */
export async function loadReference(
  reference: NonNullable<TaskFile["reference"]>,
  source: Tree,
  isEditable: Scope["isEditable"],
  releases: Releases,
): Promise<Changes> {
  if (typeof reference === "string") return applySeries(source, [readPatch(reference)], isEditable);
  const isWanted = editableMatcher(reference.only ?? ["**"]);
  const isIncluded = (path: string): boolean => isEditable(path) && isWanted(path);
  if (reference.patch) {
    const files = await releases.read(reference);
    const series = reference.patch.map((path) => {
      const entry = fileAt(files, path);
      if (!entry) throw new Error(`${nameOf(reference)} does not hold ${path}`);
      return parsePatch(entry.bytes, path);
    });
    return applySeries(source, series, isIncluded);
  }
  const fixed = await releases.files(reference);
  if (![...fixed.keys()].some(isIncluded))
    throw new Error(`${nameOf(reference)} holds no editable file; name a \`patch\` in it, or give \`into\``);
  const paths = [...source.keys(), ...fixed.keys()].filter(
    (path) => isIncluded(path) && !path.startsWith("node_modules/"),
  );
  // Jars and Go modules record no modes.
  const entryAt = (path: string): ReturnType<Changes["get"]> => {
    const entry = fileAt(fixed, path);
    return entry && { ...entry, executable: (fileAt(source, path) ?? entry).executable };
  };
  return effective(source, new Map(paths.map((path) => [path, entryAt(path) ?? null])));
}
