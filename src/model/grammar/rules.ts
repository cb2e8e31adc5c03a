import { Fault } from "../../base/errors.js";

/** llama.cpp refuses, or ignores, a count of repetitions above 2,000. */
const BLOCK = 1000;
const MAX_RULES = 20_000;
/** llama.cpp writes a counted repetition out in full. */
const MAX_REPETITIONS = 200_000;

export function grammarLiteral(text: string): string {
  return JSON.stringify(text).replace(
    /\\(.)/g,
    (whole, letter) => ({ b: "\\x08", f: "\\x0c" })[letter as string] ?? whole,
  );
}

/** A character as it is written inside square brackets. */
export const classMember = (code: number): string => `\\U${code.toString(16).padStart(8, "0")}`;

/** Builds a GBNF grammar. Rules with the same body are one rule. */
export class GrammarRules {
  readonly #bodies: string[] = [];
  readonly #names = new Map<string, string>();
  #repetitions = 0;

  /** Names a rule before its body is known, so that it can refer to itself. */
  reserve(): { name: string; define(body: string): void } {
    const at = this.#bodies.push("") - 1;
    if (at >= MAX_RULES || this.#repetitions > MAX_REPETITIONS)
      throw new Fault("request_invalid", "The schema is too large to turn into a grammar.");
    return { name: `r${at}`, define: (body) => void this.#bodies.splice(at, 1, body) };
  }

  /** A rule that matches any one of the alternatives. */
  add(...alternatives: string[]): string {
    const body = alternatives.map((each) => each || '""').join(" | ");
    const known = /^r\d+$/.test(body) ? body : this.#names.get(body);
    if (known) return known;
    const { name, define } = this.reserve();
    define(body);
    this.#names.set(body, name);
    return name;
  }

  repeat(item: string, min: number, max = Number.POSITIVE_INFINITY): string {
    if (max === 0) return this.add("");
    const one = this.add(item);
    if (min > BLOCK * BLOCK) throw new Fault("request_invalid", `The schema asks for at least ${min} repetitions.`);
    const open = max > BLOCK * BLOCK;
    if (min <= BLOCK && (open || max <= BLOCK)) {
      const body = `${one}{${min},${open ? "" : max}}`;
      if (!this.#names.has(body)) this.#repetitions += open ? min : max;
      return this.add(body);
    }
    const block = this.repeat(one, BLOCK, BLOCK);
    const blocks = Math.floor((min || max) / BLOCK);
    const rest = (min || max) % BLOCK;
    const whole = this.repeat(block, blocks, blocks);
    if (min > 0) return this.add(`${whole} ${this.repeat(one, rest, rest)} ${this.repeat(one, 0, max - min)}`);
    return this.add(
      `${this.repeat(block, 0, blocks - 1)} ${this.repeat(one, 0, BLOCK - 1)}`,
      `${whole} ${this.repeat(one, 0, rest)}`,
    );
  }

  /** The items in order, with a separator between them. Those not required may be left out. */
  series(items: { rule: string; required: boolean }[], separator: string): string {
    let opening = "";
    let following = "";
    for (const { rule, required } of items.toReversed()) {
      const onwards = `${rule} ${following}`;
      opening = required ? this.add(onwards) : this.add(onwards, opening);
      following = required ? this.add(`${separator} ${onwards}`) : this.add(`${separator} ${onwards}`, following);
    }
    return opening;
  }

  /**
   * Any text up to the first `marker`, and then `after`. With no `after`, the marker may not appear; with `mayEnd`,
   * it need not. The marker's first character must not occur in it again.
   */
  textUntil(marker: string, { after, mayEnd }: { after?: string; mayEnd: boolean }): string {
    const states = Array.from(marker, () => this.reserve());
    const [start, second] = states.map(({ name }) => name);
    for (const [at, state] of states.entries()) {
      const next = states[at + 1]?.name ?? after;
      const first = classMember(marker.charCodeAt(0));
      const expected = classMember(marker.charCodeAt(at));
      const alternatives = [
        `[^${first}${expected}] ${start}`,
        next === undefined ? "" : `[${expected}] ${next}`,
        at > 0 ? `[${first}] ${second}` : "",
        mayEnd ? '""' : "",
      ];
      state.define(alternatives.filter(Boolean).join(" | "));
    }
    return start as string;
  }

  text(root: string): string {
    return [`root ::= ${root}`, ...this.#bodies.map((body, at) => `r${at} ::= ${body}`)].join("\n");
  }
}
