import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { file } from "../../dist/base/tree.js";
import { writeDiff } from "../../dist/patch/changes.js";

export const ROOT = join(import.meta.dirname, "../..");
/** For property tests: the same cases on every run. */
export const SEEDED = { seed: 20240229, numRuns: 300 };

const scratch = mkdtempSync(join(tmpdir(), "cofferdam-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder that holds these files. An entry that is undefined is left out. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "f"));
  for (const [path, content] of Object.entries(files)) {
    if (content === undefined) continue;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const fileWith = (content, name = "change.patch") => join(folderWith({ [name]: content }), name);

export const treeWith = (files) => new Map(Object.entries(files).map(([path, content]) => [path, file(content)]));

/** A diff that replaces the first `before` in one file of `source`. */
export function replacing(source, path, before, after) {
  const text = source.get(path).bytes.toString();
  if (!text.includes(before)) throw new Error(`${path} does not hold ${before}`);
  return writeDiff(source, treeWith({ [path]: text.replace(before, () => after) }));
}
