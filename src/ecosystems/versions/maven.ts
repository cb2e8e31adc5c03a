import { compareKeys, type Key, numberOrWord, orderBy } from "./key.js";

/** As Maven sees a version: a hyphen, or a change between digits and letters, opens a list within the list. */
type VersionPart = bigint | string | VersionPart[];

const QUALIFIERS = ["alpha", "beta", "milestone", "rc", "snapshot", "", "sp"];
const ALIASES = new Map(Object.entries({ ga: "", final: "", release: "", cr: "rc" }));
const BEFORE_A_NUMBER = new Map(Object.entries({ a: "alpha", b: "beta", m: "milestone" }));

function parse(version: string): VersionPart[] | undefined {
  // Maven would order any text, but a range or an unexpanded property says nothing of what is used.
  if (!/^[\w.+~-]+$/.test(version) || !/\d/.test(version)) return undefined;
  let list: VersionPart[] = [];
  const lists = [list];
  const open = (): void => {
    const inner: VersionPart[] = [];
    list.push(inner);
    lists.push(inner);
    list = inner;
  };
  for (const [, token = "", separator, next] of version
    .toLowerCase()
    .matchAll(/(\d+|[^\d.-]+|(?=[.-]))([.-]?)(?=(.?))/g)) {
    const item = numberOrWord(token || "0");
    if (typeof item === "bigint") list.push(item);
    else {
      if (!separator && list.length > 0) open();
      list.push((!separator && next ? BEFORE_A_NUMBER.get(item) : undefined) ?? ALIASES.get(item) ?? item);
    }
    if (separator !== ".") open();
  }
  for (const inner of lists.toReversed()) trim(inner);
  return lists[0];
}

function trim(list: VersionPart[]): void {
  for (let index = list.length - 1; index >= 0; index--) {
    const item = list[index];
    if (!item || (Array.isArray(item) && item.length === 0)) list.splice(index, 1);
    else if (!Array.isArray(item)) return;
  }
}

const qualifierKey = (word: string): Key => (QUALIFIERS.includes(word) ? BigInt(QUALIFIERS.indexOf(word)) : word);

function kindOf(item: VersionPart): number {
  if (typeof item === "string") return 0;
  return Array.isArray(item) ? 1 : 2;
}

function emptyOfSameKind(item: VersionPart | undefined): VersionPart {
  if (typeof item === "string") return "";
  return Array.isArray(item) ? [] : 0n;
}

function compare(a: VersionPart, b: VersionPart): number {
  if (typeof a === "string" && typeof b === "string") return compareKeys(qualifierKey(a), qualifierKey(b));
  if (!Array.isArray(a) || !Array.isArray(b)) return kindOf(a) - kindOf(b) || compareKeys(a, b);
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const order = compare(a[index] ?? emptyOfSameKind(b[index]), b[index] ?? emptyOfSameKind(a[index]));
    if (order) return order;
  }
  return 0;
}

export const maven = orderBy(parse, compare);
