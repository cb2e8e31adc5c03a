import type { Range } from "../advisory.js";

/** A run of versions that starts at `from`, or "0". With no end, it is open. */
export interface VersionSpan {
  from: string;
  before?: string;
  through?: string;
}

export const WHOLE: VersionSpan = { from: "0" };

const NATURAL = new Intl.Collator("en", { numeric: true });
const PRE_RELEASE = /^[-._~]?(alpha|beta|rc|pre|dev|snapshot|[abm]\d)/i;

function partsOf(version: string): [release: number[], rest: string] {
  const [, release = "", rest = ""] = /^v?(\d+(?:\.\d+)*)?(.*)$/is.exec(version) ?? [];
  return [release.split(".").map(Number), rest];
}

/** Compares the leading numbers alone, on which every version scheme agrees. */
export function compareReleases(a: string, b: string): number {
  const [left] = partsOf(a);
  const [right] = partsOf(b);
  for (let at = 0; at < Math.max(left.length, right.length); at++) {
    if ((left[at] ?? 0) !== (right[at] ?? 0)) return (left[at] ?? 0) - (right[at] ?? 0);
  }
  return 0;
}

/** Orders the bounds within one record, whose product's own scheme is unknown. */
export function compareBounds(a: string, b: string): number {
  const [, left] = partsOf(a);
  const [, right] = partsOf(b);
  const early = Number(PRE_RELEASE.test(right)) - Number(PRE_RELEASE.test(left));
  return compareReleases(a, b) || early || NATURAL.compare(left, right);
}

/** The series that "2.4.*" or "2.4.x" stands for: from 2.4 to before 2.5. */
export function seriesOf(text: string): Required<Omit<VersionSpan, "through">> | undefined {
  const [, head = "", last] = /^v?((?:\d+\.){0,9})(\d+)(?:\.[*x])+$/i.exec(text) ?? [];
  return last ? { from: head + last, before: head + (Number(last) + 1) } : undefined;
}

export function isVersion(text: string): boolean {
  return /^v?\d[\w.+~:-]{0,99}$/i.test(text) && !/\.x\b|^v?\d+\.[\d.]+-v?\d+\.\d/i.test(text);
}

/** A span that ends before it starts was written wrongly, and so covers everything. */
export function rangeOf({ from, before, through }: VersionSpan): Range {
  const end = before ?? through;
  if (end === undefined) return { type: "ECOSYSTEM", events: [{ introduced: from }] };
  if (compareReleases(from, end) > 0) return rangeOf(WHOLE);
  return { type: "ECOSYSTEM", events: [{ introduced: from }, before ? { fixed: end } : { last_affected: end }] };
}

/** All that lies outside the spans. OSV has no exclusive start, so a span's own last version counts as outside. */
export function outside(spans: VersionSpan[]): VersionSpan[] {
  const gaps: VersionSpan[] = [];
  let from = "0";
  for (const span of spans.toSorted((a, b) => compareBounds(a.from, b.from))) {
    if (compareBounds(from, span.from) < 0) gaps.push({ from, before: span.from });
    const end = span.before ?? span.through;
    if (end === undefined) return gaps;
    if (compareBounds(from, end) < 0) from = end;
  }
  return [...gaps, { from }];
}
