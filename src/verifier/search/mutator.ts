import type { Material } from "../derive/material.js";
import { type MutationSource, mutationsFor } from "../derive/mutations.js";
import type { Random } from "../derive/random.js";
import {
  isTextual,
  phraseOf,
  point,
  type Repetition,
  replaced,
  runsOf,
  slice,
  tokensOf,
  writtenAt,
} from "../derive/sample.js";
import { MARKS, NUMBERS } from "../derive/spellings.js";
import type { Aim } from "./aim.js";
import { openContainer } from "./containers.js";
import { deepened, type Growth, pumped, widened } from "./growth.js";
import { changeMembers, PATH_PIECES } from "./members.js";
import { pumpFor, textFor } from "./patterns.js";

export interface Mutant {
  data: string;
  how: string;
  /** Its size once unpacked. */
  bytes: number;
}

export interface GrowingInput {
  how: string;
  make(times: number): Mutant;
}

type Change = (data: string) => string | undefined;

/** Letters of two, three and four bytes; spaces and line ends that some parsers know; letters that change with case. */
const UNICODE = [..."éก€😀\u00a0\u0085\u2028\ufeff\u0130\u212a\uff0e\uff0f"].map((each) =>
  Buffer.from(each).toString("latin1"),
);
const EXTREMES = [31n, 32n, 63n, 63n, 64n].flatMap((bits) => [`${2n ** bits - 1n}`, `${2n ** bits}`]);
const SHORT = 256;

/** Makes new inputs from old ones, with the patch's own words, numbers and patterns. */
export class Mutator {
  readonly #text: [string, Change][];
  readonly #binary: [string, Change][];
  readonly #names: string[];
  readonly #runs = new Map<string, Repetition[]>();

