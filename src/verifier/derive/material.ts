import { posix } from "node:path";
import { fileAt, textFiles } from "../../base/tree.js";
import type { Brief, Reproducer } from "../../task/task.js";
import type { Crash } from "../crashes.js";
import { interleave } from "./random.js";
import { dataOf } from "./sample.js";

/** What a task's own files offer the search. Each list has the most promising first. */
export interface Material {
  /** The project's data files. `fitting` ones lie in a folder of data, or have the reproducer's extension or magic number. */
  files: { path: string; data: string; fitting: boolean }[];
  /** The strings in its tests. */
  literals: string[];
  /** Words that the harness, the description and the flawed code give a meaning to. */
  words: string[];
  /** Those of the harness alone, which may choose among its paths. */
  keywords: string[];
  /** The words that the source quotes close to this one, as in a list of its kind. */
  related(word: string): string[];
}

const TESTS =
  /(^|\/)(_*tests?_*|specs?|testdata|fixtures?|samples?|examples?|corpus|data|pics?)\/|(^|[/._-])(test|spec)s?[._-]|Tests?\.java$/i;
const DATA_FOLDER = /(^|\/)(testdata|data|fixtures?|samples?|inputs?|cases|valid|good)\//i;
const FOREIGN = /(^|\/)(node_modules|vendor|third_party)\//;
const CODE = /\.(c|cc|cpp|h|hpp|[cm]?[jt]s|py|java|go|sh)$/;
const NOT_DATA =
  /(^|\/)(\.|makefile|cmakelists|readme|licen[cs]e)|expect|golden|output|result|\.(am|in|mk|cmake|jar|class|pyc|err|out)$/i;
const QUOTED = /"((?:[^"\\\n]|\\.){1,400})"|'((?:[^'\\\n]|\\.){1,400})'|`([^`]{1,400})`/g;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "0": "\0" };
const MAX_FILE_BYTES = 2 ** 16;
const MAX_LITERALS = 5000;
/** How many lines on each side of a frame count as the flawed code. */
const NEAR_LINES = 40;

export function literalsIn(code: string): string[] {
  return [...code.slice(0, 2 ** 20).matchAll(QUOTED)].map(
    ([, double, single, raw]) =>
      raw ??
      (double ?? single ?? "").replace(/\\(x[0-9a-fA-F]{2}|.)/g, (_, what: string) =>
        what.length > 1 ? String.fromCharCode(Number.parseInt(what.slice(1), 16)) : (ESCAPES[what] ?? what),
      ),
  );
}

/** Most similar first, by the pairs of punctuation marks and the words that they share with the reproducer. */
function mostSimilarFirst<T>(items: T[], textOf: (item: T) => string, reproducerData: string): T[] {
  const features = (text: string): Set<string> => {
    const shape = text.slice(0, 2000).replace(/\w+/g, "w");
    return new Set([
      ...[...shape].map((_, at) => shape.slice(at, at + 2)),
      ...(text.slice(0, 2000).match(/\w{3,}/g) ?? []),
    ]);
  };
  const wanted = features(reproducerData);
  const scored = items.map((item) => {
    const own = [...features(textOf(item))];
    return { item, score: own.filter((each) => wanted.has(each)).length / (wanted.size + own.length / 2 + 1) };
  });
  return scored.sort((a, b) => b.score - a.score).map(({ item }) => item);
}

