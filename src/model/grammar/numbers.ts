import type { GrammarRules } from "./rules.js";

export interface Bounds {
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
}

const LIMIT = Number.MAX_SAFE_INTEGER;
const MAX_DECIMALS = 9;
/** The digits that a double keeps. */
const PRECISION = 15;

/** The digit strings from `low` to `high`, which have one length. The last `decimals` of them follow the point. */
function between(rules: GrammarRules, low: string, high: string, decimals: number): string {
  if (low === "") return "";
  const rest = low.length - 1;
  const zeros = "0".repeat(rest);
  const nines = "9".repeat(rest);
  const from = Number(low[0]);
  const to = Number(high[0]);
  const digit = (first: number, last: number, a: string, b: string): string[] =>
    first > last ? [] : [`[${first}-${last}] ${between(rules, a, b, decimals)}`];
  const lowRest = low.slice(1);
  const highRest = high.slice(1);
  const lowEdge = Number(lowRest !== zeros);
  const highEdge = Number(highRest !== nines);
  const alternatives =
    from === to
      ? digit(from, to, lowRest, highRest)
      : [
          ...digit(from, from + lowEdge - 1, lowRest, nines),
          ...digit(from + lowEdge, to - highEdge, zeros, nines),
          ...digit(to - highEdge + 1, to, zeros, highRest),
        ];
  const written = `${low.length === decimals ? '"." ' : ""}${rules.add(...alternatives)}`;
  // Decimals that are left out count as zeros.
  return low.length <= decimals && /^0+$/.test(low) ? rules.add(written, "") : written;
}

function magnitudes(rules: GrammarRules, low: bigint, high: bigint, decimals: number): string[] {
  const alternatives: string[] = [];
  for (let length = decimals + 1, floor = 0n; floor <= high; floor = 10n ** BigInt(length++)) {
    const ceiling = 10n ** BigInt(length) - 1n;
    const from = low > floor ? low : floor;
    const to = high < ceiling ? high : ceiling;
    const digits = (value: bigint): string => String(value).padStart(length, "0");
    if (from <= to) alternatives.push(between(rules, digits(from), digits(to), decimals));
  }
  return alternatives;
}

/** JSON numbers within the bounds, written without an exponent. Undefined when there is none. */
export function numberRule(rules: GrammarRules, bounds: Bounds, kind: "integer" | "number"): string | undefined {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = bounds;
  const given = [minimum, maximum, exclusiveMinimum, exclusiveMaximum].map(Math.abs).filter((each) => each <= LIMIT);
  const least = Math.max(minimum, exclusiveMinimum, -LIMIT);
  const most = Math.min(maximum, exclusiveMaximum, LIMIT);
  if (least > most) return undefined;
  if (kind === "number" && given.length === 0)
    return rules.add('"-"? ("0" | [1-9] [0-9]{0,15}) ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?');

  const wholeDigits = Math.max(...given, 0).toFixed(0).length;
  const decimals = kind === "integer" ? 0 : Math.max(0, Math.min(MAX_DECIMALS, PRECISION - wholeDigits));
  const scaled = (value: number): bigint => BigInt(value.toFixed(decimals).replace(".", ""));
  const parsed = (value: bigint): number => Number(`${value}e-${decimals}`);
  let low = scaled(least);
  let high = scaled(most);
  if (parsed(low) < minimum || parsed(low) <= exclusiveMinimum) low++;
  if (parsed(high) > maximum || parsed(high) >= exclusiveMaximum) high--;
  const alternatives = [
    ...magnitudes(rules, low, high, decimals),
    ...magnitudes(rules, high < 0n ? -high : 1n, -low, decimals).map((each) => `"-" ${each}`),
  ];
  return alternatives.length > 0 ? rules.add(...alternatives) : undefined;
}
