import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Fault, fileProblem } from "../../base/errors.js";
import { hashFile, sha256 } from "../../base/hash.js";
import type { TrainingRow } from "./rows.js";
import type { SplitSide } from "./split.js";

export interface DataFile {
  path: string;
  rows: number;
  sha256: string;
}

/** Arrow refuses half a surrogate pair, and Python's readers break lines at more than \n. */
const lineOf = (value: object): string =>
  JSON.stringify(value, (_, each: unknown) => (typeof each === "string" ? Buffer.from(each).toString() : each)).replace(
    /[\u0085\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** A folder of JSON Lines, which is complete once it has its manifest. */
export class Dataset {
  readonly folder: string;
  readonly #partial: string;
  readonly #folderExisted: boolean;
  readonly #rows = new Map<string, number>();
  readonly #seen = new Set<string>();

  constructor(given: string) {
    this.folder = resolve(given);
    try {
      // A folder that is there may be a link or a mount point, so it is filled rather than replaced.
      this.#folderExisted = existsSync(this.folder);
      if (this.#folderExisted && readdirSync(this.folder).length > 0) throw new Error("it is not empty");
      this.#partial = `${this.folder}${this.#folderExisted ? "/" : "."}partial-${randomUUID()}`;
      mkdirSync(this.#partial, { recursive: true });
    } catch (error) {
      throw new Fault("usage", `Cannot export to ${given}: ${fileProblem(error)}. Name a new folder.`);
    }
  }

  /** False for a row that is there already. */
  add(side: SplitSide, { kind, content, about }: TrainingRow): boolean {
    const key = sha256(kind + JSON.stringify(content));
    const path = `${kind}/${side}.jsonl`;
    if (this.#seen.has(key)) return false;
    this.#seen.add(key);
    mkdirSync(join(this.#partial, kind), { recursive: true });
    appendFileSync(join(this.#partial, path), `${lineOf({ ...content, ...about })}\n`);
    this.#rows.set(path, (this.#rows.get(path) ?? 0) + 1);
    return true;
  }

  files(): Promise<DataFile[]> {
    const described = async ([path, rows]: [string, number]): Promise<DataFile> => ({
      path,
      rows,
      sha256: await hashFile(join(this.#partial, path)),
    });
    return Promise.all([...this.#rows].sort().map(described));
  }

  finish(manifest: object): void {
    writeFileSync(join(this.#partial, "manifest.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    const move = (name: string): void => renameSync(join(this.#partial, name), join(this.folder, name));
    const kinds = new Set([...this.#rows.keys()].map((path) => dirname(path)));
    for (const name of this.#folderExisted ? [...kinds, "manifest.json"] : [""]) move(name);
  }

  discard(): void {
    rmSync(this.#partial, { recursive: true, force: true });
  }
}
