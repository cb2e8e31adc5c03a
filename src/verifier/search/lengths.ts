import { crc32 } from "node:zlib";
import type { Random } from "../derive/random.js";
import { type ByteSpan, bytesOf, replaced, slice } from "../derive/sample.js";
import { asn1, asn1Long, integer, type LengthField, LONGEST_TAG, type Writer, widthOf } from "./length-fields.js";

// Changes to an input that keep its lengths true, on one guess at which of its numbers are lengths.

const overlap = (a: ByteSpan, b: ByteSpan): boolean => a.from < b.to && b.from < a.to;

/** One guess at the lengths that count a part of the input: most of the likely ones, the last in the input first. */
function guessAround(fields: LengthField[], part: ByteSpan, random: Random, chosen?: LengthField): LengthField[] {
  const guess = chosen ? [chosen] : [];
  const around = fields.filter(({ to, covers }) => to <= part.from && covers.from <= part.from && part.to <= covers.to);
  // The bytes of a wide number read as narrower ones too.
  const order = random.below(4) ? random.shuffled(around).sort((a, b) => b.to - b.from - (a.to - a.from)) : around;
  for (const field of order) {
    const isTaken = field.isLikely ? random.below(8) > 0 : random.below(4 * around.length) === 0;
    const isInside = !!chosen && field.from > chosen.from && field.covers.to !== chosen.covers.to;
    if (isTaken && !isInside && !guess.some((other) => overlap(other, field))) guess.push(field);
  }
  return guess.sort((a, b) => b.from - a.from);
}

/** `changed` is `data` with an edit that all of `fields` cover. */
function rewritten(data: string, changed: string, fields: LengthField[], spelling: number): string {
  let text = changed;
  for (const field of fields) {
    const { from, to, covers, writers, hasChecksum } = field;
    const write = writers[spelling % writers.length] as Writer;
    const grown = text.length - data.length;
    const length = Math.max(0, covers.to - covers.from + grown);
    // A length that counts itself may need one more digit.
    const ownGrowth = covers.from <= from ? (write(length)?.length ?? 0) - (to - from) : 0;
    const written = write(Math.max(0, length + ownGrowth));
    if (written === undefined) continue;
    const end = covers.to + grown;
    if (hasChecksum) {
      const checksum = integer(4, "BE")(crc32(bytesOf(text.slice(to, end)))) ?? "";
      text = replaced(text, { from: end, to: end + 4 }, checksum);
    }
    text = replaced(text, field, written);
  }
  return text;
}

/** The part of `data` in which `changed` differs from it. */
function editedPart(data: string, changed: string): ByteSpan {
  const shorter = Math.min(data.length, changed.length);
  let from = 0;
  while (from < shorter && data[from] === changed[from]) from++;
  let kept = 0;
  while (from + kept < shorter && data[data.length - 1 - kept] === changed[changed.length - 1 - kept]) kept++;
  return { from, to: data.length - kept };
}

/** Gives a function that mends the lengths of `data` in changed copies of it. `sample` shows where they are changed. */
export function lengthKeeper(
  data: string,
  fields: LengthField[],
  sample: string,
  random: Random,
): (changed: string) => string {
  const guess = fields.length > 0 ? guessAround(fields, editedPart(data, sample), random) : [];
  const spelling = random.below(3);
  return (changed) => rewritten(data, changed, guess, spelling);
}

function pickField(fields: LengthField[], random: Random): LengthField | undefined {
  const likely = fields.filter(({ isLikely }) => isLikely);
  return random.pick(likely.length > 0 && random.below(4) ? likely : fields);
}

/** Gives a function that makes one counted part any size, with the lengths around it. */
export function resizer(
  data: string,
  fields: LengthField[],
  random: Random,
  field = pickField(fields, random),
): ((size: number) => string) | undefined {
  if (!field) return undefined;
  const isInLine = data[field.covers.to - 1] === "\n";
  const part = { from: Math.max(field.to, field.covers.from), to: field.covers.to - Number(isInLine) };
  if (part.to <= part.from) return undefined;
  const content = data.slice(part.from, part.to);
  const filling = random.pick([content.slice(-1), content.slice(-16), "k", "\xc3\xa9"]) ?? "";
  const guess = guessAround(fields, { from: part.to, to: part.to }, random, field);
  const spelling = random.below(3);
  return (size) => {
    const resized = content.slice(0, size).padEnd(size, filling);
    const cut = part.from + size;
    const kept = guess.filter(({ to, covers }) => to <= cut && covers.from <= cut);
    return rewritten(data, replaced(data, part, resized), kept, spelling);
  };
}

/** Gives a function that makes all the innermost counted parts one size, since each alone may have a low limit. */
export function evenResizer(
  data: string,
  fields: LengthField[],
  random: Random,
): ((size: number) => string) | undefined {
  const likely = fields.filter(({ isLikely, covers, to }) => isLikely && covers.from >= to);
  const recordOf = ({ from, covers }: LengthField): ByteSpan => ({ from, to: covers.to });
  const parts: LengthField[] = [];
  for (const field of random.shuffled(likely)) {
    const holdsAnother = likely.some(({ from, covers }) => from >= field.to && covers.to <= field.covers.to);
    if (!holdsAnother && !parts.some((other) => overlap(recordOf(other), recordOf(field)))) parts.push(field);
  }
  parts.sort((a, b) => b.from - a.from);
  const [last, first] = [parts[0], parts.at(-1)];
  if (!last || !first || first === last) return undefined;
  const around = guessAround(fields, { from: first.from, to: last.covers.to }, random);
  const spelling = random.below(3);
  return (size) => {
    let text = data;
    for (const field of parts) {
      const content = slice(data, field.covers);
      text = rewritten(
        text,
        replaced(text, field.covers, content.slice(0, size).padEnd(size, content)),
        [field],
        spelling,
      );
    }
    return rewritten(data, text, around, spelling);
  };
}

/** A length in more bytes than it needs, or a counted part once more or not at all. */
export function withRecordChanged(data: string, fields: LengthField[], random: Random): string | undefined {
  const field = pickField(fields, random);
  if (!field) return undefined;
  const { from, to, covers, writers, hasChecksum } = field;
  const length = covers.to - covers.from;
  const record = { from: Math.max(0, from - random.below(LONGEST_TAG + 1)), to: covers.to + (hasChecksum ? 4 : 0) };
  const edits: [part: ByteSpan, text: string][] = [
    [record, data.slice(record.from, record.to).repeat(2)],
    [record, ""],
  ];
  if (writers.includes(asn1)) edits.push([{ from, to }, asn1Long(length, widthOf(length) + random.below(2))]);
  const [part, text] = random.pick(edits) as [ByteSpan, string];
  return rewritten(data, replaced(data, part, text), guessAround(fields, part, random), random.below(3));
}

/** Copies of a text in which a number is made the length of its line, with itself or without, or of all that follows. */
export function withTrueLength(data: string, number: ByteSpan): string[] {
  const rest = (data.indexOf("\n", number.to) + 1 || data.length) - number.to;
  const withItself = rest + `${rest + `${rest}`.length}`.length;
  const lengths = [withItself, rest - 1, rest - 2, data.length - number.to - 1, data.length - number.to - 2];
  return [...new Set(lengths)].filter((length) => length >= 0).map((length) => replaced(data, number, `${length}`));
}
