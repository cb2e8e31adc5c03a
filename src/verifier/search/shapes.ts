import { isTextual } from "../derive/sample.js";

// Most checks on text are a pattern or a library call, in which no probe sees progress. So an input is also worth keeping
// if it, or what the program prints for it, holds three pieces in a row that no such input has held before.

const LONGEST = 300;
const PIECE = /%[\da-f]{2}|[a-z_]\w*|\d+|./gis;
const START = 0;
const WORD = 1;
const NUMBER = 2;
const ESCAPE = 3;
const OTHER_MARK = 4;
const MOST_KINDS = 64;

/** Tells apart the pieces that matter to the flaw or the patch. All other words are alike, and so are all other marks. */
export class Shapes {
  readonly #kinds: Map<string, number>;

  constructor(pieces: string[]) {
    const known = [...new Set(pieces)].slice(0, MOST_KINDS - OTHER_MARK - 1);
    this.#kinds = new Map(known.map((piece, at) => [piece, OTHER_MARK + 1 + at]));
  }

  #kindOf(piece: string): number {
    const known = this.#kinds.get(piece);
    if (known !== undefined) return known;
    if (/^\d/.test(piece)) return NUMBER;
    if (/^\w/.test(piece)) return WORD;
    return piece.length > 1 ? ESCAPE : OTHER_MARK;
  }

  /** Numbers that stand for the runs of three in `text`. Those of different groups never meet. */
  of(text: string, group: number): number[] {
    if (text.length > LONGEST || !isTextual(text)) return [];
    let window = START;
    return (text.match(PIECE) ?? []).map((piece) => {
      window = (window * MOST_KINDS + this.#kindOf(piece)) % MOST_KINDS ** 3;
      return group * MOST_KINDS ** 3 + window;
    });
  }
}

const STEPS_IN_A_DOUBLING = 8;
const LARGEST_KEPT = 600;

/** Each size counts as a shape too, so that one part can grow in an input in which another has grown. */
export function sizeShapeOf(bytes: number): number[] {
  return bytes > LARGEST_KEPT ? [] : [-1 - Math.round(STEPS_IN_A_DOUBLING * Math.log2(bytes + 1))];
}
