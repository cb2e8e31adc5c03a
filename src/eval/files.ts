import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { Fault, fileProblem, messageOf } from "../base/errors.js";
import { decodeText, gibibytes } from "../base/text.js";
import { TREE_LIMITS } from "../base/tree.js";

// How adapters read a suite's folder.

const TEXT_BYTES = 256 * 2 ** 20;

export function bytesAt(path: string, limit = TREE_LIMITS.bytes): Buffer {
  try {
    if (statSync(path).size > limit) throw new Error(`it is larger than ${gibibytes(limit)}`);
    const bytes = readFileSync(path);
    if (bytes.toString("latin1", 0, 40).startsWith("version https://git-lfs.github.com/"))
      throw new Error("it is only a Git LFS pointer; run `git lfs pull`");
    return bytes;
  } catch (error) {
    throw new Fault("input_malformed", `Cannot read ${path}: ${fileProblem(error)}.`);
  }
}

export function textAt(path: string): string {
  return decodeText(bytesAt(path, TEXT_BYTES)).replace(/\r\n?/g, "\n");
}

export function parsedAt<T>(path: string, parse: (text: string) => T): T {
  const text = textAt(path);
  try {
    return parse(text);
  } catch (error) {
    throw new Fault("input_malformed", `Cannot read ${path}: ${messageOf(error).split("\n", 1)[0]}`);
  }
}

/** The values of a JSON array, or of JSON Lines. A line that is no JSON is undefined, so that the others keep their numbers. */
export function rowsAt(path: string): unknown[] {
  return parsedAt(path, (text) => {
    if (text.trimStart().startsWith("[")) return JSON.parse(text) as unknown[];
    const parsed = (line: string): unknown => {
      try {
        return JSON.parse(line);
      } catch {
        return undefined;
      }
    };
    return text
      .split("\n")
      .filter((line) => line.trim())
      .map(parsed);
  });
}

export const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

export const byNumber = new Intl.Collator("en", { numeric: true }).compare;

export function namesIn(folder: string): string[] {
  return (isFolder(folder) ? readdirSync(folder) : []).filter((name) => !name.startsWith(".")).sort(byNumber);
}

export const foldersIn = (folder: string): string[] => namesIn(folder).filter((name) => isFolder(join(folder, name)));

export const firstThere = (...paths: string[]): string | undefined => paths.find((path) => existsSync(path));

/** A suite may come from anyone, so it must not pull other files of this machine into a container or a prompt. */
export function inside(root: string, path: string): string {
  const real = existsSync(path) ? realpathSync(path) : path;
  if (!/^\.\.(\/|$)/.test(relative(realpathSync(root), real))) return real;
  throw new Fault("task_malformed", `${path} lies outside the suite's folder.`);
}

export function notThisSuite(path: string, expected: string): Fault {
  return new Fault("input_malformed", `${path} holds no task of this suite. Expected ${expected}.`);
}
