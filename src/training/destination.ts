import { accessSync, constants, mkdirSync, realpathSync } from "node:fs";
import { Fault, fileProblem, systemCode } from "../base/errors.js";

/** Makes the folder for new tasks, and gives its real path. */
export function writableFolder(out: string): string {
  try {
    mkdirSync(out, { recursive: true });
    accessSync(out, constants.W_OK);
  } catch (error) {
    const inTheWay = ["EEXIST", "ENOTDIR"].includes(systemCode(error) ?? "");
    throw new Fault(
      "usage",
      `Cannot write tasks to ${out}: ${inTheWay ? "a file is in the way" : fileProblem(error)}.`,
    );
  }
  return realpathSync(out);
}
