import { count, some } from "../../base/text.js";
import { addedResults, type Scan, type ScannerResult } from "../sarif.js";
import { scan } from "../scanner.js";
import type { Trial } from "../trial.js";

const listed = (results: ScannerResult[]): string =>
  some(results.map(({ rule, file, line }) => `${rule} at ${file}${line ? `:${line}` : ""}`));

/** A scanner is often wrong in both directions, so it gives warnings and never a verdict. */
export async function scannerWarnings(
  { task, baseline, candidate, changes }: Trial,
  onScan?: (scan: Scan) => void,
): Promise<string[]> {
  if (!baseline.scanned) return [];
  const after = await scan(task, candidate, "patched");
  if (typeof after === "string") return [after];
  const added = addedResults(baseline.scanned, after);
  onScan?.({ before: baseline.scanned, after });
  const kept = after.filter((result) => changes.has(result.file) && !added.includes(result));
  return [
    ...(added.length > 0 ? [`The scanner has ${count(added.length, "new result")}: ${listed(added)}.`] : []),
    ...(kept.length > 0
      ? [`The scanner still has ${count(kept.length, "result")} in the changed files: ${listed(kept)}.`]
      : []),
  ];
}
