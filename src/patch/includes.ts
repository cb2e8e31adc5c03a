import { posix } from "node:path";
import { endAlike, type Tree } from "../base/tree.js";

export interface Include {
  name: string;
  /** In quotes, so that the including file's own folder is searched first. */
  quoted: boolean;
}

export function includesOf(bytes: Buffer | undefined): Include[] {
  const directives = bytes?.toString("latin1").matchAll(/^[ \t]*#[ \t]*include[ \t]*(["<])([\w./+-]+)[">]/gm) ?? [];
  return [...directives].map(([, mark, name = ""]) => ({ name, quoted: mark === '"' }));
}

/** The file that `includer` most likely means by `name`. The build's search path is not known, so the nearest is taken. */
export function includedFile(tree: Tree, includer: string, name: string): string | undefined {
  const folder = posix.dirname(includer);
  const beside = posix.join(folder, name);
  if (tree.get(beside)?.kind === "file") return beside;
  const distance = (path: string): number => posix.relative(`/${folder}`, `/${path}`).split("/").length;
  const named = [...tree.keys()].filter(
    (path) => path.length >= name.length && endAlike(path, name) && tree.get(path)?.kind === "file",
  );
  return named.sort((a, b) => distance(a) - distance(b))[0];
}
