import { count, some } from "../../base/text.js";
import type { Imported } from "../advisory.js";
import { UNKNOWN } from "../formats/items.js";
import type { ImportOutcome } from "./change.js";
import { LIMITS } from "./limits.js";

type Skip = Imported["skipped"][number];

/** Counts what became of each record, and keeps the first reasons for what was skipped. */
export class ImportCounts {
  readonly #result: Imported = { imported: 0, current: 0, unreadable: [], skipped: [] };
  /** For the current file. Old records get one entry between them, so that they cannot crowd out real problems. */
  #file = { read: 0, skips: 0, older: 0, examples: [] as string[] };
  #unlisted = { file: "", skips: 0 };

  get imported(): number {
    return this.#result.imported;
  }

  outcome(id: string, outcome: ImportOutcome): void {
    this.#file.read++;
    if (outcome !== "older") this.#result[outcome]++;
    else if (this.#file.older++ < 3) this.#file.examples.push(id);
  }

  skip(skip: Skip): void {
    const { skipped } = this.#result;
    // Each named file gets at least its first reason. A repository's other files must not fill the list.
    const room = skip.reason === UNKNOWN ? LIMITS.skipped / 10 : LIMITS.skipped;
    if (this.#file.skips++ === 0 || skipped.length < room) skipped.push(skip);
    else this.#unlisted = { file: skip.file, skips: this.#unlisted.skips + 1 };
  }

  endFile(file: string): void {
    const { read, skips, older, examples } = this.#file;
    const { skipped, unreadable } = this.#result;
    const cause = "the store holds newer data";
    if (older === 1) skipped.push({ file, id: examples[0], reason: `it is older or undated: ${cause}` });
    if (older > 1) {
      skipped.push({ file, reason: `${older} records, such as ${some(examples)}, are older or undated: ${cause}` });
    }
    if (read === 0) unreadable.push(file);
    if (read + skips === 0) skipped.push({ file, reason: "it holds no records" });
    this.#file = { read: 0, skips: 0, older: 0, examples: [] };
  }

  result(): Imported {
    const { file, skips } = this.#unlisted;
    const rest = skips > 0 ? [{ file, reason: `and ${count(skips, "more problem")}, not listed` }] : [];
    return { ...this.#result, skipped: [...this.#result.skipped, ...rest] };
  }
}
