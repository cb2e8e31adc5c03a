import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { patchesOf } from "../../scripts/bench/set.js";
import { folderWith, ROOT } from "./files.js";

/** A shipped task with a shorter search, its right patch, and one wrong one. `npm run bench` runs the whole set as it stands. */
export function hurried(id, wrong, root = ROOT) {
  const folder = join(folderWith(), id);
  cpSync(join(root, "appliance/tasks", id), folder, { recursive: true });
  const keys = parse(readFileSync(join(folder, "task.yaml"), "utf8"));
  writeFileSync(join(folder, "task.yaml"), stringify({ ...keys, limits: { derive_seconds: 2, fuzz_seconds: 1 } }));
  for (const { label, name, path } of patchesOf(folder)) if (label === "wrong" && name !== wrong) rmSync(path);
  return folder;
}
