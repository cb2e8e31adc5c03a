/** Negative when `a` comes first. Undefined when either is not a version, or their order cannot be told. */
export type VersionOrder = (a: string, b: string) => number | undefined;

/** Lists compare item by item, and the shorter comes first. A number comes before a word. */
export type Key = bigint | string | readonly Key[];

function kindOf(key: Key): number {
  if (typeof key === "bigint") return 0;
  return typeof key === "string" ? 1 : 2;
}

export function compareKeys(a: Key, b: Key): number {
  if (typeof a === "object" && typeof b === "object") return compareLists(a, b);
  if (kindOf(a) !== kindOf(b)) return kindOf(a) - kindOf(b);
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

/** With a `filler`, the shorter list is first made as long as the other. */
export function compareLists(a: readonly Key[], b: readonly Key[], filler?: Key): number {
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const left = a[index] ?? filler;
    const right = b[index] ?? filler;
    if (left === undefined || right === undefined) return a.length - b.length;
    const order = compareKeys(left, right);
    if (order) return order;
  }
  return 0;
}

export function orderBy<T>(
  parse: (version: string) => T | undefined,
  compare: (a: T, b: T) => number | undefined,
): VersionOrder {
  return (a, b) => {
    const left = parse(a);
    const right = parse(b);
    return left === undefined || right === undefined ? undefined : compare(left, right);
  };
}

export const numberOrWord = (text: string): bigint | string => (/^\d+$/.test(text) ? BigInt(text) : text);

export function withoutLastZeros<T extends Key>(items: readonly T[]): T[] {
  return items.slice(0, items.findLastIndex((item) => item !== 0n) + 1);
}

/** The numbers of a release, so that 1.2 equals 1.2.0. */
export const releaseKey = (numbers: string): bigint[] => withoutLastZeros(numbers.split(/\D/).map(BigInt));
