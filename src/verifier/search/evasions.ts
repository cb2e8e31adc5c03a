import type { Random } from "../derive/random.js";
import { allReplaced, groupsOf, isJson, phraseOf, point, replaced, slice, tokensOf } from "../derive/sample.js";
import { hex } from "../derive/spellings.js";

// The usual ways in which a check on text is got round. Each gives undefined if the input has nothing for it to work on.

const ENCODINGS: ((character: string) => string)[] = [
  (each) => `%${hex(each, 2)}`,
  (each) => `%${hex(each, 2)}`,
  (each) => `%${hex(each, 2).toUpperCase()}`,
  (each) => `%25${hex(each, 2)}`,
  (each) => `&#${each.charCodeAt(0)};`,
  (each) => `&#${each.charCodeAt(0)}`,
  (each) => `&#x${hex(each, 2)};`,
  (each) => `\\u${hex(each, 4)}`,
  (each) => `\\${each}`,
  (each) => (each === each.toLowerCase() ? each.toUpperCase() : each.toLowerCase()),
];

/** A character in another spelling: at one place, or wherever it stands. */
export function encoded(data: string, random: Random): string | undefined {
  const token = random.pick(tokensOf(data));
  const encode = random.pick(ENCODINGS);
  if (!token || !encode) return undefined;
  const at = token.from + random.below(token.text.length);
  const character = data[at] ?? "";
  if (character > "~") return undefined;
  return random.below(3)
    ? replaced(data, { from: at, to: at + 1 }, encode(character))
    : data.replaceAll(character, () => encode(character));
}

/** A piece that is split by a copy of itself is whole again once a filter has removed the copy. */
export function splitByItself(data: string, random: Random, words: string[]): string | undefined {
  const word = random.below(2) ? random.pick(words.filter((each) => each.length > 1 && data.includes(each))) : "";
  const span = word
    ? { from: data.indexOf(word), to: data.indexOf(word) + word.length }
    : phraseOf(data, random, () => random.below(4));
  const text = slice(data, span);
  return text.length > 1 ? replaced(data, point(span.from + 1 + random.below(text.length - 1)), text) : undefined;
}

/** One mark for another throughout, as when a fix knows only one kind of slash, quote or space. */
export function withMarkSwapped(data: string, random: Random, other: string): string | undefined {
  const mark = random.pick([...new Set(data.slice(0, 500).match(/[^\w\x80-\xff]/g))]);
  return mark && data.replaceAll(mark, () => other);
}

/** One word for another throughout. */
export function withWordSwapped(data: string, random: Random, other: string): string | undefined {
  const words = tokensOf(data).filter(({ kind }) => kind === "word");
  const word = random.pick(words)?.text;
  return (
    word &&
    allReplaced(
      data,
      words.filter(({ text }) => text === word),
      () => other,
    )
  );
}

const JSON_SCALAR = /"(?:[^"\\]|\\.)*"(?!\s*:)|-?\d[\d.e+-]*|true|false|null|("(?:[^"\\]|\\.)*")/g;
const JSON_VALUES = ["null", "true", "0", "-1", "1.5", '""', '"0"', "[]", "{}", '["a"]', '{"a":1}'];

/** A value of another type, or within or beside a new one. A check often knows only the type that the reproducer has. */
export function withJsonChanged(data: string, random: Random, word: string): string | undefined {
  if (!isJson(data)) return undefined;
  const scalars = [...data.matchAll(JSON_SCALAR)]
    .filter(({ 1: key }) => !key)
    .map(({ 0: text, index }) => ({ from: index, to: index + text.length }));
  const values = [...scalars, ...groupsOf(data)];
  const value = random.pick(values);
  if (!value) return undefined;
  const own = slice(data, value);
  const name = JSON.stringify(word);
  const other = random.pick([name, random.pick(JSON_VALUES), slice(data, random.pick(values) ?? value)]) ?? name;
  const isMember = /:\s*$/.test(data.slice(Math.max(0, value.from - 8), value.from));
  const beside = isMember
    ? [`${own},${name}:${other}`, `${other},${name}:${own}`]
    : [`${own},${other}`, `${other},${own}`];
  return replaced(data, value, random.pick([other, other, `[${own}]`, `{${name}:${own}}`, ...beside]) ?? own);
}
