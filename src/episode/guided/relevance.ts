import { posix } from "node:path";
import type { Excerpt } from "./excerpts.js";

const CALLEE_SHARE = 0.8;
const BEST_CALLERS = 3;
/** Much of what lies between functions is documentation, which has an advisory's words and none of its flaws. */
const BETWEEN_FUNCTIONS = 0.7;
/** So that "decoded" finds a decoder. */
const ENDING = /(?<=\w{4})(ing|e[dr]?s?)$|s$/;

function wordsOf(text: string): Set<string> {
  const names = text.match(/[A-Za-z_]\w{2,}/g) ?? [];
  const parts = names.flatMap((name) => name.split(/_|(?<=[a-z])(?=[A-Z])/));
  return new Set(
    [...names, ...parts].filter((word) => word.length > 2).map((word) => word.toLowerCase().replace(ENDING, "")),
  );
}

const codeOf = ({ lines, from, to }: Excerpt): string => lines.slice(from, to).join("\n");

/** The words that say what an excerpt is: its function's, its class's and its file's names. */
function titleOf({ path, name, lines, from }: Excerpt): string {
  const isIndented = /^\s/.test(lines[from] ?? "");
  const holder = isIndented ? lines.findLast((line, at) => at < from && /^\w/.test(line)) : undefined;
  return [name === path ? "" : name, /\bclass (\w+)/.exec(holder ?? "")?.[1] ?? "", posix.parse(path).name].join(" ");
}

/** By the rare words that each excerpt shares with the query. Short ones are favoured. */
function wordScores(excerpts: Excerpt[], query: string): number[] {
  const wanted = [...wordsOf(query)];
  const titles = excerpts.map(titleOf);
  const words = excerpts.map((excerpt, at) => wordsOf(`${excerpt.path} ${titles[at]} ${codeOf(excerpt)}`));
  const rarity = wanted.map((word) =>
    Math.log((1 + excerpts.length) / (0.5 + words.filter((each) => each.has(word)).length)),
  );
  const weightOf = (own: Set<string> | undefined): number =>
    wanted.reduce((sum, word, at) => sum + (own?.has(word) ? (rarity[at] ?? 0) : 0), 0);
  return excerpts.map((excerpt, index) => {
    const shared = weightOf(words[index]) + weightOf(wordsOf(titles[index] ?? ""));
    const share = excerpt.name === excerpt.path ? BETWEEN_FUNCTIONS : 1;
    return (share * (0.1 + shared)) / Math.log(20 + excerpt.to - excerpt.from);
  });
}

/** Best first. An advisory describes what callers see, so what the best excerpts call ranks close behind them. */
export function byRelevance(excerpts: Excerpt[], query: string): Excerpt[] {
  const scores = wordScores(excerpts, query);
  const scored = excerpts.map((excerpt, at) => ({ excerpt, score: scores[at] ?? 0 })).sort((a, b) => b.score - a.score);
  for (const caller of scored.slice(0, BEST_CALLERS)) {
    const called = new Set(codeOf(caller.excerpt).match(/[\w$]+(?=\()/g));
    for (const each of scored)
      if (each.excerpt.path === caller.excerpt.path && called.has(each.excerpt.name))
        each.score = Math.max(each.score, CALLEE_SHARE * caller.score);
  }
  return scored.sort((a, b) => b.score - a.score).map(({ excerpt }) => excerpt);
}
