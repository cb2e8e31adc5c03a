import { execFileSync } from "node:child_process";
import { isRoot } from "../../dist/setup/packages.js";
import { folderWith } from "./files.js";

const asRoot = (...command) => execFileSync(isRoot() ? "env" : "sudo", command);

/** An empty file system of this size, such as "16m", for a test to fill. */
export function diskOf(size, after) {
  const disk = folderWith();
  asRoot("mount", "-t", "tmpfs", "-o", `size=${size}`, "tmpfs", disk);
  after(() => asRoot("umount", "--lazy", disk));
  return disk;
}
