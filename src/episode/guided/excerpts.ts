import { textFiles } from "../../base/tree.js";
import { definitionsIn, type FunctionDefinition, type LineSpan } from "../../task/functions.js";
import type { Brief } from "../../task/task.js";
import { linesOf } from "../edit.js";

/** Lines of one file to show the model. */
export interface Excerpt extends FunctionDefinition {
  path: string;
  lines: string[];
  /** The line that the stack trace names, if it names one here. */
  faultLine?: number;
}

export interface CodeFile {
  path: string;
  lines: string[];
  functions: FunctionDefinition[];
}

export const WINDOW_LINES = 60;
/** Between functions, neighbouring lines have less to do with each other. */
const GAP_LINES = 20;
const MAX_FILE_BYTES = 2 ** 21;
/** A longer line is generated, and would fill the model's context. */
const MAX_LINE_CHARACTERS = 2000;

export function editableFiles(task: Brief): CodeFile[] {
  return [...textFiles(task.source)]
    .filter(([path, bytes]) => task.isEditable(path) && bytes.length < MAX_FILE_BYTES)
    .map(([path, bytes]) => ({ path, lines: linesOf(bytes) }))
    .map((each) => ({ ...each, functions: definitionsIn(each.path, each.lines) }));
}

/** The innermost function that holds a line; else the whole file. */
export function holderOf({ path, lines, functions }: CodeFile, line: number): FunctionDefinition {
  return functions.findLast(({ from, to }) => from <= line && line < to) ?? { name: path, from: 0, to: lines.length };
}

/** Parts of equal length, each of at most `most` lines. */
export function partsOf({ from, to }: LineSpan, most: number): LineSpan[] {
  const count = Math.ceil((to - from) / most);
  const cut = (at: number): number => from + Math.round((at * (to - from)) / count);
  return Array.from({ length: count }, (_, at) => ({ from: cut(at), to: cut(at + 1) }));
}

/** Cuts a whole file into excerpts: each short function, and the lines between them, where patterns and tables are. */
export function excerptsOf(file: CodeFile): Excerpt[] {
  const { path, lines, functions } = file;
  const isShort = ({ from, to }: LineSpan): boolean => to - from <= WINDOW_LINES;
  const cuts = new Set([0, lines.length]);
  let end = 0;
  for (const each of functions) {
    if (each.from < end) continue;
    cuts.add(each.from).add(each.to);
    if (isShort(each)) end = each.to;
  }
  const sorted = [...cuts].sort((a, b) => a - b);
  return sorted.slice(0, -1).flatMap((from, at) => {
    const to = sorted[at + 1] ?? from;
    const holder = functions.find((each) => each.from === from && each.to === to) ?? holderOf(file, from);
    return partsOf({ from, to }, holder.name === path ? GAP_LINES : WINDOW_LINES)
      .filter((part) => {
        const own = lines.slice(part.from, part.to);
        return own.some((line) => /\w/.test(line)) && own.every(({ length }) => length <= MAX_LINE_CHARACTERS);
      })
      .map((part) => ({ ...part, name: holder.name, path, lines }));
  });
}
