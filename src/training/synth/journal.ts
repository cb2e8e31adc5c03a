import { readFileSync } from "node:fs";
import { z } from "zod";
import { writeAtomically } from "../../base/files.js";
import { REASONS, type Reason } from "../dropped.js";
import { type Corpus, corpusSchema } from "./corpus.js";
import type { Witness } from "./witness.js";

const reason = z.enum(Object.keys(REASONS) as Reason[]).optional();
const dropsSchema = z.record(z.string(), z.object({ input: reason, tests: reason }));

function read<T>(path: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return undefined;
  }
}

/** What a run has learnt, so that the next goes on from there. It is a cache: what is lost is found out again. */
export class Journal {
  readonly #drops: z.infer<typeof dropsSchema>;

  constructor(private readonly stem: string) {
    this.#drops = read(`${stem}.dropped.json`, dropsSchema) ?? {};
  }

  async corpus(gather: () => Promise<Corpus>): Promise<Corpus> {
    const known = read(`${this.stem}.corpus.json`, corpusSchema);
    if (known) return known;
    const corpus = await gather();
    await writeAtomically(`${this.stem}.corpus.json`, JSON.stringify(corpus));
    return corpus;
  }

  /** Why a mutant was dropped, by each way in which it was tried. */
  dropsOf(hash: string): Partial<Record<Witness["by"], Reason>> {
    return this.#drops[hash] ?? {};
  }

  drop(hash: string, by: Witness["by"], why: Reason): Promise<void> {
    this.#drops[hash] = { ...this.dropsOf(hash), [by]: why };
    return writeAtomically(`${this.stem}.dropped.json`, JSON.stringify(this.#drops));
  }
}
