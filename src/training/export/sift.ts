import type { HeldOut } from "../overlap.js";
import { type ExportedTask, passRate, type SetAside } from "./material.js";

export interface Filters {
  includeRemote?: boolean;
  dropOverlap?: boolean;
  gradeA?: boolean;
  licence?: string[];
  /** Both ends are in the range. */
  passRate?: [least: number, most: number];
}

/** One subject for each task, however many sources hold it. */
function merged(subjects: ExportedTask[]): ExportedTask[] {
  const byKey = new Map<string, ExportedTask>();
  for (const subject of subjects) {
    const known = byKey.get(subject.key);
    if (!known) byKey.set(subject.key, { ...subject });
    else {
      known.records = [...known.records, ...subject.records];
      known.marks = [...new Set([...known.marks, ...subject.marks])];
    }
  }
  return [...byKey.values()];
}

/** The tasks that may be trained on. Overlap with an evaluation suite is refused, unless it is to be dropped. */
export function sift(found: ExportedTask[], heldOut: HeldOut, filters: Filters, setAside: SetAside): ExportedTask[] {
  const allowed = filters.licence?.map((each) => each.toLowerCase());
  const kept = merged(found).flatMap((subject) => {
    const records = subject.records.filter(({ author }) => filters.includeRemote || !author || author.sha256);
    if (records.length < subject.records.length)
      setAside(subject.id, "a remote or unknown model's work; --include-remote takes it");
    const refused = allowed && subject.licence.split(" AND ").some((each) => !allowed.includes(each.toLowerCase()));
    if (refused) setAside(subject.id, `its licence is ${subject.licence}`);
    return records.length > 0 && !refused ? { ...subject, records } : [];
  });
  if (!filters.dropOverlap)
    heldOut.refuse(kept, "--drop-overlap leaves them out, and `--eval none` lifts the default suites.");
  return kept.filter(({ id, marks }) => {
    const clash = heldOut.clash(marks);
    if (clash) setAside(id, "it overlaps an evaluation suite");
    return !clash;
  });
}

export function outsideRate(subject: ExportedTask, range: Filters["passRate"]): string | undefined {
  const rate = passRate(subject);
  if (!range) return undefined;
  if (rate === undefined) return "no run has measured its pass rate";
  if (rate >= range[0] && rate <= range[1]) return undefined;
  if (rate === 0) return "it is never solved";
  if (rate === 1) return "it is always solved";
  return "its pass rate is outside the range";
}
