import type { Random } from "../derive/random.js";
import { type ByteSpan, fieldsOf, groupsOf, isTextual, phraseOf, slice } from "../derive/sample.js";

// A limit that is too low shows on a deep input, and a counter that is never counted down shows on a wide one.

/** An input in which one part can repeat any number of times. */
export type Growth = (times: number) => string;

const SEPARATORS = [",", ",", "", "", "\n", " ", "&", ";", "/", "."];
const MOST_TAGS = 200;

/** Elements of HTML or XML, from their opening tag to their closing one, each with the span of its content. */
function elementsOf(data: string): (ByteSpan & { content: ByteSpan })[] {
  const open: { name: string; from: number; to: number }[] = [];
  return [...data.slice(0, 2 ** 14).matchAll(/<(\/?)([\w:-]+)[^<>]*?(\/?)>/g)]
    .slice(0, MOST_TAGS)
    .flatMap(({ 0: tag, 1: closes, 2: name = "", 3: isEmpty, index }) => {
      if (!closes && !isEmpty) open.push({ name, from: index, to: index + tag.length });
      const start = closes && open.at(-1)?.name === name ? open.pop() : undefined;
      return start ? [{ from: start.from, to: index + tag.length, content: { from: start.to, to: index } }] : [];
    });
}

const shortPhraseOf = (data: string, random: Random): ByteSpan =>
  phraseOf(data, random, () => random.below(random.below(6) + 1));

/** One item of the input, many times over. Some formats refuse a repeated name, so the copies may be numbered. */
export function widened(data: string, random: Random): Growth | undefined {
  const separator = isTextual(data) ? (random.pick(SEPARATORS) ?? "") : "";
  const groups = groupsOf(data);
  const insides = groups.map(({ from, to }) => ({ from: from + 1, to: to - 1 }));
  const whole = { from: 0, to: data.trimEnd().length };
  const lines = fieldsOf(data, "\n").map(({ from, to }) => ({ from, to: data[to - 1] === "\n" ? to - 1 : to }));
  const choices = [groups, insides, elementsOf(data), lines, [whole], [shortPhraseOf(data, random)]];
  const item = random.pick(random.pick<ByteSpan[]>(choices.filter((spans) => spans.length > 0)) ?? []);
  if (!item || item.to <= item.from) return undefined;
  const text = slice(data, item);
  const isNumbered = random.below(4) === 0;
  const copy = (at: number): string => text.replace(/[A-Za-z]+/, `$&${at}`) + separator;
  const copies = (times: number): string =>
    isNumbered ? Array.from({ length: times }, (_, at) => copy(at)).join("") : (text + separator).repeat(times);
  return (times) => data.slice(0, item.from) + copies(times - 1) + data.slice(item.from);
}

/** One level of the input's nesting, many times over. */
export function deepened(data: string, random: Random): Growth | undefined {
  const elements = elementsOf(data);
  const groups = groupsOf(data).map((group) => ({ ...group, content: { from: group.from + 1, to: group.to - 1 } }));
  const levels = elements.length > 0 && random.below(4) ? elements : groups;
  const level = random.pick(levels);
  if (!level) return undefined;
  const { content } = level;
  const isInside = ({ from, to }: ByteSpan): boolean => from >= content.from && to <= content.to;
  const values = [
    ...slice(data, content)
      .slice(0, 500)
      .matchAll(/"[^"]*"|\w+/g),
  ].map(({ 0: text, index }) => ({
    from: content.from + index,
    to: content.from + index + text.length,
  }));
  const hole = random.pick(random.pick([levels.filter(isInside), values.slice(-1), values]) ?? []) ?? content;
  // A call or a tagged group nests together with the word before it.
  const from =
    level.from -
    (random.below(3) ? 0 : (/\S?\w*$/.exec(data.slice(Math.max(0, level.from - 20), level.from))?.[0].length ?? 0));
  const opening = data.slice(from, hole.from);
  const closing = data.slice(hole.to, level.to);
  return (times) =>
    data.slice(0, from) + opening.repeat(times) + slice(data, hole) + closing.repeat(times) + data.slice(level.to);
}

/** A few characters of the input, or `unit`, many times over. */
export function pumped(data: string, random: Random, unit?: string): Growth | undefined {
  const phrase = shortPhraseOf(data, random);
  const span = random.below(3) ? phrase : { from: phrase.from, to: phrase.from + 1 };
  const text = unit ?? slice(data, span);
  const rest = random.pick([data.slice(span.to), data.slice(span.to), `!${data.slice(span.to)}`, "!"]) ?? "";
  return text ? (times) => data.slice(0, span.from) + text.repeat(times) + rest : undefined;
}
