import { posix } from "node:path";
import { fileAt, isText, type Tree } from "../base/tree.js";

// Finds versions of a library's files by their code alone. Names play no part, so the bar is higher than for a file of
// the same name: comments do not count, since one licence heads many files.

const LEAST_LINES = 8;
/** Two files that share half of their lines are seldom further apart in size. */
const SIZE_RATIO = 4;

const LANGUAGES: [language: string, extension: RegExp][] = [
  ["c", /\.(c|cc|cpp|cxx|m|mm|h|hh|hpp|inc|inl)$/i],
  ["javascript", /\.[cm]?[jt]sx?$/i],
];

/** Files of one language may be versions of each other, as when a `.c` file is built as C++. */
export function languageOf(path: string): string {
  return LANGUAGES.find(([, extension]) => extension.test(path))?.[0] ?? posix.extname(path);
}

export const isHeader = (path: string): boolean => /\.(h|hh|hpp)$/i.test(path);

export interface FileMatch {
  theirs: string;
  ours: string;
  /** The share of the longer file's lines that both have. */
  share: number;
}

function codeLines(bytes: Buffer): Set<string> {
  const code = bytes.toString("latin1").replace(/^[ \t]*\/\*[\s\S]*?(\*\/|(?![\s\S]))/gm, "");
  const lines = code.split("\n").filter((line) => !/^\s*(\/\/|# (?!\s*(if|include|define)))/.test(line));
  return new Set(lines.map((line) => line.replace(/\s+/g, "")).filter((line) => line.length > 3));
}

interface OriginalFile {
  path: string;
  language: string;
  bytes: number;
  lines: number;
}

/** For each of the `candidates` in `tree`, the one of the library's `paths` that it is most like, if it is like any. */
export function versionsOf(library: Tree, paths: string[], tree: Tree, candidates: Iterable<string>): FileMatch[] {
  const originals: OriginalFile[] = [];
  const filesByLine = new Map<string, OriginalFile[]>();
  for (const path of paths) {
    const bytes = fileAt(library, path)?.bytes;
    const lines = bytes && isText(bytes) ? codeLines(bytes) : undefined;
    if (!bytes || !lines || lines.size < LEAST_LINES) continue;
    const original = { path, language: languageOf(path), bytes: bytes.length, lines: lines.size };
    originals.push(original);
    for (const line of lines) {
      const known = filesByLine.get(line);
      if (known) known.push(original);
      else filesByLine.set(line, [original]);
    }
  }
  const languages = new Set(originals.map(({ language }) => language));
  const versions: FileMatch[] = [];
  for (const ours of candidates) {
    const language = languageOf(ours);
    const bytes = languages.has(language) ? fileAt(tree, ours)?.bytes : undefined;
    if (!bytes || !isText(bytes)) continue;
    if (!originals.some((each) => bytes.length <= SIZE_RATIO * each.bytes && each.bytes <= SIZE_RATIO * bytes.length))
      continue;
    const lines = codeLines(bytes);
    const shared = new Map<OriginalFile, number>();
    for (const line of lines) {
      for (const original of filesByLine.get(line) ?? []) shared.set(original, (shared.get(original) ?? 0) + 1);
    }
    const [best] = [...shared]
      .filter(([original]) => original.language === language)
      .map(([original, count]) => ({
        theirs: original.path,
        ours,
        share: count / Math.max(original.lines, lines.size),
      }))
      .sort((a, b) => b.share - a.share);
    if (best && best.share >= 0.5) versions.push(best);
  }
  return versions;
}
