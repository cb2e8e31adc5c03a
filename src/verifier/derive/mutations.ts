import {
  allReplaced,
  type ByteSpan,
  fieldsOf,
  groupsOf,
  isTextual,
  neutral,
  phraseOf,
  point,
  replaced,
  runsOf,
  slice,
  tokensOf,
  writtenAt,
} from "./sample.js";
import { coreOf, type Find, type InputGenerator, type Search, type Validity } from "./search.js";
import { MARKS, NUMBERS, spellingsOf, WRAPPINGS } from "./spellings.js";

/** What mutations draw on. */
export interface MutationSource extends Pick<Search, "random" | "material"> {
  /** Another input to borrow from. */
  otherInput(): string | undefined;
}

/** Undefined when the input has nothing for it to work on. */
type Mutation = (data: string, source: MutationSource) => string | undefined;

/** A few tokens in a row. */
function phraseIn(data: string, { random }: MutationSource): ByteSpan {
  return phraseOf(data, random, () => random.below(5));
}

/** A bracketed group, or a line or other field. */
function partIn(data: string, { random }: MutationSource): ByteSpan | undefined {
  const separator = random.pick([..."\n&,;/. "].filter((each) => data.includes(each))) ?? "\n";
  const groups = groupsOf(data);
  return random.pick(groups.length > 0 && random.below(2) ? groups : fieldsOf(data, separator));
}

/** An input that the build accepts, or a string of the project's tests. */
function inputToBorrow({ random, finds, material }: Search): string | undefined {
  const accepted = finds.filter(({ result, origin }) => result === "accepted" && origin !== undefined);
  return random.below(3) && accepted.length > 0
    ? random.pick(accepted)?.data
    : random.pickEarly(material.literals.slice(0, 300));
}

function inserted(data: string, source: MutationSource, text: string | undefined): string | undefined {
  const { from, to } = phraseIn(data, source);
  const at = source.random.pick([from, from, to, to, 0, data.trimEnd().length]) ?? 0;
  return text === undefined ? undefined : replaced(data, point(at), writtenAt(data, at, text));
}

const BYTE_LEVEL: Record<string, Mutation> = {
  "bit flipped": (data, { random }) => {
    const at = random.below(data.length);
    return replaced(data, { from: at, to: at + 1 }, String.fromCharCode(data.charCodeAt(at) ^ (1 << random.below(8))));
  },
  "integer overwritten": (data, { random }) => {
    const width = random.pick([1, 2, 4]) ?? 1;
    const at = random.below(data.length);
    const bytes = Buffer.alloc(6);
    bytes.writeUIntLE(random.pick(NUMBERS) ?? 0, 0, 6);
    const field = bytes.subarray(0, width);
    return replaced(data, { from: at, to: at + width }, (random.below(2) ? field : field.reverse()).toString("latin1"));
  },
  "bytes added": (data, { random }) => {
    const filling = String.fromCharCode(random.pick([0, 65, 255, random.below(256)]) ?? 0).repeat(1 << random.below(9));
    return replaced(data, point(random.below(2) ? data.length : random.below(data.length)), filling);
  },
};

const TOKEN_LEVEL: Record<string, Mutation> = {
  "token respelt": (data, { random, material }) => {
    const token = random.pick(tokensOf(data));
    return token && replaced(data, token, writtenAt(data, token.from, random.pick(spellingsOf(token, material)) ?? ""));
  },
  "word swapped": (data, { random, material }) => {
    const token = random.pick(tokensOf(data).filter(({ kind }) => kind === "word"));
    const word = random.pickEarly(material.words);
    return token && word && replaced(data, token, writtenAt(data, token.from, word));
  },
  "phrase removed": (data, source) => replaced(data, phraseIn(data, source), ""),
  "phrase doubled": (data, source) => {
    const phrase = phraseIn(data, source);
    return replaced(
      data,
      point(phrase.from),
      source.random.below(2) ? slice(data, phrase) : neutral(slice(data, phrase)),
    );
  },
  "word added": (data, source) => inserted(data, source, source.random.pickEarly(source.material.words)),
  "phrase borrowed": (data, source) => {
    const other = source.otherInput();
    return other && inserted(data, source, slice(other, phraseIn(other, source)));
  },
};

