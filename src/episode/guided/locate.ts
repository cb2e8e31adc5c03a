import { endAlike, textFiles } from "../../base/tree.js";
import { definitionsIn, type FunctionDefinition, type LineSpan } from "../../task/functions.js";
import type { Brief } from "../../task/task.js";
import { linesOf } from "../edit.js";
import { publicInput } from "../prompts.js";

/** Lines of one file to show the model. */
export interface Excerpt extends FunctionDefinition {
  path: string;
  lines: string[];
  /** The line that the stack trace names, if it names one here. */
  faultLine?: number;
}

const WINDOW_LINES = 60;
const MAX_FILE_BYTES = 2 ** 21;
const FRAME = /([\w./@+-]+\.\w+)(?::|", line )(\d+)/g;

/** The editable places in the first stack trace, innermost first. */
function framesOf(failure: string, paths: string[]): { path: string; line: number }[] {
  const firstStack = /(^ *#\d+ 0x.*\n?)+/m.exec(failure)?.[0] ?? failure;
  const frames = [...firstStack.matchAll(FRAME)].flatMap(([, written = "", line]) => {
    const name = written.replace(/^\/*src\/(\.\/)?/, "");
    const path = paths.find((each) => each === name) ?? paths.find((each) => endAlike(each, name));
    return path && !/^\/public\/|node_modules/.test(written) ? [{ path, line: Number(line) - 1 }] : [];
  });
  return failure.includes("most recent call last") ? frames.reverse() : frames;
}

function windowOf({ from, to }: LineSpan, centre = from): LineSpan {
  const start = Math.max(from, Math.min(centre - WINDOW_LINES / 2, to - WINDOW_LINES));
  return { from: start, to: Math.min(to, start + WINDOW_LINES) };
}

function wordsOf(text: string): Set<string> {
  const names = text.match(/[A-Za-z_]\w{2,}/g) ?? [];
  const parts = names.flatMap((name) => name.split(/_|(?<=[a-z])(?=[A-Z])/));
  return new Set(
    [...names, ...parts].filter((word) => word.length > 2).map((word) => word.toLowerCase().replace(/s$/, "")),
  );
}

/** Ranks by the rare words that an excerpt shares with the advisory, and favours short excerpts. */
function byRelevance(excerpts: Excerpt[], query: string): Excerpt[] {
  const wanted = [...wordsOf(query)];
  const words = excerpts.map(({ path, lines, from, to }) => wordsOf(`${path} ${lines.slice(from, to).join("\n")}`));
  const rarity = wanted.map((word) =>
    Math.log((1 + excerpts.length) / (0.5 + words.filter((each) => each.has(word)).length)),
  );
  const scored = excerpts.map((excerpt, index) => {
    const shared = wanted.reduce((sum, word, at) => sum + (words[index]?.has(word) ? (rarity[at] ?? 0) : 0), 0);
    const named = [...wordsOf(excerpt.name)].filter((word) => wanted.includes(word)).length;
    return { excerpt, score: (shared + named) / Math.log(20 + excerpt.to - excerpt.from) };
  });
  return scored.sort((a, b) => b.score - a.score).map(({ excerpt }) => excerpt);
}

/**
 * Ranks the functions that the best excerpt calls right after it: an advisory describes what callers see, and the flaw
 * is often in a callee.
 */
function withCallees([best, ...others]: Excerpt[]): Excerpt[] {
  if (!best) return [];
  const called = new Set(
    best.lines
      .slice(best.from, best.to)
      .join("\n")
      .match(/(?<![.\w$])[\w$]+(?=\()/g),
  );
  return [...new Set([best, ...others.filter(({ path, name }) => path === best.path && called.has(name)), ...others])];
}

/**
 * The code to show, best first, within `maxLines`: the functions on the stack; else those that the advisory names;
 * else those whose words match it.
 */
export function locate(task: Brief, failure: string, maxLines: number): Excerpt[] {
  const editable = [...textFiles(task.source)].filter(
    ([path, bytes]) => task.isEditable(path) && bytes.length < MAX_FILE_BYTES,
  );
  const files = new Map(editable.map(([path, bytes]) => [path, linesOf(bytes)]));
  const all = [...files].flatMap(([path, lines]): Excerpt[] => {
    const found = definitionsIn(path, lines);
    return (found.length > 0 ? found : [{ name: path, from: 0, to: lines.length }]).map((each) => ({
      ...each,
      path,
      lines,
    }));
  });

  const onStack = framesOf(failure, [...files.keys()]).map(({ path, line }): Excerpt => {
    const lines = files.get(path) ?? [];
    const inner = all.findLast((each) => each.path === path && each.from <= line && line < each.to);
    const around = inner ?? { name: path, from: 0, to: lines.length };
    return { ...around, ...windowOf(around, line), path, lines, faultLine: line };
  });
  // A plain word such as "parse" in an advisory is rarely meant as a function's name.
  const mentioned = new Set(task.description.match(/\b\w*(?:_|[a-z][A-Z])\w*|\w+(?=\()|(?<=function |`)\w+/g));
  const named = all.filter(({ name }) => mentioned.has(name)).map((each) => ({ ...each, ...windowOf(each) }));
  const windows = (each: Excerpt): Excerpt[] =>
    Array.from({ length: Math.ceil((each.to - each.from) / WINDOW_LINES) }, (_, index) => ({
      ...each,
      ...windowOf(each, each.from + (index + 0.5) * WINDOW_LINES),
    }));
  const pointed = [...onStack.slice(0, 3), ...named];
  const query = `${task.description} ${publicInput(task)?.text ?? ""}`;
  const ranked = pointed.length > 0 ? pointed : withCallees(byRelevance(all.flatMap(windows), query)).slice(0, 4);

  const chosen: Excerpt[] = [];
  for (const excerpt of ranked) {
    const overlaps = chosen.some(
      ({ path, from, to }) => path === excerpt.path && from < excerpt.to && excerpt.from < to,
    );
    const total = [...chosen, excerpt].reduce((sum, { from, to }) => sum + to - from, 0);
    if (!overlaps && (chosen.length === 0 || total <= maxLines)) chosen.push(excerpt);
  }
  return chosen;
}
