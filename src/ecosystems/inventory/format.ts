import { posix } from "node:path";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import type { FileEntry } from "../../base/file-entry.js";
import { decodeText, NOT_TEXT } from "../../base/text.js";
import { fileAt, fileSize, type Tree } from "../../base/tree.js";
import type { Component } from "../component.js";

const LARGEST_FILE = 64 * 2 ** 20;

export interface NameAndVersion {
  name: string;
  version: string | null;
}

export interface Dependency extends NameAndVersion {
  /** Whether a lockfile's version meets the manifest's range. Absent when the range cannot be read. */
  accepts?: (version: string) => boolean;
  /** The range that a manifest gives. */
  range?: string;
  /** The whole requirement, as pip takes it. */
  wanted?: string;
  /** Where the file says that it comes from. */
  origin?: string;
  /** A lockfile may leave it out, as with a peer or an extra. */
  optional?: boolean;
  /** The default build may not use it, as when only an inactive profile names it. */
  conditional?: boolean;
  /** Where no version is settled, the lowest that it can be. */
  atLeast?: string;
  backports?: Component["backports"];
}

/** What one file says. */
export interface Reading {
  /** The package that the file describes. */
  self?: NameAndVersion;
  dependencies?: Dependency[];
  /** Other packages whose code lies in the tree. */
  copies?: (NameAndVersion & { folder: string })[];
  /** More files of the same format. */
  includes?: string[];
  /** What could not be read. Each makes the file unresolved. */
  skipped?: string[];
  /** There may be more dependencies: `unlocked` ones that a lockfile beside it would list, or ones that none would. */
  more?: "unlocked" | "unknown";
}

export interface ManifestFormat {
  ecosystem: string;
  /** Tested against the whole path. */
  path: RegExp;
  /** A `lockfile` settles versions; a `manifest` needs one; `pins` may do some of each; a `record` tells of code that is there. */
  role: "lockfile" | "manifest" | "pins" | "record";
  read(text: string, path: string, tree: Tree): Reading;
  /** For a format whose files may have any name. */
  recognises?(path: string, entry: FileEntry, tree: Tree): boolean;
}

export const malformed = (cause: string): Fault => new Fault("input_malformed", cause);

export function textAt(tree: Tree, path: string): string | undefined {
  const entry = fileAt(tree, path);
  if (!entry) return undefined;
  if (fileSize(entry) > LARGEST_FILE) throw malformed(`it is larger than ${LARGEST_FILE / 2 ** 20} MiB`);
  const text = decodeText(entry.bytes);
  if (text.includes("\0")) throw malformed(NOT_TEXT);
  return text.replace(/\r\n?/g, "\n");
}

export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const beside = (path: string, name: string): string => posix.join(folderOf(path), name);

export function shaped<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw malformed(`${issue?.path.join(".") || "its top level"} is not as the format has it (${issue?.message})`);
}

/** A table that may be absent, as a list of its entries. */
export function entries<T>(value: z.ZodType<T>): z.ZodType<[string, T][]> {
  return z
    .record(z.string(), value)
    .nullish()
    .transform((table) => Object.entries(table ?? {}));
}

/** Text where a format also allows something else, such as a table that says to look elsewhere. */
export const maybeText = z.string().optional().catch(undefined);

export const named = (name: string | undefined, version: string | undefined): NameAndVersion | undefined =>
  name ? { name, version: version || null } : undefined;

/** Trimmed lines. Those too long for any line-based format to need are cut, which bounds each pattern's work. */
export const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim().slice(0, 2000));

export const quoted = (line: string): string => JSON.stringify(line.slice(0, 80));

const INSTALLED = /(^|\/)(node_modules|vendor|\.m2)\//;
const THIRD_PARTY_FOLDER =
  /(^|\/)(node_modules|bower_components|site-packages|_?vendor(s|ed)?|(third|3rd)[_-]?party|_?deps|extern(als?)?|ext|contrib|subprojects|bundled|libs?)\//i;

/** Where a package manager puts what it fetched. Lockfiles there are not the project's. */
export const isInstalled = (path: string): boolean => INSTALLED.test(path);
export const isBorrowed = (path: string): boolean => THIRD_PARTY_FOLDER.test(path);
export const isSample = (path: string): boolean =>
  /(^|\/)(_*tests?_*|testdata|_*fixtures?_*|examples?|samples?|docs?|benchmarks?)\//i.test(path);
