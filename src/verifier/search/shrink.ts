import { allReplaced, groupsOf, isJson, isTextual, replaced, runsOf, tokensOf } from "../derive/sample.js";

/** Says, for each input, whether it still shows what is being kept. */
export type Holds = (inputs: string[]) => Promise<boolean[]>;

const MOST_ROUNDS = 24;
const FEW_ROUNDS = 6;
const MOST_BYTES = 2 ** 15;
const LONGEST_PART = 100;
const LONGEST_BINARY = 300;
const MOST_RUNS = 5000;
const MOST_PIECES = 24;

/** The input with its longest repetition made `times` long, and the others in proportion. */
export function scaled(data: string, times: number): string {
  const runs = runsOf(data, MOST_RUNS);
  const most = Math.max(...runs.map((run) => run.times));
  return allReplaced(data, runs, (run) => run.unit.repeat(Math.ceil((run.times * times) / most)));
}

export const repetitionsIn = (data: string): number =>
  Math.max(0, ...runsOf(data, MOST_RUNS).map(({ times }) => times));

async function fewestRepetitions(data: string, holds: Holds): Promise<string> {
  let enough = repetitionsIn(data);
  for (let tooFew = 0; enough - tooFew > 1; ) {
    const middle = (enough + tooFew) >> 1;
    if ((await holds([scaled(data, middle)]))[0]) enough = middle;
    else tooFew = middle;
  }
  return enough > 0 ? scaled(data, enough) : data;
}

async function withoutPieces(data: string, holds: Holds, rounds: number): Promise<string> {
  let best = data;
  let size = Math.ceil(tokensOf(best).length / 2);
  for (let round = 0; round < rounds && size >= 1; round++) {
    const tokens = tokensOf(best);
    const step = Math.ceil(Math.max(size / 2, tokens.length / MOST_PIECES));
    const pieces = tokens.flatMap(({ from }, at) =>
      at % step === 0 ? [{ from, to: tokens[Math.min(tokens.length, at + size) - 1]?.to ?? from }] : [],
    );
    const groups = round < 4 ? groupsOf(best).slice(-MOST_PIECES).reverse() : [];
    const shorter = [
      ...groups.map((group) => replaced(best, group, "1")),
      ...pieces.map((piece) => replaced(best, piece, "")),
    ];
    const found = shorter[(await holds(shorter)).indexOf(true)];
    if (found === undefined) size = size > 6 ? size >> 1 : size - 1;
    else best = found;
  }
  return best;
}

/** Each token that does not matter becomes `a`, or else `1`. */
async function withPlainTokens(data: string, holds: Holds): Promise<string> {
  let best = data;
  for (const token of isTextual(data) ? tokensOf(data).slice(0, MOST_PIECES).reverse() : []) {
    const plain = ["a", "1"].map((text) => replaced(best, token, text));
    if (token.text !== "a") best = plain[(await holds(plain)).indexOf(true)] ?? best;
  }
  return best;
}

const MEMBER = String.raw`"[^"]*"\s*:\s*(?:"[^"]*"|[\w.-]+)`;
const MEMBERS = [new RegExp(String.raw`,\s*${MEMBER}`, "g"), new RegExp(String.raw`${MEMBER}\s*,`, "g")];

/** Half of a JSON member never parses, so members go whole. */
async function withoutMembers(data: string, holds: Holds): Promise<string> {
  let best = data;
  for (let round = 0; round < FEW_ROUNDS && isJson(best); round++) {
    const members = MEMBERS.flatMap((pattern) => [...best.matchAll(pattern)]).slice(0, MOST_PIECES);
    const shorter = members.map(({ 0: text, index }) => replaced(best, { from: index, to: index + text.length }, ""));
    const found = shorter[(await holds(shorter)).indexOf(true)];
    if (found === undefined) break;
    best = found;
  }
  return best;
}

/** Each byte that does not matter becomes `a`, so that inputs with one cause shrink to the same bytes. */
async function withPlainBytes(data: string, holds: Holds): Promise<string> {
  if (isTextual(data) || data.length > LONGEST_BINARY) return data;
  const plainAt = (places: number[]): string =>
    [...data].map((byte, at) => (places.includes(at) ? "a" : byte)).join("");
  const results = await holds([...data].map((_, at) => plainAt([at])));
  const plain = plainAt(results.flatMap((isFree, at) => (isFree ? [at] : [])));
  return (await holds([plain]))[0] ? plain : data;
}

/** Cuts down the unit of the longest repetition and the text around it, so that its shape can be seen. */
async function withPlainRepetition(data: string, holds: Holds): Promise<string> {
  const [run] = runsOf(data).sort((a, b) => b.to - b.from - (a.to - a.from));
  if (!run) return data;
  // A plainer unit may have to be repeated more often.
  const times = Math.min(8 * run.times, Math.ceil(MOST_BYTES / run.unit.length));
  const parts = [data.slice(0, run.from), run.unit, data.slice(run.to)];
  const joined = ([before = "", unit = "", after = ""]: string[]): string => before + unit.repeat(times) + after;
  if (!(await holds([joined(parts)]))[0]) return data;
  for (const at of [1, 0, 2]) {
    const part = parts[at] ?? "";
    if (part.length > LONGEST_PART) continue;
    parts[at] = await withoutPieces(
      part,
      (texts) => holds(texts.map((text) => joined(parts.with(at, text)))),
      FEW_ROUNDS,
    );
  }
  return fewestRepetitions(joined(parts), holds);
}

/** A short, plain input that still holds. With `keepsForm`, only repetitions are cut, so a valid input stays valid. */
export async function shrink(data: string, holds: Holds, keepsForm: boolean): Promise<string> {
  const short = await fewestRepetitions(data, holds);
  if (keepsForm) return short;
  if (repetitionsIn(short) > 16) return withPlainBytes(await withPlainRepetition(short, holds), holds);
  const cut = await withoutMembers(await withoutPieces(short, holds, MOST_ROUNDS), holds);
  return withPlainBytes(await withPlainTokens(cut, holds), holds);
}