const TEXT_LEVEL: Record<string, Mutation> = {
  "mark added": (data, source) => inserted(data, source, source.random.pickEarly(MARKS)),
  "character replaced": (data, { random }) => {
    const at = random.below(data.length);
    return replaced(
      data,
      { from: at, to: at + 1 },
      writtenAt(data, at, random.pickEarly(["k", ...data.replace(/\w/g, "").slice(0, 4), ...MARKS]) ?? ""),
    );
  },
  "space added": (data, source) => inserted(data, source, source.random.pick([" ", " ", "\t", "\n", "\r\n"])),
  "letters added": (data, source) => inserted(data, source, "k".repeat(source.random.pick([1, 1, 3, 40, 300]) ?? 1)),
  "value quoted": (data, { random }) => {
    const value = random.pick([...data.slice(0, 4096).matchAll(/-?[\w.]+/g)]);
    const mark = random.pickEarly(['"', "'"]);
    return value && replaced(data, { from: value.index, to: value.index + value[0].length }, mark + value[0] + mark);
  },
  "word resized": (data, { random }) => {
    const token = random.pick(tokensOf(data).filter(({ kind }) => kind === "word"));
    return token && replaced(data, token, "".padEnd(random.pick([0, 1, 70, 300, 5000]) ?? 0, token.text));
  },
  "part put first": (data, source) => {
    const part = partIn(data, source);
    return (
      part && replaced(data, point(part.from), neutral(slice(data, part)).repeat(source.random.pick([1, 1, 2, 9]) ?? 1))
    );
  },
  "part put after": (data, source) => {
    const part = partIn(data, source);
    return (
      part && replaced(data, point(part.to), source.random.below(2) ? slice(data, part) : neutral(slice(data, part)))
    );
  },
  "part removed": (data, source) => {
    const part = partIn(data, source);
    return part && replaced(data, part, "");
  },
  "part moved": (data, source) => {
    const part = partIn(data, source);
    const rest = part && replaced(data, part, "");
    return part && rest && replaced(rest, point(partIn(rest, source)?.from ?? 0), slice(data, part));
  },
  "part borrowed": (data, source) => {
    const other = source.otherInput();
    const own = partIn(data, source);
    const part = other && partIn(other, source);
    return part && own && replaced(data, source.random.below(2) ? own : point(own.from), slice(other, part));
  },
  nested: (data, source) => {
    const part = (source.random.below(2) && source.random.pick(groupsOf(data))) || {
      from: 0,
      to: data.trimEnd().length,
    };
    const [open, close] = source.random.pickEarly(WRAPPINGS) ?? WRAPPINGS[0];
    return replaced(data, part, open + slice(data, part) + close);
  },
  "put in another input": (data, source) => {
    const other = source.otherInput();
    if (!other) return undefined;
    const own = (source.random.below(2) && partIn(data, source)) || { from: 0, to: data.trimEnd().length };
    const place = source.random.pick([partIn(other, source), phraseIn(other, source), point(other.length)]);
    return place && replaced(other, place, slice(data, own));
  },
  "repeated unit changed": (data, source) => {
    const runs = runsOf(data);
    const other = source.otherInput() ?? data;
    const pair = source.random.below(3) ? source.random.pick(WRAPPINGS) : [slice(other, phraseIn(other, source))];
    const mixed = source.random.below(2);
    const unitAt = (unit: string, at: number): string => {
      const kept = mixed ? unit : "";
      return at === 0 ? kept + pair?.[0] : (pair?.[1] ?? "") + kept;
    };
    return runs.length > 0
      ? allReplaced(data, runs, ({ unit, times }, at) => unitAt(unit, at).repeat(times))
      : undefined;
  },
};

const GENTLE: Record<string, Mutation> = {
  "word renamed": (data, { random }) => {
    const tokens = tokensOf(data).filter(({ kind }) => kind === "word" || kind === "number");
    const word = random.pick(tokens)?.text;
    return (
      word &&
      allReplaced(
        data,
        tokens.filter(({ text }) => text === word),
        () => neutral(word),
      )
    );
  },
};

const MUTATIONS = { ...BYTE_LEVEL, ...TOKEN_LEVEL, ...TEXT_LEVEL, ...GENTLE };

/** By name, those that suit text or those that suit binary data. */
export function mutationsFor(isText: boolean): [how: string, mutate: Mutation][] {
  const forText = (how: string): boolean => !(how in BYTE_LEVEL) || how === "bit flipped";
  return Object.entries(MUTATIONS).filter(([how]) => (isText ? forText(how) : how in BYTE_LEVEL || how in TOKEN_LEVEL));
}

/** Mutates variants at random, and now and then an accepted input. Mutations that have given variants are drawn more. */
export function* havoc(search: Search): InputGenerator {
  const { random, finds, reproducer } = search;
  const source = { random, material: search.material, otherInput: () => inputToBorrow(search) };
  const names = mutationsFor(isTextual(reproducer)).map(([how]) => how);
  const weightedNames = [...names, ...names];
  for (;;) {
    const wanted = random.below(4) ? "flaw" : "accepted";
    const pool = finds.filter(
      ({ result, telling, data }) =>
        result === wanted && data.length < 2 * reproducer.length + 2048 && (telling || random.below(4) === 0),
    );
    const parent = random.below(3) ? random.pick(pool) : undefined;
    const how = random.pick(weightedNames) ?? "";
    const whole = parent?.data ?? reproducer;
    const core = coreOf(search);
    // Half of the mutations go to the trigger alone.
    const at = core && random.below(2) ? whole.indexOf(core) : -1;
    const part = at < 0 ? { from: 0, to: whole.length } : { from: at, to: at + core.length };
    const data = replaced(whole, part, MUTATIONS[how]?.(slice(whole, part), source) ?? slice(whole, part));
    const standing: Validity = how in GENTLE && parent?.standing !== "rough" ? "gentle" : "rough";
    const before = finds.length;
    const find: Find = yield { data, how, standing };
    // A variant one mutation away from a harmless input is likely to expose a wrong bound.
    if (find.result === "flaw" && parent?.result === "accepted") find.telling = true;
    if (find.result === "flaw" && finds.length > before && weightedNames.filter((name) => name === how).length < 4)
      weightedNames.push(how);
  }
}
