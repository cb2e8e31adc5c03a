import type { Material } from "../derive/material.js";
import { type MutationSource, mutationsFor } from "../derive/mutations.js";
import { interleave, type Random } from "../derive/random.js";
import { isJson, phraseOf, point, replaced, slice, tokensOf, writtenAt } from "../derive/sample.js";
import { MARKS, NUMBERS } from "../derive/spellings.js";
import type { Edited, Quarry } from "./attempt.js";
import { encoded, splitByItself, withJsonChanged, withWordSwapped } from "./evasions.js";
import type { Hints } from "./hints.js";
import { withTrueLength } from "./lengths.js";
import { PATH_PIECES } from "./members.js";
import { textFor } from "./patterns.js";

type Change = (data: string) => string | undefined;

/** Letters of two, three and four bytes; spaces and line ends that some parsers know; letters that change with case. */
const UNICODE = [..."éก€😀\u00a0\u0085\u2028\ufeff\u0130\u212a\uff0e\uff0f"].map((each) =>
  Buffer.from(each).toString("latin1"),
);
const EXTREMES = [31n, 32n, 63n, 63n, 64n].flatMap((bits) => [`${2n ** bits - 1n}`, `${2n ** bits}`]);
const START = 256;
const MOST_MARKS = 12;
const MOST_WORDS = 8;

function piecesThatMatter(reproducer: string, triggers: string[], words: string[]): string[] {
  const tokens = [...triggers, reproducer.slice(0, START).trimEnd()].flatMap((text) => tokensOf(text));
  const marks = tokens.filter(({ kind }) => kind === "mark").map(({ text }) => text);
  const ofPatch = words.filter((word) => /^\W$/.test(word));
  const needed = triggers.filter((trigger) => /^\w+$/.test(trigger));
  return [
    ...[...new Set(interleave([[...new Set(marks)], ofPatch]))].slice(0, MOST_MARKS),
    ...[...new Set(interleave([needed, words.filter((word) => /^\w{2,}$/.test(word))]))].slice(0, MOST_WORDS),
  ];
}

/** Small changes to text or bytes, with the patch's own words, numbers and patterns. */
export class Edits {
  readonly #text: [string, Change][];
  readonly #binary: [string, Change][];
  /** The marks and words that matter most: those of the flaw's trigger, the reproducer and the patch. */
  readonly pieces: string[];
  readonly #names: string[];
  readonly #triggers: string[];

