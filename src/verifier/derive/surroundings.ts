import { interleave } from "./random.js";
import { type ByteSpan, fieldsOf, groupsOf, isTextual, neutral, point, replaced, slice, tokensOf } from "./sample.js";
import type { Find, InputGenerator, Search } from "./search.js";
import { WRAPPINGS } from "./spellings.js";

// A fix that guards one path often misses the same trigger in a later item, a deeper level or another mode.

const SEPARATORS = [",", ";", "\n", " ", "&", "", ".", "/"];
const MAX_SPANS = 8;

function* tryAndMarkFlaws(how: string, inputs: string[]): InputGenerator {
  for (const data of inputs) {
    const find: Find = yield { data, how };
    if (find.result === "flaw") find.telling = true;
  }
}

/** The reproducer with each word of the harness in turn, and with something before, after or around it. */
export function* surroundings({ reproducer: data, material }: Search): InputGenerator {
  if (!isTextual(data)) return;
  const body = data.trimEnd();
  const end = data.slice(data.trimEnd().length);
  const words = tokensOf(data).filter(({ kind }) => kind === "word");
  const keywords = words.filter(({ text }) => material.keywords.includes(text)).slice(0, 3);
  const others = material.keywords
    .filter((word) => /^[\w-]+$/.test(word) && !words.some(({ text }) => text === word))
    .slice(0, 12);
  const separator = [..."\n&;,/ ."].find((each) => body.includes(each)) ?? "\n";
  yield* tryAndMarkFlaws(
    "surroundings changed",
    interleave([
      keywords.length > 0
        ? others.flatMap((word) => [word + separator + data, ...keywords.map((token) => replaced(data, token, word))])
        : [],
      [
        ` ${data}`,
        `${body} ${end}`,
        `${data}k`,
        `k${data}`,
        body + separator + data,
        neutral(body) + separator + data,
        body + separator + neutral(data),
      ],
      fieldsOf(body, separator)
        .slice(0, 6)
        .flatMap((field) => [replaced(data, point(field.from), `k${separator}`), replaced(data, field, "")]),
      WRAPPINGS.slice(0, 3).map(([open, close]) => open + body + close + end),
      [70, 300, 5000].flatMap((size) => [`${" ".repeat(size)}${data}`, `${data}${" ".repeat(size)}k`]),
    ]),
  );
}

/** JavaScript reaches a prototype by two names, which no mutation would turn into each other. */
export function* synonyms({ reproducer: data }: Search): InputGenerator {
  const key = /"__proto__"\s*:\s*(?=\{)/.exec(data);
  const value = key && groupsOf(data).find(({ from }) => from === key.index + key[0].length);
  const nested =
    key && value
      ? [replaced(data, { from: key.index, to: value.to }, `"constructor":{"prototype":${slice(data, value)}}`)]
      : [];
  const paths = [".", "][", "/", '","'].map((step) => data.replaceAll("__proto__", `constructor${step}prototype`));
  yield* tryAndMarkFlaws("another name for it", [
    ...nested,
    ...paths,
    data.replace(/^__proto__/gm, "constructor[prototype]"),
  ]);
}

/** The items that hold a span, smallest first: the insides of brackets, the brackets, lines, and the whole input. */
function itemsAround(data: string, { from, to }: ByteSpan): ByteSpan[] {
  const groups = groupsOf(data).flatMap((group) => [{ from: group.from + 1, to: group.to - 1 }, group]);
  const record = [...groups, ...fieldsOf(data, "\n"), { from: 0, to: data.trimEnd().length }].filter(
    (item) => item.from <= from && to <= item.to,
  );
  return record.sort((a, b) => a.to - a.from - (b.to - b.from)).slice(0, 4);
}

/** Puts a harmless item beside the one with the trigger, with whichever separator the format turns out to take. */
export function* siblings(search: Search): InputGenerator {
  const { reproducer: data, harmlessEdits, finds } = search;
  // Repeating a known input costs nothing, and lets the respelling find the triggers first.
  for (let turns = 0; turns < 15; turns++) yield { data, how: "" };
  const own = harmlessEdits.slice(0, MAX_SPANS).map(({ span, text }) =>
    itemsAround(data, span).map((item) => ({
      item,
      sibling: replaced(slice(data, item), { from: span.from - item.from, to: span.to - item.from }, text),
    })),
  );
  const accepted = finds.filter(({ result }) => result === "accepted").map((find) => find.data);
  const borrowed = groupsOf(data)
    .slice(0, MAX_SPANS)
    .flatMap(({ from, to }) => {
      const insides = accepted.flatMap((other) =>
        groupsOf(other)
          .filter((group) => other[group.from] === data[from] && group.to - group.from > 2)
          .map((group) => other.slice(group.from + 1, group.to - 1)),
      );
      const item = { from: from + 1, to: to - 1 };
      return [...new Set([`${slice(data, item)}k`, ...insides])].slice(0, 3).map((sibling) => ({ item, sibling }));
    });
  for (const { item, sibling } of interleave([interleave(own), borrowed])) {
    const inner = slice(data, item);
    let taken = 0;
    for (const separator of isTextual(data) ? SEPARATORS : [""]) {
      const find: Find = yield {
        data: replaced(data, item, sibling + separator + inner),
        how: "harmless item put first",
      };
      if (find.result !== "flaw") continue;
      find.telling = true;
      yield* tryAndMarkFlaws("harmless item put after", [replaced(data, item, inner + separator + sibling)]);
      if (++taken === 2) break;
    }
  }
}
