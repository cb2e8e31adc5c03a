import { accessSync, constants, existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Fault, fileProblem, systemCode } from "../../base/errors.js";
import { readTaskFile } from "../../task/task-file.js";
import { isTask } from "./origin.js";

const real = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));

/** The folders whose files go into every task. */
function copiedFrom(path: string): string[] {
  if (!isTask(path)) return [path];
  const { folder, values } = readTaskFile(path);
  return ["public", "oracle", values.source].flatMap((name) => (typeof name === "string" ? resolve(folder, name) : []));
}

/** Makes the folder for the tasks, and gives its real path. */
export function openDestination(out: string, origin: string): string {
  const folder = real(resolve(out));
  const holder = copiedFrom(origin).find((each) => `${folder}/`.startsWith(`${real(resolve(each))}/`));
  if (holder)
    throw new Fault(
      "usage",
      `${out} lies in ${holder}, so each task would hold the earlier ones and their fixes. Name another --out.`,
    );
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    const inTheWay = ["EEXIST", "ENOTDIR"].includes(systemCode(error) ?? "");
    throw new Fault(
      "usage",
      `Cannot write tasks to ${out}: ${inTheWay ? "a file is in the way" : fileProblem(error)}.`,
    );
  }
  return folder;
}
