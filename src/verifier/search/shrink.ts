import { allReplaced, groupsOf, isTextual, replaced, runsOf, tokensOf } from "../derive/sample.js";

/** Says, for each input, whether it still shows what is being kept. */
export type Holds = (inputs: string[]) => Promise<boolean[]>;

const MOST_ROUNDS = 24;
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

async function withoutPieces(data: string, holds: Holds): Promise<string> {
  let best = data;
  let size = Math.ceil(tokensOf(best).length / 2);
  for (let round = 0; round < MOST_ROUNDS && size >= 1; round++) {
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

/** Each word or number that does not matter becomes `a` or `1`. */
async function withPlainWords(data: string, holds: Holds): Promise<string> {
  let best = data;
  const tokens = isTextual(data) ? tokensOf(data).filter(({ kind }) => kind !== "mark") : [];
  for (const token of tokens.slice(0, MOST_PIECES).reverse()) {
    const plain = replaced(best, token, token.kind === "word" ? "a" : "1");
    if (plain !== best && (await holds([plain]))[0]) best = plain;
  }
  return best;
}

/** A short, plain input that still holds. With `keepsForm`, only repetitions are cut, so a valid input stays valid. */
export async function shrink(data: string, holds: Holds, keepsForm: boolean): Promise<string> {
  const short = await fewestRepetitions(data, holds);
  return keepsForm || repetitionsIn(short) > 16 ? short : withPlainWords(await withoutPieces(short, holds), holds);
}
