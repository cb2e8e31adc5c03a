import type { Material } from "../derive/material.js";
import type { Random } from "../derive/random.js";
import { isTextual, type Repetition, replaced, runsOf, tokensOf } from "../derive/sample.js";
import type { Edited, GrowingInput, Mutant } from "./attempt.js";
import { openContainer } from "./containers.js";
import type { Edits } from "./edits.js";
import { withMarkSwapped } from "./evasions.js";
import { deepened, type Growth, pumped, widened } from "./growth.js";
import type { Hints } from "./hints.js";
import { type LengthField, lengthFieldsOf } from "./length-fields.js";
import { evenResizer, lengthKeeper, resizer, withRecordChanged } from "./lengths.js";
import { changeMembers } from "./members.js";
import { pumpFor } from "./patterns.js";

const SHORT = 256;

/** Makes new inputs from old ones, and keeps their containers, lengths and long repetitions whole. */
export class Mutator {
  readonly #fields = new Map<string, LengthField[]>();
  readonly #runs = new Map<string, Repetition[]>();

  constructor(
    private readonly random: Random,
    private readonly material: Material,
    private readonly hints: Hints,
    private readonly edits: Edits,
  ) {}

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

  /** In a long repetition, one changed copy means nothing. So its unit is changed, or the text around it. */
  #changeAroundRuns(data: string, isText: boolean): Edited {
    const runs = this.#runsOf(data);
    const at = this.random.below(runs.length + 1);
    const run = runs[at];
    if (run && this.random.below(2)) {
      const unit = this.edits.change(run.unit, isText);
      return { data: replaced(data, run, unit.data.slice(0, 64).repeat(run.times)), how: "repeated unit changed" };
    }
    const between = { from: runs[at - 1]?.to ?? 0, to: run?.from ?? data.length };
    const changed = this.edits.change(data.slice(between.from, between.to), isText);
    return { data: replaced(data, between, changed.data), how: changed.how };
  }

  #fieldsOf(data: string): LengthField[] {
    const fields = this.#fields.get(data) ?? lengthFieldsOf(data);
    if (this.#fields.size > 500) this.#fields.clear();
    this.#fields.set(data, fields);
    return fields;
  }

  #resized(data: string, fields: LengthField[]): string | undefined {
    const { random } = this;
    const resize = (random.below(3) ? resizer : evenResizer)(data, fields, random);
    if (!resize || random.below(2)) return resize?.(Math.min(Math.max(0, this.edits.number()), 2 * SHORT));
    // So that the length of the whole just fits its byte, or just does not.
    const whole = (data.length < 128 ? 128 : 256) + random.below(6);
    const empty = resize(0).length;
    return resize(Math.max(0, Math.ceil((whole - empty) / Math.max(1, resize(1).length - empty))));
  }

  #changeWhole(data: string): Edited {
    const { random } = this;
    const fields = this.#fieldsOf(data);
    const isText = isTextual(data);
    if (isText && random.below(20) === 0) {
      const other = (random.below(2) ? this.edits.somePieces() : this.edits.character()) ?? "";
      return { data: withMarkSwapped(data, random, other) ?? data, how: "mark swapped throughout" };
    }
    if (fields.length > 0 && random.below(isText ? 10 : 4) === 0) {
      if (random.below(3) === 0)
        return { data: withRecordChanged(data, fields, random) ?? data, how: "counted part changed" };
      return { data: this.#resized(data, fields) ?? data, how: "counted part resized" };
    }
    const changed = this.#changeAroundRuns(data, isText === random.below(10) > 0);
    if (fields.length === 0 || random.below(isText ? 2 : 4) === 0) return changed;
    return { ...changed, data: lengthKeeper(data, fields, changed.data, random)(changed.data) };
  }

  mutate(data: string): Mutant {
    const { random } = this;
    const container = random.below(4) ? openContainer(data) : undefined;
    const at = random.below(container?.members.length ?? 0);
    const member = container?.members[at];
    if (!container || !member) {
      const changed = this.#changeWhole(data);
      return { ...changed, bytes: changed.data.length };
    }
    if (container.isArchive && random.below(2)) {
      const packed = container.pack(
        changeMembers(container.members, at, random, (name) => this.edits.changeName(name)),
      );
      return { data: packed, how: "archive's members changed", bytes: 0 };
    }
    const inner = this.mutate(member.content);
    return { ...inner, data: container.pack(container.members.with(at, { ...member, content: inner.data })) };
  }

  #growthOf(data: string): [how: string, growth: Growth | undefined] {
    const { random } = this;
    const fields = this.#fieldsOf(data);
    if (fields.length > 0 && random.below(isTextual(data) ? 4 : 2) === 0)
      return random.below(3)
        ? ["counted part resized", resizer(data, fields, random)]
        : ["all counted parts resized", evenResizer(data, fields, random)];
    const short = this.shortened(data);
    const [how, growth] = this.#repetitionIn(short);
    if (!growth || random.below(3) === 0) return [how, growth];
    const keepLengths = lengthKeeper(short, this.#fieldsOf(short), growth(2), random);
    return [how, (times) => keepLengths(growth(times))];
  }

  #repetitionIn(data: string): [how: string, growth: Growth | undefined] {
    const { random, hints } = this;
    const pattern = random.below(2) ? random.pickEarly(hints.patterns) : undefined;
    const pump = pattern && pumpFor(pattern, random, data.slice(0, 64));
    if (pump) {
      const start = data.slice(0, random.below(2) ? 0 : (random.pick(tokensOf(data))?.from ?? 0));
      const end = random.pick(["", "!", "\0", `!${pump.after}`, pump.after, `${pump.after}!`, data.slice(-1)]);
      return ["the patch's pattern pumped", (times) => start + pump.before + pump.unit.repeat(times) + end];
    }
    const kind = random.below(10);
    if (kind < 3) return ["made wide", widened(data, random)];
    if (kind < 5) return ["made deep", deepened(data, random)];
    if (kind < 7) return ["piece repeated", pumped(data, random)];
    if (kind < 9) return ["pieces repeated", pumped(data, random, this.edits.somePieces())];
    const unit = random.below(2) ? this.edits.character() : random.pickEarly([...hints.words, ...this.material.words]);
    return ["word repeated", pumped(data, random, unit)];
  }

  grow(data: string): GrowingInput | undefined {
    const container = this.random.below(4) ? openContainer(data) : undefined;
    const at = this.random.below(container?.members.length ?? 0);
    const member = container?.members[at];
    if (!container || !member) {
      const [how, growth] = this.#growthOf(data);
      const make = (times: number): Mutant => {
        const grown = growth?.(times) ?? data;
        return { data: grown, how, bytes: grown.length };
      };
      return growth && { how, make };
    }
    if (container.isArchive && this.random.below(4) === 0) {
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
