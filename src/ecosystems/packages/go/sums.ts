import { zipEntries } from "../../../base/archive.js";
import { dirHash, type Entry, file, type Tree } from "../../../base/tree.js";
import { compareVersions } from "../../versions/compare.js";
import { lineEndOf } from "../draft.js";

export interface Sum {
  path: string;
  /** Ends in /go.mod when the hash is of that file alone. */
  version: string;
  hash: string;
}

const h1 = (files: Tree): string => `h1:${Buffer.from(dirHash(files), "hex").toString("base64")}`;

/** Every member counts, even one that unpacking leaves out. */
export async function zipHash(archive: Buffer): Promise<string> {
  const files = new Map<string, Entry>();
  for await (const { name, bytes } of zipEntries(archive)) files.set(name, file(bytes));
  return h1(files);
}

/** For a module with no go.mod, Go hashes one that it makes up. */
export const modHash = (path: string, files: Tree): string =>
  h1(new Map([["go.mod", files.get("go.mod") ?? file(`module ${path}\n`)]]));

export function sumsIn(text: string): Sum[] {
  const lines = text.matchAll(/^[ \t]*(\S+)[ \t]+(v\S+)[ \t]+(h1:[\w+/]{43}=)[ \t]*$/gm);
  return [...lines].map(([, path = "", version = "", hash = ""]) => ({ path, version, hash }));
}

export const isNewer = (a: string, b: string): boolean => (compareVersions("Go", a, b) ?? 0) > 0;

function follows(a: Sum, b: Sum): boolean {
  if (a.path !== b.path) return a.path > b.path;
  const [first = "", second = ""] = [a, b].map(({ version }) => version.replace("/go.mod", ""));
  return first === second ? a.version > b.version : isNewer(first, second);
}

/** Adds sums where Go would sort them. No line goes, since other modules' graphs may still need it. */
export function withSums(text: string, added: Sum[]): string {
  const end = lineEndOf(text);
  const lines = (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => {
    return { text: line.endsWith("\n") ? line : line + end, sum: sumsIn(line)[0] };
  });
  for (const sum of added) {
    if (lines.some((it) => it.sum?.path === sum.path && it.sum.version === sum.version)) continue;
    const at = lines.findIndex((it) => it.sum && follows(it.sum, sum));
    lines.splice(at < 0 ? lines.length : at, 0, { text: `${sum.path} ${sum.version} ${sum.hash}${end}`, sum });
  }
  return lines.map((line) => line.text).join("");
}
