import { sha256 } from "../../base/hash.js";
import type { ExportedTask } from "./material.js";

export type SplitSide = "train" | "test";
export type SplitChoice = SplitSide | { aside: string };
type Dated = Pick<ExportedTask, "marks" | "date">;

export interface SplitRule {
  /** What was published after this day is for testing. */
  after?: string;
  /** So is this share of the projects, and of the questions' advisories. */
  share: number;
}

/** The tasks that are linked by shared marks, directly or through others. */
function groupsOf<T extends Dated>(subjects: T[]): T[][] {
  const byMark = new Map<string, T[]>();
  for (const subject of subjects)
    for (const mark of subject.marks) {
      const marked = byMark.get(mark);
      if (marked) marked.push(subject);
      else byMark.set(mark, [subject]);
    }
  const seen = new Set<T>();
  return subjects.flatMap((first) => {
    if (seen.has(first)) return [];
    const group = new Set([first]);
    for (const each of group) {
      seen.add(each);
      for (const mark of each.marks) {
        for (const other of byMark.get(mark) ?? []) group.add(other);
        byMark.delete(mark);
      }
    }
    return [[...group]];
  });
}

/** From 0 to 1, by name alone, so that a project stays on its side from one export to the next. */
function hashFraction(group: Dated[]): number {
  const marks = group.flatMap((each) => each.marks).sort();
  const name = marks.find((mark) => mark.startsWith("project ")) ?? marks[0] ?? "";
  return Number.parseInt(sha256(name).slice(0, 8), 16) / 2 ** 32;
}

function sideByDate(date: string | null, after: string): SplitSide | undefined {
  if (!date) return undefined;
  const isYear = date.length === 4;
  const earliest = isYear ? `${date}-01-01` : date;
  const latest = isYear ? `${date}-12-31` : date;
  if (earliest > after) return "test";
  return latest <= after ? "train" : undefined;
}

/** No project, advisory or question is on both sides, and nothing in `train` is later than the day. */
export function split<T extends Dated>(subjects: T[], { after, share }: SplitRule): Map<T, SplitChoice> {
  const placings = groupsOf(subjects).flatMap((group) => {
    const inTestShare = hashFraction(group) < share;
    const sides = group.map(({ date }) => {
      if (inTestShare) return "test";
      return after ? sideByDate(date, after) : "train";
    });
    const tested = sides.includes("test");
    return group.map((subject, at): [T, SplitChoice] => {
      const side = sides[at];
      if (!side) return [subject, { aside: "its date does not show on which side of --test-after it lies" }];
      return [subject, side === "train" && tested ? { aside: "its project or advisory is in the test set" } : side];
    });
  });
  return new Map(placings);
}