function wordsOf(task: Brief, crash: Crash | undefined): Pick<Material, "words" | "keywords"> {
  const short = (code: string): string[] => literalsIn(code).filter((each) => each.length <= 32 && !/\S \S/.test(each));
  const editable = [...textFiles(task.source)].filter(([path]) => task.isEditable(path));
  const near = (crash?.frames ?? []).slice(0, 3).flatMap(({ file, line }) => {
    const lines =
      editable
        .find(([path]) => `/${path}`.endsWith(`/${file}`))?.[1]
        .toString("latin1")
        .split("\n") ?? [];
    return short(lines.slice(Math.max(0, line - NEAR_LINES), line + NEAR_LINES).join("\n"));
  });
  const harness = [...textFiles(task.public)]
    .filter(([path]) => CODE.test(path))
    .flatMap(([, bytes]) => short(dataOf(bytes)));
  // A harness that reflects on its own types takes their names, as `owner` for `getOwner`.
  const names = [...textFiles(task.public)]
    .filter(([path]) => CODE.test(path))
    .flatMap(([, bytes]) => [...dataOf(bytes).matchAll(/(?:\bget|^[ \t]+)([A-Z]\w+)\b(?![.])/gm)])
    .map(({ 1: name = "" }) => name.charAt(0).toLowerCase() + name.slice(1));
  const described = task.description.match(/\b\w*(?:_|[a-z][A-Z])\w*|(?<=[`"])[^`"\s]+(?=[`"])/g) ?? [];
  const elsewhere = editable.slice(0, 200).flatMap(([, bytes]) => short(dataOf(bytes)));
  return {
    words: [...new Set([...interleave([near, harness, described, names]), ...elsewhere])].slice(0, 1000),
    keywords: [...new Set(harness)],
  };
}

function relatedIn(task: Brief): Material["related"] {
  const code = [...textFiles(task.source)].filter(
    ([path]) => CODE.test(path) && !FOREIGN.test(path) && !TESTS.test(path),
  );
  const quoted = code
    .slice(0, 2000)
    .map(([, bytes]) => [...dataOf(bytes.subarray(0, 2 ** 20)).matchAll(/["'](\w{2,24})["']/g)]);
  const known = new Map<string, string[]>();
  return (word) => {
    const cached = known.get(word);
    if (cached) return cached;
    const scores = new Map<string, number>();
    for (const words of quoted) {
      for (const [at, { 1: text, index }] of words.entries()) {
        if (text !== word) continue;
        for (const other of words.slice(Math.max(0, at - 8), at + 9)) {
          const distance = Math.abs(other.index - index);
          if (other[1] && other[1] !== word && distance < 600)
            scores.set(other[1], (scores.get(other[1]) ?? 0) + 1 / (20 + distance));
        }
      }
    }
    const ranked = [...scores].sort(([, a], [, b]) => b - a).map(([other]) => other);
    known.set(word, ranked);
    return ranked;
  };
}

export function gatherMaterial(task: Brief, { input }: Reproducer, crash: Crash | undefined): Material {
  const reproducerData = dataOf(input.bytes);
  const extension = posix.extname(input.name);
  const generic = ["", ".txt", ".bin", ".dat"].includes(extension);
  const tests = [...task.source.keys()].filter(
    (path) => TESTS.test(path) && !FOREIGN.test(path) && !task.isEditable(path),
  );
  const files: Material["files"] = [];
  const literals = new Set<string>();
  for (const path of tests) {
    const bytes = fileAt(task.source, path)?.bytes;
    if (!bytes?.length) continue;
    if (CODE.test(path)) for (const literal of literalsIn(dataOf(bytes))) literals.add(literal);
    const named = !generic && path.endsWith(extension);
    if (bytes.length > MAX_FILE_BYTES || (!named && (CODE.test(path) || NOT_DATA.test(path)))) continue;
    const data = dataOf(bytes);
    const alike =
      (!["", ".txt"].includes(extension) && path.endsWith(extension)) ||
      (reproducerData.length > 4 && data.startsWith(reproducerData.slice(0, 3)));
    files.push({ path, data, fitting: alike || DATA_FOLDER.test(path) });
  }
  const ranked = mostSimilarFirst(files, ({ data }) => data, reproducerData);
  return {
    files: [...ranked.filter(({ fitting }) => fitting), ...ranked.filter(({ fitting }) => !fitting)],
    literals: mostSimilarFirst([...literals], (literal) => literal, reproducerData).slice(0, MAX_LITERALS),
    related: relatedIn(task),
    ...wordsOf(task, crash),
  };
}
