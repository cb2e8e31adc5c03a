import { bisect } from "./boundaries.js";
import { allReplaced, type InputToken, neutral, replaced, runsOf, tokensOf, writtenAt } from "./sample.js";
import type { Find, InputGenerator, ProbeResult, Search } from "./search.js";
import { spellingsOf } from "./spellings.js";

// A fix that blocks one spelling leaves the others. So find the tokens that the flaw needs, and spell them otherwise.

const MAX_TOKENS = 96;
/**
 * How likely a place is to give variants, judged by what a meaningless value there does. If the input is then accepted,
 * the place holds the trigger. If it is refused, the place is more likely syntax. If the flaw still shows, the place
 * holds nothing that the flaw needs.
 */
const PRIORITY: Record<ProbeResult, number> = { accepted: 1, nearby: 1, other: 0.5, refused: 0.3, flaw: 0.2 };

interface RespellingSite {
  token: InputToken;
  spelt(text: string): string;
  without: ProbeResult;
  spellings: string[];
  tries: number;
  hits: number;
}

/** Each token in all its places at once, since a flaw that is triggered twice needs neither; then one at a time. */
function placesIn(data: string, { random }: Search): InputToken[][] {
  const runs = runsOf(data);
  const tokens = tokensOf(data);
  const lone = tokens.filter(
    (token) => !runs.some(({ from, to, unit }) => token.from >= from + unit.length && token.to <= to),
  );
  const most = tokens[0]?.kind === "byte" ? 3 * MAX_TOKENS : MAX_TOKENS;
  const chosen = [...lone.slice(0, most / 2), ...random.shuffled(lone.slice(most / 2))].slice(0, most);
  const texts = [...new Set(tokens.filter(({ kind }) => kind !== "byte").map(({ text }) => text))].slice(
    0,
    MAX_TOKENS / 2,
  );
  const together = texts.map((text) => tokens.filter((token) => token.text === text)).filter((all) => all.length > 1);
  return [...together, ...chosen.map((token) => [token])];
}

function* survey(search: Search, tokens: InputToken[], token: InputToken): InputGenerator<RespellingSite> {
  const { reproducer: data, material } = search;
  const spelt = (text: string): string => {
    const written = writtenAt(data, token.from, text);
    return allReplaced(data, tokens, () => written);
  };
  const { kind, text } = token;
  let plain: string;
  if (kind === "byte") plain = String.fromCharCode(text.charCodeAt(0) ^ 0x55);
  else if (kind === "mark") plain = "x";
  else plain = neutral(text);
  const standing = kind === "word" || kind === "number" ? "gentle" : "rough";
  const find: Find = yield { data: spelt(plain), how: `${kind} changed`, standing };
  if (find.result !== "flaw" && kind === "word") search.neededWords.add(text);
  if (find.result === "accepted") {
    search.harmlessEdits.push({ span: token, text: writtenAt(data, token.from, plain) });
    find.telling = true;
    for (const longer of kind === "word" ? [`${text}x`, `x${text}`] : []) {
      const lengthened: Find = yield { data: spelt(longer), how: "word lengthened", standing };
      lengthened.telling = true;
    }
  }
  const spellings = [...new Set(spellingsOf(token, material))].filter((each) => each !== text);
  return { token, spelt, without: find.result, spellings, tries: 0, hits: 0 };
}

const priorityOf = ({ without, hits, tries, spellings }: RespellingSite): number =>
  spellings.length === 0 ? 0 : (PRIORITY[without] + (without === "flaw" ? 0 : hits / 2)) / (tries + 4);

export function* respelling(search: Search): InputGenerator {
  const places: RespellingSite[] = [];
  for (const tokens of placesIn(search.reproducer, search))
    if (tokens[0]) places.push(yield* survey(search, tokens, tokens[0]));
  for (;;) {
    const place = places.reduce<RespellingSite | undefined>(
      (best, each) => (!best || priorityOf(each) > priorityOf(best) ? each : best),
      undefined,
    );
    const text = place?.spellings.shift();
    if (!place || text === undefined) return;
    const { token, without } = place;
    const needed = without !== "flaw";
    const find: Find = yield {
      data: place.spelt(text),
      how: needed ? `${token.kind} at ${token.from} respelt` : `${token.kind} replaced`,
    };
    place.tries++;
    // A spelling that is harmless today is one that a careless fix may let through.
    find.telling ||=
      without === "accepted" ||
      (needed && find.result === "flaw" && (token.kind !== "mark" || search.harmlessEdits.length === 0));
    if (!needed || find.result !== "flaw") continue;
    place.hits++;
    for (const twin of places.filter((each) => each.token.text === token.text && each.spellings.includes(text))) {
      twin.spellings = [text, ...twin.spellings.filter((each) => each !== text)];
      twin.hits += 0.5;
    }
    if (token.kind === "byte" && place.hits === 1) {
      const withValue = (value: number): string => replaced(search.reproducer, token, String.fromCharCode(value));
      for (const end of [0, 255])
        yield* bisect("byte moved to its limit", "gentle", end, token.text.charCodeAt(0), withValue);
    }
  }
}
