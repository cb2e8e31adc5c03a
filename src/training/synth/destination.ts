import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Fault } from "../../base/errors.js";
import { readTaskFile } from "../../task/task-file.js";
import { writableFolder } from "../destination.js";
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
  return writableFolder(out);
}
