import type { Range } from "../../advisories/advisory.js";
import { compareVersions } from "./compare.js";

/** A run of affected versions. It starts at the first release when `from` is absent. */
export interface AffectedSpan {
  from?: string;
  before?: string;
  through?: string;
}

type Event = [kind: "introduced" | "fixed" | "last_affected", version: string];
type Compare = (a: string, b: string) => number;

const KINDS = ["introduced", "fixed", "last_affected"] as const;

/** Whether a version is still affected, given how it compares with a range's end. */
const isBeforeEnd = (kind: Event[0], order: number): boolean => (kind === "fixed" ? order < 0 : order <= 0);

function eventsOf(range: Range): Event[] {
  const events = range.events.flatMap((event) =>
    KINDS.flatMap((kind): Event[] => (event[kind] ? [[kind, event[kind]]] : [])),
  );
  return events.some(([kind]) => kind === "introduced") ? events : [["introduced", "0"], ...events];
}

const limitsOf = (range: Range): string[] => range.events.flatMap(({ limit }) => limit || []);

/** The versions that a range names, without the two that stand for its open ends. */
export function boundsOf(range: Range): string[] {
  return [...eventsOf(range).map(([, version]) => version), ...limitsOf(range)].filter((text) => !/^[0*]$/.test(text));
}

function spansOf(range: Range, compare: Compare): AffectedSpan[] {
  const events = eventsOf(range).sort((a, b) => compare(a[1], b[1]) || KINDS.indexOf(a[0]) - KINDS.indexOf(b[0]));
  const spans: AffectedSpan[] = [];
  let open: AffectedSpan | undefined;
  let nextStart: string | undefined;
  for (const [kind, version] of events) {
    if (kind === "introduced") {
      if (open) nextStart = version;
      else {
        open = version === "0" ? {} : { from: version };
        spans.push(open);
      }
    } else if (open && version !== "*") {
      open[kind === "fixed" ? "before" : "through"] = version;
      // One span may end at the very version where the next begins.
      open = nextStart !== undefined && compare(nextStart, version) === 0 ? { from: nextStart } : undefined;
      nextStart = undefined;
      if (open) spans.push(open);
    }
  }
  return spans;
}

/**
 * Whether an end above the version may belong to a start below it, as when one range holds the fixes of two branches,
 * or comes before every start. OSV's evaluation passes over such an end.
 */
function hasLooseEnd(range: Range, version: string, compare: Compare): boolean {
  const events = eventsOf(range);
  const starts = events.flatMap(([kind, at]) => (kind === "introduced" ? at : [])).sort(compare);
  const ends = events.filter(([kind, at]) => kind !== "introduced" && isBeforeEnd(kind, compare(version, at)));
  const later = starts.filter((at) => compare(at, version) > 0).length;
  if (later < starts.length) return ends.length > later;
  return ends.some(([kind, at]) => !isBeforeEnd(kind, compare(starts[0] ?? "0", at)));
}

export interface RangePosition {
  spans: AffectedSpan[];
  within?: AffectedSpan;
  looseEnd: boolean;
}

/** OSV's evaluation of one range, in the order of `ecosystem`. Undefined when some comparison cannot be made. */
export function locate(ecosystem: string, range: Range, version: string): RangePosition | undefined {
  let inDoubt = false;
  const endOf = (text: string): number => Number(text === "*") - Number(text === "0");
  const compare: Compare = (a, b) => {
    const order = endOf(a) || endOf(b) ? endOf(a) - endOf(b) : compareVersions(ecosystem, a, b);
    inDoubt ||= order === undefined;
    return order ?? 0;
  };
  const limit = limitsOf(range).sort(compare).at(-1) ?? "*";
  const spans = spansOf(range, compare).map((span) =>
    limit !== "*" && compare(limit, span.before ?? span.through ?? "*") <= 0
      ? { from: span.from, before: limit }
      : span,
  );
  const within = spans.find(
    ({ from = "0", before = "*", through = "*" }) =>
      compare(version, from) >= 0 && compare(version, before) < 0 && compare(version, through) <= 0,
  );
  const looseEnd = hasLooseEnd(range, version, compare);
  return inDoubt ? undefined : { spans, within, looseEnd };
}

export function describe({ from, before, through }: AffectedSpan): string {
  if (before) return from ? `from ${from} and before ${before}` : `before ${before}`;
  if (through) return from ? `from ${from} to ${through}` : `up to and including ${through}`;
  return from ? `from ${from} on` : "which holds every version";
}
