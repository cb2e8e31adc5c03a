import { posix } from "node:path";
import type { Excerpt } from "./excerpts.js";

const CALLEE_SHARE = 0.8;
const BEST_CALLERS = 3;

function wordsOf(text: string): Set<string> {
  const names = text.match(/[A-Za-z_]\w{2,}/g) ?? [];
  const parts = names.flatMap((name) => name.split(/_|(?<=[a-z])(?=[A-Z])/));
  return new Set(
    [...names, ...parts].filter((word) => word.length > 2).map((word) => word.toLowerCase().replace(/s$/, "")),
  );
}

const codeOf = ({ lines, from, to }: Excerpt): string => lines.slice(from, to).join("\n");

/** By the rare words that each excerpt shares with the query. Short ones are favoured. */
function wordScores(excerpts: Excerpt[], query: string): number[] {
  const wanted = [...wordsOf(query)];
  const words = excerpts.map((excerpt) => wordsOf(`${excerpt.path} ${codeOf(excerpt)}`));
  const rarity = wanted.map((word) =>
    Math.log((1 + excerpts.length) / (0.5 + words.filter((each) => each.has(word)).length)),
  );
  return excerpts.map((excerpt, index) => {
    const shared = wanted.reduce((sum, word, at) => sum + (words[index]?.has(word) ? (rarity[at] ?? 0) : 0), 0);
    const title = excerpt.name === excerpt.path ? posix.parse(excerpt.path).name : excerpt.name;
    const named = [...wordsOf(title)].filter((word) => wanted.includes(word)).length;
    return (0.1 + shared + named) / Math.log(20 + excerpt.to - excerpt.from);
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