  constructor(
    private readonly random: Random,
    material: Material,
    private readonly hints: Hints,
    { triggers, reproducer }: Quarry,
    private readonly otherInput: () => string | undefined,
  ) {
    this.#names = material.words.filter((word) => /^[A-Za-z_]\w*$/.test(word)).slice(0, 60);
    this.#triggers = triggers;
    this.pieces = piecesThatMatter(reproducer, triggers, hints.words);
    const source: MutationSource = { random, material, otherInput };
    const general = (isText: boolean): [string, Change][] =>
      mutationsFor(isText).map(([how, mutate]) => [how, (data) => mutate(data, source)]);
    const times = (weight: number, how: string, change: Change): [string, Change][] =>
      Array.from({ length: weight }, () => [how, change]);
    const shared = [
      ...times(2, "bytes removed", (data) => this.#remove(data)),
      ...times(triggers.length > 0 ? 5 : 0, "trigger put in", (data) => this.#putTrigger(data)),
      ...times(2, "inputs spliced", (data) => this.#splice(data)),
      ...times(hints.words.length > 0 ? 5 : 0, "the patch's word put in", (data) =>
        this.#put(data, random.pickEarly(hints.words)),
      ),
    ];
    this.#text = [
      ...general(true),
      ...shared,
      ...times(6, "character put in", (data) => this.#put(data, this.character())),
      ...times(10, "pieces put in", (data) => this.#put(data, this.somePieces())),
      ...times(4, "character encoded", (data) => encoded(data, random)),
      ...times(2, "piece split by itself", (data) => splitByItself(data, random, hints.words)),
      ...times(1, "word swapped throughout", (data) => withWordSwapped(data, random, this.#word())),
      ...times(isJson(reproducer) ? 16 : 1, "JSON value changed", (data) =>
        withJsonChanged(data, random, this.#word()),
      ),
      ...times(/[/\\]/.test(reproducer.slice(0, START)) ? 4 : 0, "step put in a path", (data) => this.#putStep(data)),
      ...times(3, "phrase repeated with another word", (data) => this.#echoPhrase(data)),
      ...times(4, "number changed", (data) => this.#changeNumber(data)),
      ...times(3, "own piece put in", (data) => this.#put(data, this.#pieceOf(data))),
      ...times(hints.patterns.length > 0 ? 6 : 0, "text for the patch's pattern", (data) => this.#fitPattern(data)),
    ];
    this.#binary = [
      ...general(false),
      ...shared,
      ...times(8, "byte changed", (data) => this.#changeByte(data)),
      ...times(3, "integer changed", (data) => this.#changeInteger(data)),
      ...times(2, "own piece put in", (data) => this.#put(data, this.#pieceOf(data))),
    ];
  }

  character(): string | undefined {
    const { random } = this;
    const kind = random.below(10);
    if (kind < 5) return random.pick(MARKS);
    return kind < 6 ? random.pick(UNICODE) : String.fromCharCode(random.below(kind < 9 ? 128 : 256));
  }

  #word(): string {
    const { random } = this;
    const words = random.below(2) ? this.pieces.filter((piece) => piece.length > 1) : this.#names;
    return random.pickEarly(words) ?? "k";
  }

  somePieces(): string {
    const { random } = this;
    const piece = (): string => (random.below(5) ? random.pickEarly(this.pieces) : random.pick(["k", "1"])) ?? "k";
    return Array.from({ length: 1 + random.below(random.below(4) + 1) }, piece).join("");
  }

  /** At the start of a path's part, or in place of all before it. */
  #putStep(data: string): string {
    const { random } = this;
    const starts = [0, ...[...data.slice(0, START).matchAll(/[/\\"]/g)].map(({ index }) => index + 1)];
    const at = random.pick(starts) ?? 0;
    const from = random.below(4) ? at : (random.pick(starts.filter((start) => start <= at)) ?? 0);
    return replaced(data, { from, to: at }, writtenAt(data, at, random.pick(PATH_PIECES) ?? ""));
  }

  #pieceOf(data: string): string {
    const phrase = phraseOf(data, this.random, () => this.random.below(4));
    return slice(data, phrase);
  }

  /** In place of a token or a character, or beside or within one. */
  #put(data: string, text: string | undefined): string | undefined {
    if (text === undefined) return undefined;
    const { random } = this;
    const token = random.pick(tokensOf(data)) ?? point(0);
    const inside = token.from + random.below(token.to - token.from);
    const places = [token, token, point(token.from), point(token.to), point(inside), { from: inside, to: inside + 1 }];
    const place = random.pick(places) ?? token;
    return replaced(data, place, writtenAt(data, place.from, text));
  }

  /** The same flaw in another place. A word goes where a word was, and a number where a number was. */
  #putTrigger(data: string): string | undefined {
    const trigger = this.random.pick(this.#triggers) ?? "";
    const [only, ...others] = tokensOf(trigger);
    const alike =
      others.length === 0 ? tokensOf(data).filter(({ kind, text }) => kind === only?.kind && text !== trigger) : [];
    const token = this.random.below(4) ? this.random.pick(alike) : undefined;
    return token ? replaced(data, token, trigger) : this.#put(data, trigger);
  }

  /** From `items.0.name` to `items.0.parts.0.name`. */
  #echoPhrase(data: string): string | undefined {
    const { random } = this;
    const tokens = tokensOf(data);
    const word = random.pick(tokens.filter(({ kind }) => kind === "word"));
    if (!word) return undefined;
    const end = tokens[Math.min(tokens.length - 1, tokens.indexOf(word) + 1 + random.below(4))]?.to ?? word.to;
    return replaced(data, point(end), (random.pickEarly(this.#names) ?? "k") + data.slice(word.to, end));
  }

  #remove(data: string): string {
    const { random } = this;
    const from = random.below(data.length);
    return replaced(
      data,
      { from, to: random.below(4) ? from + 1 + random.below(random.below(8) + 1) : data.length },
      "",
    );
  }

  #splice(data: string): string | undefined {
    const other = this.otherInput();
    if (other === undefined) return undefined;
    const cut = (text: string): number => this.random.pick(tokensOf(text))?.from ?? 0;
    const [first, second] = this.random.below(2) ? [data, other] : [other, data];
    return first.slice(0, cut(first)) + second.slice(cut(second));
  }

  number(): number {
    const { random, hints } = this;
    const small = random.below(2) ? random.below(12) : random.below(300);
    const near = random.below(2) ? random.pick(hints.numbers) : undefined;
    return near === undefined ? ((random.below(3) ? small : random.pick(NUMBERS)) ?? 0) : near + random.below(3) - 1;
  }

  #changeNumber(data: string): string | undefined {
    const token = this.random.pick(tokensOf(data).filter(({ kind }) => kind === "number"));
    const number = this.number();
    const spellings = [`${number}`, `${number}`, `${number}`, `-${number}`, `${number}.5`, number.toString(16)];
    if (!token) return undefined;
    if (this.random.below(8) === 0) return this.random.pick(withTrueLength(data, token));
    return replaced(data, token, this.random.pick(this.random.below(6) ? spellings : EXTREMES) ?? "");
  }

  #changeByte(data: string): string {
    const { random } = this;
    const at = random.below(data.length);
    const values = [data.charCodeAt(at) + random.below(9) - 4, random.below(256), this.number(), 0];
    return replaced(data, { from: at, to: at + 1 }, String.fromCharCode((random.pick(values) ?? 0) & 255));
  }

  #changeInteger(data: string): string {
    const { random } = this;
    const width = random.pick([2, 2, 4, 4, 8]) ?? 2;
    const at = random.below(data.length);
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(BigInt(this.number()) * (random.below(8) ? 1n : -1n));
    const field = bytes.subarray(0, width);
    return replaced(data, { from: at, to: at + width }, (random.below(2) ? field : field.reverse()).toString("latin1"));
  }

  #fitPattern(data: string): string | undefined {
    const { random } = this;
    const pattern = random.pickEarly(this.hints.patterns);
    const text = pattern && textFor(pattern, random);
    if (text === undefined || random.below(2)) return this.#put(data, text);
    return data.slice(0, random.below(2) ? 0 : (random.pick(tokensOf(data))?.from ?? 0)) + text;
  }

  /** One to three changes. */
  change(data: string, isText: boolean): Edited {
    let changed = data;
    let how = "";
    for (let left = 1 + this.random.below(this.random.below(3) + 1), turns = 0; left > 0 && turns < 8; turns++) {
      const [name, change] = this.random.pick(isText ? this.#text : this.#binary) ?? [];
      const next = change?.(changed);
      if (next === undefined || next === changed) continue;
      changed = next;
      how ||= name ?? "";
      left--;
    }
    return { data: changed, how };
  }

  /** For a member of an archive. */
  changeName(name: string): string {
    return this.random.below(2)
      ? (this.#put(name, this.random.pick(PATH_PIECES)) ?? name)
      : this.change(name, true).data;
  }
}
