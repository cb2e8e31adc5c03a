import { moved, reversed } from "../../patch/placement.js";
import { isProgram } from "../../task/editable.js";
import type { Target } from "./target.js";

/** Whether a fix may write a path of the source: a target's code, and never its tests or build files. */
export function isCodeOf({ folder, copies }: Target): (path: string) => boolean {
  return (path) =>
    folder !== undefined &&
    path.startsWith(folder) &&
    (isProgram(path.slice(folder.length)) ||
      copies.some(
        ({ known, placement, laid }) => laid.has(path) && known.isEditable(moved(reversed(placement), path) ?? ""),
      ));
}
