import { endAlike } from "../../base/tree.js";
import type { LineSpan, Place } from "../../task/functions.js";
import type { Brief } from "../../task/task.js";
import { publicInput } from "../prompts.js";
import type { Leads } from "../strategy.js";
import { type CodeFile, type Excerpt, editableFiles, excerptsOf, holderOf, partsOf, WINDOW_LINES } from "./excerpts.js";
import { byRelevance } from "./relevance.js";

const FRAME = /([\w./@+-]+\.\w+)(?::|", line )(\d+)/g;
const TOP_FRAMES = 3;
/** A name that more functions have, such as `__init__`, points at none of them. */
const MOST_NAMESAKES = 4;

/** A path from a trace may be from the sandbox's root, or lack its folders. */
function fileNamed(files: CodeFile[], written: string): CodeFile | undefined {
  const name = written.replace(/^(\/+src\/)?(\.\/)?/, "");
  const alike = files.filter(({ path }) => endAlike(path, name));
  const distance = ({ path }: CodeFile): number => Math.abs(path.length - name.length);
  return alike.sort((a, b) => distance(a) - distance(b))[0];
}

function windowOf({ from, to }: LineSpan, centre: number): LineSpan {
  const start = Math.max(from, Math.min(centre - WINDOW_LINES / 2, to - WINDOW_LINES));
  return { from: start, to: Math.min(to, start + WINDOW_LINES) };
}

/** The editable places in the first stack trace, innermost first. */
function onStack(files: CodeFile[], failure: string): Excerpt[] {
  const firstStack = /(^ *#\d+ 0x.*\n?)+/m.exec(failure)?.[0] ?? failure;
  const frames = [...firstStack.matchAll(FRAME)].flatMap(([, written = "", number]) => {
    const file = fileNamed(files, written);
    if (!file || /^\/public\/|node_modules/.test(written)) return [];
    const faultLine = Number(number) - 1;
    const holder = holderOf(file, faultLine);
    return { ...holder, ...windowOf(holder, faultLine), path: file.path, lines: file.lines, faultLine };
  });
  return failure.includes("most recent call last") ? frames.reverse() : frames;
}

function atPlaces(files: CodeFile[], places: Place[]): Excerpt[] {
  return places.flatMap((place) => {
    const file = fileNamed(files, place.path);
    if (!file) return [];
    const { path, lines } = file;
    const span = { from: Math.max(0, place.from), to: Math.min(place.to, lines.length) };
    return partsOf(span, WINDOW_LINES).map((part) => ({ ...part, name: holderOf(file, part.from).name, path, lines }));
  });
}

const overlap = (a: Place, b: Place): boolean => a.path === b.path && a.from < b.to && b.from < a.to;

/** The lines of an excerpt before and after those that are shown already. */
function unshown(excerpt: Excerpt, chosen: Excerpt[]): Excerpt[] {
  const shown = chosen.find((each) => overlap(each, excerpt));
  if (!shown) return [excerpt];
  const rest = [
    { ...excerpt, to: shown.from, faultLine: undefined },
    { ...excerpt, from: shown.to, faultLine: undefined },
  ];
  return rest.filter(({ from, to }) => from < to).flatMap((each) => unshown(each, chosen));
}

/**
 * The code to show, best first, within `maxLines`: the places that the task names; the top of the stack; the functions
 * that the description names; what the reproducer runs; and then whatever shares the description's words.
 */
export function locate(task: Brief, { failure, places = [], executed = [] }: Leads, maxLines: number): Excerpt[] {
  const files = editableFiles(task);
  const relevant = byRelevance(files.flatMap(excerptsOf), `${task.description} ${publicInput(task)?.text ?? ""}`);
  // A plain word such as "parse" in an advisory is rarely meant as a function's name.
  const mentioned = new Set(task.description.match(/\b\w*(?:_|[a-z][A-Z])\w*|\w+(?=\()|(?<=function |`)\w+/g));
  const names = files.flatMap(({ functions }) => functions.map(({ name }) => name));
  const named = [...mentioned].filter((word) => names.filter((name) => name === word).length <= MOST_NAMESAKES);
  const stack = onStack(files, failure);
  const ranked = [
    ...atPlaces(files, places),
    ...stack.slice(0, TOP_FRAMES),
    ...relevant.filter(({ name }) => named.includes(name)),
    ...relevant.filter((excerpt) => executed.some((place) => overlap(place, excerpt))),
    ...stack.slice(TOP_FRAMES),
    ...relevant,
  ];
  const chosen: Excerpt[] = [];
  let room = maxLines;
  for (const excerpt of ranked) {
    if (room <= 0) break;
    for (const part of unshown(excerpt, chosen)) {
      if (chosen.length > 0 && part.to - part.from > room) continue;
      chosen.push(part);
      room -= part.to - part.from;
    }
  }
  return chosen;
}
