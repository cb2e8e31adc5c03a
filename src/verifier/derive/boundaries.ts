import { allReplaced, type InputToken, replaced, runsOf, tokensOf } from "./sample.js";
import type { Find, InputGenerator, Search, Try, Validity } from "./search.js";

// An incomplete fix is often right for the reproducer's size and wrong at the smallest one that shows the flaw.

/** `make(failing)` shows the flaw. If `make(other)` does not, finds the two neighbouring values between which it ends. */
export function* bisect(
  how: string,
  standing: Validity,
  other: number,
  failing: number,
  make: (value: number) => string,
  movesNumber = false,
): InputGenerator {
  const tryAt = (value: number): Try => ({ data: make(value), how, standing, movesNumber });
  let outside: Find = yield tryAt(other);
  outside.telling ||= outside.result === "flaw";
  if (outside.result === "flaw") return;
  let inside: Find | undefined;
  while (Math.abs(failing - other) > 1) {
    const middle = Math.floor((failing + other) / 2);
    const find: Find = yield tryAt(middle);
    if (find.result === "flaw") {
      failing = middle;
      inside = find;
    } else {
      other = middle;
      outside = find;
    }
  }
  for (const find of [inside, outside]) if (find) find.telling = true;
}

const SIZES = [100, 250, 1000, 4000, 8000, 60_000, 70_000, 1_100_000];

const firstOfEach = (tokens: InputToken[]): InputToken[] =>
  [...new Map(tokens.toReversed().map((token) => [token.text, token])).values()].reverse();

/** How often the longest run repeats, and the input with all runs scaled together, so that brackets stay matched. */
function repetitionsOf(data: string): { most: number; scaled: (to: number) => string } {
  const runs = runsOf(data);
  const most = Math.max(0, ...runs.map(({ times }) => times));
  return {
    most,
    scaled: (to) => allReplaced(data, runs, ({ unit, times }) => unit.repeat(Math.ceil((times * to) / most))),
  };
}

/**
 * Inputs with few repetitions, which a limit that is set too low would refuse. They are tried apart from the bisection,
 * which a busy machine may never finish.
 */
export function* fewRepetitions({ reproducer: data }: Search): InputGenerator {
  const { most, scaled } = repetitionsOf(data);
  for (const times of [2, 3, 6].filter((each) => each < most)) {
    const find: Find = yield { data: scaled(times), how: "repeated a little", standing: "gentle" };
    find.telling = true;
  }
}

export function* boundaries({ reproducer: data }: Search): InputGenerator {
  const { most, scaled } = repetitionsOf(data);
  if (most > 0) yield* bisect("repeated less", "gentle", 1, most, scaled);
  const tokens = tokensOf(data);
  const numbers = firstOfEach(tokens.filter(({ kind, text }) => kind === "number" && text.length < 16)).slice(0, 8);
  for (const token of numbers) {
    const own = Number(token.text);
    const withValue = (value: number): string => replaced(data, token, String(value));
    yield* bisect("number lowered", "gentle", 0, own, withValue, true);
    if (own < 256) yield* bisect("number raised", "gentle", 256, own, withValue, true);
  }
  const words = tokens
    .filter(({ kind, text }) => kind !== "byte" && text.length >= 8)
    .sort((a, b) => b.text.length - a.text.length);
  for (const token of words.slice(0, 2)) {
    yield* bisect("word shortened", "gentle", 1, token.text.length, (size) =>
      replaced(data, token, token.text.slice(0, size)),
    );
  }
  yield* bisect("cut short", "rough", 0, data.length, (size) => data.slice(0, size));
}

/** A fix that only makes a buffer larger fails at some size. Harnesses cut their input short, so several are tried. */
export function* growth({ reproducer: data, exhausts }: Search): InputGenerator {
  const runs = runsOf(data);
  const most = Math.max(...runs.map(({ from, to }) => to - from));
  const longest = tokensOf(data).reduce<InputToken | undefined>(
    (best, each) => (each.text.length > (best?.text.length ?? 3) ? each : best),
    undefined,
  );
  // A right fix for deep recursion may take long on a huge input.
  for (const size of exhausts ? [2, 5, 20].map((factor) => factor * Math.min(most, data.length)) : SIZES) {
    const grown =
      runs.length > 0
        ? size > most && allReplaced(data, runs, ({ unit, times }) => unit.repeat(Math.ceil((times * size) / most)))
        : longest && size > 0 && replaced(data, longest, "".padEnd(size, longest.text));
    if (!grown) continue;
    const find: Find = yield { data: grown, how: `grown to ${size} bytes` };
    if (find.result === "refused" || find.result === "accepted") return;
    find.telling = true;
  }
}

/** Removes ever smaller pieces while the flaw still shows. */
export function* shrinking({ reproducer }: Search): InputGenerator {
  let pieces = tokensOf(reproducer).map(({ text }) => text);
  let smallest: Find | undefined;
  for (let size = Math.ceil(pieces.length / 2); size >= 1 && pieces.length / size < 100; size = Math.floor(size / 2)) {
    for (let at = 0; at < pieces.length; ) {
      const rest = pieces.toSpliced(at, size);
      const find: Find = yield { data: rest.join(""), how: "piece removed" };
      if (find.result === "flaw") {
        pieces = rest;
        smallest = find;
      } else at += size;
    }
  }
  if (smallest) smallest.telling = true;
}