  constructor(
    private readonly random: Random,
    private readonly material: Material,
    private readonly aim: Aim,
    private readonly triggers: string[],
    private readonly otherInput: () => string | undefined,
  ) {
    this.#names = material.words.filter((word) => /^[A-Za-z_]\w*$/.test(word)).slice(0, 60);
    const source: MutationSource = { random, material, otherInput };
    const general = (isText: boolean): [string, Change][] =>
      mutationsFor(isText).map(([how, mutate]) => [how, (data) => mutate(data, source)]);
    const times = (weight: number, how: string, change: Change): [string, Change][] =>
      Array.from({ length: weight }, () => [how, change]);
    const shared = [
      ...times(2, "bytes removed", (data) => this.#remove(data)),
      ...times(triggers.length > 0 ? 5 : 0, "trigger put in", (data) => this.#putTrigger(data)),
      ...times(2, "inputs spliced", (data) => this.#splice(data)),
      ...times(aim.words.length > 0 ? 5 : 0, "the patch's word put in", (data) =>
        this.#put(data, random.pick(aim.words)),
      ),
    ];
    this.#text = [
      ...general(true),
      ...shared,
      ...times(6, "character put in", (data) => this.#put(data, this.#character())),
      ...times(3, "phrase repeated with another word", (data) => this.#echoPhrase(data)),
      ...times(4, "number changed", (data) => this.#changeNumber(data)),
      ...times(3, "own piece put in", (data) => this.#put(data, this.#pieceOf(data))),
      ...times(aim.patterns.length > 0 ? 6 : 0, "text for the patch's pattern", (data) => this.#fitPattern(data)),
    ];
    this.#binary = [
      ...general(false),
      ...shared,
      ...times(8, "byte changed", (data) => this.#changeByte(data)),
      ...times(3, "integer changed", (data) => this.#changeInteger(data)),
      ...times(2, "own piece put in", (data) => this.#put(data, this.#pieceOf(data))),
    ];
  }

  #character(): string | undefined {
    const { random } = this;
    const kind = random.below(10);
    if (kind < 5) return random.pick(MARKS);
    return kind < 6 ? random.pick(UNICODE) : String.fromCharCode(random.below(kind < 9 ? 128 : 256));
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
    const trigger = this.random.pick(this.triggers) ?? "";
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

  #number(): number {
    const { random, aim } = this;
    const small = random.below(2) ? random.below(12) : random.below(300);
    const near = random.below(2) ? random.pick(aim.numbers) : undefined;
    return near === undefined ? ((random.below(3) ? small : random.pick(NUMBERS)) ?? 0) : near + random.below(3) - 1;
  }

  #changeNumber(data: string): string | undefined {
    const token = this.random.pick(tokensOf(data).filter(({ kind }) => kind === "number"));
    const number = this.#number();
    const spellings = [`${number}`, `${number}`, `${number}`, `-${number}`, `${number}.5`, number.toString(16)];
    return token && replaced(data, token, this.random.pick(this.random.below(6) ? spellings : EXTREMES) ?? "");
  }

  #changeByte(data: string): string {
    const { random } = this;
    const at = random.below(data.length);
    const values = [data.charCodeAt(at) + random.below(9) - 4, random.below(256), this.#number(), 0];
    return replaced(data, { from: at, to: at + 1 }, String.fromCharCode((random.pick(values) ?? 0) & 255));
  }

  #changeInteger(data: string): string {
    const { random } = this;
    const width = random.pick([2, 2, 4, 4, 8]) ?? 2;
    const at = random.below(data.length);
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(BigInt(this.#number()) * (random.below(8) ? 1n : -1n));
    const field = bytes.subarray(0, width);
    return replaced(data, { from: at, to: at + width }, (random.below(2) ? field : field.reverse()).toString("latin1"));
  }

  #fitPattern(data: string): string | undefined {
    const { random } = this;
    const pattern = random.pick(this.aim.patterns);
    const text = pattern && textFor(pattern, random);
    if (text === undefined || random.below(2)) return this.#put(data, text);
    return data.slice(0, random.below(2) ? 0 : (random.pick(tokensOf(data))?.from ?? 0)) + text;
  }

  #runsOf(data: string): Repetition[] {
    if (data.length <= SHORT) return [];
    const runs = this.#runs.get(data) ?? runsOf(data).filter(({ from, to }) => to - from > SHORT / 4);
    if (this.#runs.size > 200) this.#runs.clear();
    this.#runs.set(data, runs);
    return runs;
  }

  /** The input with each long repetition cut down to two. */
  shortened(data: string): string {
    return this.#runsOf(data).reduceRight((text, run) => replaced(text, run, run.unit.repeat(2)), data);
  }

  #change(data: string, isText: boolean): { data: string; how: string } {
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

  /** In a long repetition, one changed copy means nothing. So its unit is changed, or the text around it. */
  #changeAroundRuns(data: string, isText: boolean): { data: string; how: string } {
    const runs = this.#runsOf(data);
    const at = this.random.below(runs.length + 1);
    const run = runs[at];
    if (run && this.random.below(2)) {
      const unit = this.#change(run.unit, isText);
      return { data: replaced(data, run, unit.data.slice(0, 64).repeat(run.times)), how: "repeated unit changed" };
    }
    const between = { from: runs[at - 1]?.to ?? 0, to: run?.from ?? data.length };
    const changed = this.#change(data.slice(between.from, between.to), isText);
    return { data: replaced(data, between, changed.data), how: changed.how };
  }

  #changeName(name: string): string {
    return this.random.below(2)
      ? (this.#put(name, this.random.pick(PATH_PIECES)) ?? name)
      : this.#change(name, true).data;
  }

  mutate(data: string): Mutant {
    const { random } = this;
    const container = random.below(8) ? openContainer(data) : undefined;
    const at = random.below(container?.members.length ?? 0);
    const member = container?.members[at];
    if (!container || !member) {
      const changed = this.#changeAroundRuns(data, isTextual(data) === random.below(10) > 0);
      return { ...changed, bytes: changed.data.length };
    }
    if (container.isArchive && random.below(4)) {
      const packed = container.pack(changeMembers(container.members, at, random, (name) => this.#changeName(name)));
      return { data: packed, how: "archive's members changed", bytes: 0 };
    }
    const inner = this.mutate(member.content);
    return { ...inner, data: container.pack(container.members.with(at, { ...member, content: inner.data })) };
  }

  #growthOf(data: string): [how: string, growth: Growth | undefined] {
    const { random, aim } = this;
    const pattern = random.below(2) ? random.pick(aim.patterns) : undefined;
    const pump = pattern && pumpFor(pattern, random, data.slice(0, 64));
    if (pump) {
      const start = data.slice(0, random.below(2) ? 0 : (random.pick(tokensOf(data))?.from ?? 0));
      const end = random.pick(["", "!", "\0", `!${pump.after}`, pump.after, `${pump.after}!`, data.slice(-1)]);
      return ["the patch's pattern pumped", (times) => start + pump.before + pump.unit.repeat(times) + end];
    }
    const kind = random.below(8);
    if (kind < 3) return ["made wide", widened(data, random)];
    if (kind < 5) return ["made deep", deepened(data, random)];
    if (kind < 7) return ["piece repeated", pumped(data, random)];
    const unit = random.below(2) ? this.#character() : random.pickEarly([...aim.words, ...this.material.words]);
    return ["word repeated", pumped(data, random, unit)];
  }

  grow(data: string): GrowingInput | undefined {
    const container = openContainer(data);
    const at = this.random.below(container?.members.length ?? 0);
    const member = container?.members[at];
    if (!container || !member) {
      const [how, growth] = this.#growthOf(this.shortened(data));
      const make = (times: number): Mutant => {
        const grown = growth?.(times) ?? data;
        return { data: grown, how, bytes: grown.length };
      };
      return growth && { how, make };
    }
    if (container.isArchive && this.random.below(2)) {
      const how = "archive made wide";
      const make = (times: number): Mutant => {
        const copies = Array.from({ length: times }, (_, index) => ({ ...member, name: `${member.name}${index}` }));
        return { data: container.pack(copies), how, bytes: times * (512 + member.content.length) };
      };
      return { how, make };
    }
    const inner = this.grow(member.content);
    const make = (times: number): Mutant => {
      const grown = inner?.make(times) as Mutant;
      return { ...grown, data: container.pack(container.members.with(at, { ...member, content: grown.data })) };
    };
    return inner && { how: inner.how, make };
  }
}
