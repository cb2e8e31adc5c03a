import { posix } from "node:path";
import { z } from "zod";
import { decodeText } from "../../base/text.js";
import { fileAt, parentsOf, type Tree, within } from "../../base/tree.js";
import { parsePatch } from "../../patch/parse.js";
import { withoutPatch } from "../../patch/port.js";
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
  /** All that its record lists, whether or not its code still has them. */
  recorded: BackportRecord["fixes"];
}

/** Each patch was made on the ones before it, so they are taken off from the last. */
function presentAmong(fixes: BackportRecord["fixes"], folder: Tree): BackportRecord["fixes"] {
  let files = folder;
  const present = fixes.toReversed().filter(({ patch: name }) => {
    const patch = parsePatch(fileAt(folder, `${BACKPORTS_FOLDER}/${name}`)?.bytes ?? Buffer.alloc(0), name);
    const earlier = withoutPatch(patch, files);
    files = earlier ?? files;
    return earlier !== undefined;
  });
  return present.reverse();
}

/** A fix counts only while the folder's code has it. */
export function backportsIn(tree: Tree): Backport[] {
  return [...tree.keys()].flatMap((path) => {
    const folder = RECORD_PATH.exec(path)?.[1];
    if (!folder) return [];
    const files = within(folder, tree);
    try {
      const record = recordSchema.parse(JSON.parse(decodeText(fileAt(files, RECORD)?.bytes ?? Buffer.alloc(0))));
      return { ...record, folder, recorded: record.fixes, fixes: presentAmong(record.fixes, files) };
    } catch {
      // It is then scanned as any other copy.
      return [];
    }
  });
}

export const fixesOf = ({ fixes }: Backport): Component["backports"] =>
  fixes.map(({ ids, isWhole }) => ({ ids, isWhole }));

/** How manifests and lockfiles name a folder to install: npm's, a requirements file, uv, Poetry and Go. */
const POINTERS =
  /(?:file:|"resolved": *"|^ *(?=\.\/)|\bdirectory = "|^url = "|=> +)((?:[\w.@-]+\/)*third-party\/[\w.+-]+)/gm;

function pointsAt(tree: Tree, { file, ecosystem, role }: ReadManifest, backport: Backport): boolean {
  if (ecosystem !== backport.ecosystem || (role === "manifest" && ecosystem !== "npm")) return false;
  const text = decodeText(fileAt(tree, file)?.bytes ?? Buffer.alloc(0)).replace(/(^|\s)(#|\/\/).*/g, "");
  // pip reads a path from the project's folder, which may lie above the requirements file.
  const folders = ["", ...parentsOf(file)].reverse().slice(0, role === "pins" ? undefined : 1);
  return [...text.matchAll(POINTERS)].some(([, path = ""]) => {
    const places = folders.map((folder) => posix.join(folder, path));
    return places.find((place) => tree.has(`${place}/${RECORD}`)) === backport.folder;
  });
}

/** Makes each file that points at a backport's folder name its release and fixes. Returns those that none points at. */
export function attachBackports(tree: Tree, sources: ReadManifest[], backports: Backport[]): Backport[] {
  return backports.filter((backport) => {
    const { ecosystem, name, version } = backport;
    const pointing = sources.filter((source) => pointsAt(tree, source, backport));
    const locking = pointing.filter(({ role }) => role !== "manifest");
    const isPointer = (each: Dependency): boolean =>
      keyOf(ecosystem, each.name) === keyOf(ecosystem, name) &&
      (each.version === null ? ecosystem === "Go" : each.version.startsWith(version + LOCAL_SUFFIX));
    for (const source of locking.length > 0 ? locking : pointing) {
      const others = (source.dependencies ?? []).filter((each) => !isPointer(each));
      // A requirements file may take the package from its registry too, under another marker.
      const isAlone =
        source.role !== "pins" || !others.some((each) => keyOf(ecosystem, each.name) === keyOf(ecosystem, name));
      source.dependencies = [...others, { name, version, backports: isAlone ? fixesOf(backport) : undefined }];
    }
    return pointing.length === 0;
  });
}
