// A patch mostly repeats its prompt, so what followed the reply's last tokens there is a good guess at its next ones.

const LONGEST_MATCH = 32;
const MOST_PLACES = 64;
/**
 * By the length of the match. With the token before them they fill a step of 16, 8 or 4, since the CPU's kernels take
 * four rows at a time. Nothing here depends on the clock, so that a request gives the same reply again.
 */
const DRAFT_LENGTHS = [
  { match: 16, tokens: 15 },
  { match: 6, tokens: 7 },
  { match: 2, tokens: 3 },
];

/** Guesses how a sequence of tokens goes on, from its own past. */
export class Drafter<Token extends number> {
  readonly #tokens: Token[] = [];
  /** For each pair of tokens, the places just after it. */
  readonly #places = new Map<number, number[]>();

  constructor(prompt: Token[]) {
    for (const token of prompt) this.add(token);
  }

  #pairBefore(place: number): number {
    return (this.#tokens[place - 2] ?? -1) * 2 ** 24 + (this.#tokens[place - 1] ?? -1);
  }

  add(token: Token): void {
    const place = this.#tokens.length;
    const pair = this.#pairBefore(place);
    const places = this.#places.get(pair);
    if (places) places.push(place);
    else this.#places.set(pair, [place]);
    this.#tokens.push(token);
  }

  #matchBefore(place: number): number {
    const tokens = this.#tokens;
    let length = 0;
    while (length < LONGEST_MATCH && length < place && tokens[place - 1 - length] === tokens.at(-1 - length)) length++;
    return length;
  }

  /** What followed the longest earlier match, or the latest among equals. */
  draft(most: number): Token[] {
    let best = { place: 0, match: 0 };
    for (const place of this.#places.get(this.#pairBefore(this.#tokens.length))?.slice(-MOST_PLACES) ?? []) {
      const match = this.#matchBefore(place);
      if (match >= best.match) best = { place, match };
    }
    const length = DRAFT_LENGTHS.find(({ match }) => best.match >= match)?.tokens ?? 0;
    return this.#tokens.slice(best.place, best.place + Math.min(length, most));
  }
}
