import { z } from "zod";
import { decodeText } from "../../base/text.js";
import { fileAt, type Tree, within } from "../../base/tree.js";
import { parsePatch } from "../../patch/parse.js";
import { isApplied } from "../../patch/port.js";
import type { Component } from "../component.js";
import type { Dependency } from "./format.js";
import { keyOf } from "./settle.js";
import type { ReadManifest } from "./survey.js";

// A dependency with a backport lies in third-party/NAME-VERSION/. Its backports/ folder says which release it is, and
// holds each fix as a patch.

export const BACKPORTS_FOLDER = "backports";
export const RECORD = `${BACKPORTS_FOLDER}/release.json`;
/** Python's name for a changed build of a release. It still meets `==VERSION`. */
export const LOCAL_SUFFIX = "+backport";
const RECORD_PATH = /^((?:.*\/)?third-party\/[^/]+)\/backports\/release\.json$/;

const recordSchema = z.object({
  format: z.literal(1),
  ecosystem: z.string(),
  name: z.string(),
  version: z.string(),
  fixes: z.array(z.object({ ids: z.array(z.string()).min(1), patch: z.string(), isWhole: z.boolean() })),
});
export type BackportRecord = z.infer<typeof recordSchema>;

export interface Backport extends BackportRecord {
  folder: string;
}

const hasFix = (files: Tree, name: string): boolean =>
  isApplied(parsePatch(fileAt(files, `${BACKPORTS_FOLDER}/${name}`)?.bytes ?? Buffer.alloc(0), name), files);

/** A fix counts only while the folder's code has it. */
export function backportsIn(tree: Tree): Backport[] {
  return [...tree.keys()].flatMap((path) => {
    const folder = RECORD_PATH.exec(path)?.[1];
    if (!folder) return [];
    const files = within(folder, tree);
    try {
      const record = recordSchema.parse(JSON.parse(decodeText(fileAt(files, RECORD)?.bytes ?? Buffer.alloc(0))));
      return { ...record, folder, fixes: record.fixes.filter(({ patch }) => hasFix(files, patch)) };
    } catch {
      // It is then scanned as any other copy.
      return [];
    }
  });
}

export const fixesOf = ({ fixes }: Backport): Component["backports"] =>
  fixes.map(({ ids, isWhole }) => ({ ids, isWhole }));

function pointsAt(tree: Tree, { file, ecosystem }: ReadManifest, backport: Backport): boolean {
  if (ecosystem !== backport.ecosystem) return false;
  const text = decodeText(fileAt(tree, file)?.bytes ?? Buffer.alloc(0)).replace(/(^|\s)(#|\/\/).*/g, "");
  return text.split(/[^\w.+@/-]+/).some((word) => word.endsWith(backport.folder.replace(/^.*(?=third-party\/)/, "")));
}

/** Makes each file that points at a backport's folder name its release and fixes. Returns those that none points at. */
export function attachBackports(tree: Tree, sources: ReadManifest[], backports: Backport[]): Backport[] {
  return backports.filter((backport) => {
    const { ecosystem, name, version } = backport;
    const pointing = sources.filter((source) => pointsAt(tree, source, backport));
    const locking = pointing.filter(({ role }) => role !== "manifest");
    const isPointer = (each: Dependency): boolean =>
      keyOf(ecosystem, each.name) === keyOf(ecosystem, name) &&
      (each.version === null ? ecosystem !== "npm" : each.version.startsWith(version + LOCAL_SUFFIX));
    for (const source of locking.length > 0 ? locking : pointing) {
      const others = (source.dependencies ?? []).filter((each) => !isPointer(each));
      source.dependencies = [...others, { name, version, backports: fixesOf(backport) }];
    }
    return pointing.length === 0;
  });
}
