import { type LengthField, lengthFieldsOf } from "../search/length-fields.js";
import { resizer, withTrueLength } from "../search/lengths.js";
import { bisect } from "./boundaries.js";
import { type ByteSpan, bytesOf, isTextual, replaced, runsOf, tokensOf } from "./sample.js";
import type { InputGenerator, Search } from "./search.js";

/** A number that may say how long the data after it is. */
interface Count extends ByteSpan {
  value: number;
  most: number;
  written(value: number): string;
}

const MAX_HEADER = 256;
const MAX_WIDE_HEADER = 24;

function integerAt(data: string, from: number, width: number, order: "LE" | "BE"): Count[] {
  const field = bytesOf(data.slice(from, from + width));
  const written = (value: number): string => {
    const bytes = Buffer.alloc(width);
    bytes[`writeUInt${order}`](value, 0, width);
    return bytes.toString("latin1");
  };
  return field.length < width
    ? []
    : [{ from, to: from + width, value: field[`readUInt${order}`](0, width), most: width > 1 ? 65_535 : 255, written }];
}

function countsIn(data: string): Count[] {
  // A length byte may happen to be printable, so in text the bytes before a filling are tried too.
  const runs = runsOf(data);
  const beforeRuns = runs.flatMap(({ from }) => [from - 1, from - 2, from - 4]).filter((at) => at >= 0);
  const header = Array.from({ length: isTextual(data) ? 0 : Math.min(data.length, MAX_HEADER) }, (_, at) => at).filter(
    (at) => !runs.some(({ from, to }) => from < at && at < to),
  );
  const bytes = [...new Set([...beforeRuns, ...header])].flatMap((at) => integerAt(data, at, 1, "LE"));
  const wide = header
    .slice(0, MAX_WIDE_HEADER)
    .flatMap((at) =>
      [2, 4].flatMap((width) => [...integerAt(data, at, width, "LE"), ...integerAt(data, at, width, "BE")]),
    );
  const decimal = [...data.slice(0, 4096).matchAll(/\b(\d{1,5})([^\w]{1,2})(?=(\w+))/g)]
    .filter(({ 1: count, 3: field }) => Number(count) === field?.length)
    .map(({ 0: head, 1: count, 2: gap, index }) => ({
      from: index,
      to: index + head.length,
      value: Number(count),
      most: 65_535,
      written: (value: number) => `${value}${gap}`,
    }));
  const fits = ({ to, value }: Count): boolean => to + value <= data.length;
  const all = [...decimal, ...bytes, ...wide.filter(({ value }) => value > 255 && value < 2 ** 31)].filter(
    ({ value }) => value > 0,
  );
  return [...all.filter(fits), ...all.filter((count) => !fits(count))];
}

const MOST_FIELDS = 6;

/** Finds the sizes at which the flaw starts, with the lengths around a part kept right. A false length is made true. */
export function* lengths({ reproducer: data, random }: Search): InputGenerator {
  const fields = lengthFieldsOf(data);
  const sizeOf = ({ covers }: LengthField): number => covers.to - covers.from;
  const likely = fields.filter(({ isLikely }) => isLikely).sort((a, b) => sizeOf(b) - sizeOf(a));
  for (const field of likely.slice(0, MOST_FIELDS)) {
    const resized = resizer(data, fields, random, field);
    if (resized) yield* bisect("counted part resized", "rough", 1, sizeOf(field), resized);
  }
  const numbers = tokensOf(data).filter(({ kind, text }) => kind === "number" && Number(text) > data.length);
  for (const number of numbers.slice(0, MOST_FIELDS))
    for (const mended of withTrueLength(data, number)) yield { data: mended, how: "length made true" };
}

/** Finds the limits of each count: together with its field, which keeps the format whole, and alone. */
export function* counts({ reproducer: data }: Search): InputGenerator {
  for (const count of countsIn(data)) {
    const { from, to, value, most, written } = count;
    const field = data.slice(to, to + value);
    if (field.length === value) {
      const resized = (size: number): string =>
        replaced(data, { from, to: to + value }, written(size) + field.padEnd(size, field.at(-1)).slice(0, size));
      const how = "field resized";
      if ((yield { data: resized(value + (value < most ? 1 : -1)), how }).result !== "flaw") continue;
      for (const end of [0, most]) yield* bisect(how, "gentle", end, value, resized);
    }
    const alone = (other: number): string => replaced(data, count, written(other));
    // A count that is merely wrong is malformed, so a fix may refuse the inputs that are accepted here.
    if ((yield { data: alone(0), how: "count zeroed" }).result === "accepted")
      yield* bisect("count lowered", "rough", 0, value, alone);
  }
}
