import { setImmediate as nextTurn } from "node:timers/promises";
import { fileProblem } from "../base/errors.js";
import type { Advisories } from "./advisories.js";
import type { Imported } from "./advisory.js";
import { type FeedItem, RETIRED, UNKNOWN } from "./formats/items.js";
import { Batches } from "./import/batches.js";
import type { ImportTerms } from "./import/change.js";
import { LIMITS } from "./import/limits.js";
import { itemsOf } from "./import/read.js";
import { ImportCounts } from "./import/tally.js";
import { type Unpacked, unpack } from "./import/unpack.js";

export interface ImportOptions extends ImportTerms {
  signal?: AbortSignal;
  onProgress?(imported: number): void;
}

/** A file's items, with the failure that ended it as the last. Values of no known format get one problem together. */
async function* itemsOrProblems(file: Unpacked): AsyncIterable<FeedItem> {
  let read = 0;
  let unknown = 0;
  let failures = 0;
  try {
    if ("error" in file) throw file.error;
    for await (const item of itemsOf(file)) {
      failures = item.kind === "problem" ? failures + 1 : 0;
      if (item.kind !== "problem") read++;
      if (item.kind === "problem" && item.reason === RETIRED) throw new Error(RETIRED);
      if (item.kind === "problem" && item.reason === UNKNOWN) unknown++;
      else yield item;
      if (failures >= LIMITS.failuresInARow) throw new Error(`it is given up after ${failures} bad records in a row`);
    }
  } catch (error) {
    yield { kind: "problem", reason: fileProblem(error) + (read > 0 ? "; the records before that were read" : "") };
  }
  if (unknown > 0) yield { kind: "problem", reason: read > 0 ? `for ${unknown} of its values, ${UNKNOWN}` : UNKNOWN };
}

/** Why nothing could be imported from a file or folder. It reads only as far as the first record. */
export async function feedProblem(path: string, scratch: string): Promise<string | undefined> {
  let first: string | undefined;
  for await (const file of unpack(path, path, scratch))
    for await (const item of itemsOrProblems(file)) {
      if (item.kind !== "problem") return undefined;
      first ??= item.reason;
    }
  return first ?? "it holds no record";
}

/**
 * Imports files, archives and folders, whose `name` is for messages. Bad input is reported in the result; only a
 * failure of the store, or the signal, throws. Each transaction holds the thread for about a second.
 */
export async function importAdvisories(
  { home }: Advisories,
  files: { path: string; name: string }[],
  { signal, onProgress, ...terms }: ImportOptions = {},
): Promise<Imported> {
  const counts = new ImportCounts();
  const batches = new Batches(home, terms, (outcomes) => {
    for (const [id, outcome] of outcomes) counts.outcome(id, outcome);
    onProgress?.(counts.imported);
  });
  try {
    for (const { path, name } of files) {
      for await (const file of unpack(path, name, home)) {
        for await (const item of itemsOrProblems(file)) {
          signal?.throwIfAborted();
          if (item.kind === "problem")
            counts.skip({ file: file.name, ...(item.id && { id: item.id }), reason: item.reason });
          else if (batches.add(item)) {
            batches.write();
            await nextTurn();
          }
        }
      }
      batches.write();
      counts.endFile(name);
    }
    return counts.result();
  } finally {
    batches.close();
  }
}
