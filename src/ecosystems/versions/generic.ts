import { compareKeys, type Key, orderBy, releaseKey } from "./key.js";

/** What a tag puts before its numbers: v, R_, curl-, OpenSSL_, or a name that ends in a digit, as in pcre2-10.40. */
const PREFIX = /^(?:[a-z]{2}[a-z\d]*[-/](?=v?\d+\.))?(?:[a-z]+[-_./])*(?:v|ver|version|r|rel|n|go)?(?=\d)/;
const COMMIT = /^(?=.*[a-f])[\da-f]{7,}$/;
const STAGES = [/^(dev|snapshot)$/, /^(a|alpha)$/, /^(b|beta)$/, /^(pre|preview)$/, /^(rc|cr)$/];
const RELEASED = BigInt(STAGES.length);

interface ParsedVersion {
  release: bigint[];
  suffix: string;
}

function parse(version: string): ParsedVersion | undefined {
  const text = version.toLowerCase();
  if (COMMIT.test(text)) return undefined;
  const [, numbers, suffix = ""] = /^(\d+(?:[._-]\d+)*)([\w.+~-]*)$/.exec(text.replace(PREFIX, "")) ?? [];
  // 1.x stands for many versions.
  return numbers && !/^\.x/.test(suffix) ? { release: releaseKey(numbers), suffix } : undefined;
}

/** Where a suffix puts a version among those with the same numbers. Undefined for a suffix with no common meaning. */
function stageOf(suffix: string): Key | undefined {
  if (/^([._-]?(final|stable|release|ga))?$/.test(suffix)) return [RELEASED];
  // Letters alone count later releases, as in OpenSSL's 1.1.1k and 1.0.2za.
  if (/^z?[a-z]$/.test(suffix)) return [RELEASED, suffix];
  const [, word = "", number = "0"] = /^[._~-]?([a-z]+)(?:[._-]?(\d+(?:\.\d+)*))?$/.exec(suffix) ?? [];
  if (/^(p|pl|patch|post|sp|u|update)$/.test(word)) return [RELEASED, releaseKey(number)];
  const stage = STAGES.findIndex((pattern) => pattern.test(word));
  return stage < 0 ? undefined : [BigInt(stage), releaseKey(number)];
}

/** 1 for a year, 2 for a whole date such as 20201219, and 0 for a common number. */
const calendarOf = ({ release: [first = 0n] }: ParsedVersion): number =>
  Number(first >= 1990n) + Number(first >= 100_000n);

export const generic = orderBy(parse, (a, b) => {
  if (calendarOf(a) !== calendarOf(b)) return undefined;
  const order = compareKeys(a.release, b.release);
  if (order || a.suffix === b.suffix) return order;
  const left = stageOf(a.suffix);
  const right = stageOf(b.suffix);
  return left && right ? compareKeys(left, right) : undefined;
});
