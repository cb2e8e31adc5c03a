import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Fault, fileProblem } from "../base/errors.js";
import { parseYamlFile, type YamlFile } from "../base/yaml-file.js";
import { type TaskFile, taskSchema } from "./schema.js";

const MAX_BYTES = 2 ** 20;
const NAME = /^task\.ya?ml$/i;

export class MalformedTask extends Fault {
  constructor(readonly problems: string[]) {
    super("task_malformed", problems.join("\n"));
  }
}

export interface LoadedTaskFile extends YamlFile<TaskFile> {
  folder: string;
}

function findTaskFile(given: string): string {
  try {
    if (NAME.test(basename(given)) && statSync(given).isFile()) return given;
    if (!statSync(given).isDirectory()) throw new Error("it is not a folder");
    const names = readdirSync(given).filter((name) => NAME.test(name));
    if (names.length !== 1)
      throw new Error(names.length ? `it holds both ${names.join(" and ")}` : "it holds no task.yaml");
    return join(given, names[0] as string);
  } catch (error) {
    throw new MalformedTask([`Cannot read the task ${given}: ${fileProblem(error)}.`]);
  }
}

export function parseTaskFile(bytes: Buffer, path: string): LoadedTaskFile {
  const refuse = (problems: string[]): Fault => new MalformedTask(problems);
  return { folder: dirname(path), ...parseYamlFile(bytes, path, { schema: taskSchema, noun: "task", refuse }) };
}

export function readTaskFile(given: string): LoadedTaskFile {
  const path = findTaskFile(given);
  let bytes: Buffer;
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
    bytes = readFileSync(path);
  } catch (error) {
    throw new MalformedTask([`Cannot read ${path}: ${fileProblem(error)}.`]);
  }
  return parseTaskFile(bytes, path);
}
