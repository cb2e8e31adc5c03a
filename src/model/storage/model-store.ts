import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { asFault, Fault, messageOf } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { hashFile } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { type ModelFiles, PART_SUFFIX, readParts, readProfile } from "../gguf/profile.js";

const fileSchema = z.object({ name: z.string().regex(/^\w[\w.-]*$/), sha256: z.string(), bytes: z.int().optional() });
const aboutSchema = z.object({
  licence: z.string().optional(),
  origin: z.string().optional(),
  provenance: z.string().optional(),
});
const recordSchema = aboutSchema.extend({
  format: z.literal(1),
  /** Of the first file. */
  sha256: z.string(),
  /** Absent: the one file `ID.gguf`. */
  files: z.array(fileSchema).min(1).optional(),
  /** For an adapter, the model that it applies to. */
  base: z.object({ id: z.string(), sha256: z.string() }).optional(),
  source: z.string().optional(),
  card: aboutSchema.loose().optional(),
});

export type StoredModelFile = z.infer<typeof fileSchema>;
export type ModelDetails = z.infer<typeof aboutSchema>;
export type ModelRecord = z.infer<typeof recordSchema> & { files: StoredModelFile[] };

const ID = /^\w[\w.-]{0,99}$/;
const RESERVED = ["default", "none"];

export const stemOf = (path: string): string =>
  basename(path)
    .replace(PART_SUFFIX, "$3")
    .replace(/\.gguf$/i, "");

export function requireId(id: string): void {
  if (ID.test(id) && !RESERVED.includes(id) && !PART_SUFFIX.test(`${id}.gguf`)) return;
  throw new Fault(
    "usage",
    `"${id}" cannot be a model's id. Give --id up to 100 letters, digits, dots, dashes and underscores, and not ${RESERVED.join(" or ")}.`,
  );
}

/** The models of one home: each one's GGUF files, `ID.json` with their hashes and origin, and `default.json`. */
export class ModelStore {
  constructor(readonly folder: string) {}

  #read<T>(name: string, schema: z.ZodType<T>): T | undefined {
    const path = join(this.folder, name);
    if (!existsSync(path)) return undefined;
    try {
      return schema.parse(JSON.parse(readFileSync(path, "utf8")));
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      const remedy =
        name === "default.json" ? "`cofferdam model use ID` writes it again." : "Restore it from a backup.";
      throw new Fault("model_malformed", `The record ${path} is damaged: ${cause}. ${remedy}`);
    }
  }

  /** Undefined for a GGUF file that was put in the model store by hand, as for a model that is not there. */
  record(id: string): ModelRecord | undefined {
    const record = ID.test(id) && id !== "default" ? this.#read(`${id}.json`, recordSchema) : undefined;
    return record && { ...record, files: record.files ?? [{ name: `${id}.gguf`, sha256: record.sha256 }] };
  }

  has(id: string): boolean {
    return (
      ID.test(id) &&
      ["gguf", ...(id === "default" ? [] : ["json"])].some((kind) => existsSync(join(this.folder, `${id}.${kind}`)))
    );
  }

  ids(): string[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => !PART_SUFFIX.test(name)) : [];
    return [...new Set(names.map((name) => name.replace(/\.(gguf|json)$/, "")))].filter((id) => this.has(id)).sort();
  }

  require(id: string): string {
    if (this.has(id)) return id;
    throw new Fault("model_unknown", `There is no model ${id} here. \`cofferdam model list\` shows what there is.`);
  }

  paths(id: string): string[] {
    return (this.record(id)?.files ?? [{ name: `${id}.gguf` }]).map(({ name }) => join(this.folder, name));
  }

  files(id: string): ModelFiles {
    this.require(id);
    const own = this.paths(id)[0] as string;
    const base = this.record(id)?.base;
    return base ? { name: id, path: this.paths(base.id)[0] as string, adapter: own } : { name: id, path: own };
  }

  defaultId(): string | undefined {
    const id = this.#read("default.json", z.object({ id: z.string() }))?.id;
    return id && this.has(id) ? id : undefined;
  }

  makeDefault(id: string): Promise<void> {
    return writeAtomically(join(this.folder, "default.json"), `${JSON.stringify({ id })}\n`);
  }

  /** Any write to a file moves its change time, which no ordinary program can set back. */
  #stamp(files: StoredModelFile[]): string {
    const stamps = files.map(({ name, sha256 }) => {
      const { ino, size, ctimeNs } = statSync(join(this.folder, name), { bigint: true });
      return `${name} ${sha256} ${ino} ${size} ${ctimeNs}\n`;
    });
    return stamps.join("");
  }

  async #fileProblems(
    id: string,
    files: StoredModelFile[],
    thorough: boolean,
    signal?: AbortSignal,
  ): Promise<string[]> {
    const sizeProblems = files.flatMap(({ name, bytes }) => {
      const path = join(this.folder, name);
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined) return [`${path} is missing.`];
      if (bytes === undefined || size === bytes) return [];
      return [`${path} ${size < bytes ? "is cut short" : "was altered"}: it has ${size} bytes, not ${bytes}.`];
    });
    if (sizeProblems.length > 0) return sizeProblems;
    const checked = join(this.folder, `${id}.checked`);
    const stamp = this.#stamp(files);
    if (!thorough && existsSync(checked) && readFileSync(checked, "utf8") === stamp) return [];
    const altered: string[] = [];
    for (const { name, sha256 } of files) {
      const path = join(this.folder, name);
      const found = await hashFile(path, "sha256", signal);
      if (found !== sha256) altered.push(`${path} was altered: its SHA-256 is ${found}, not ${sha256}.`);
    }
    // In a folder that cannot be written, every check is a thorough one.
    await (altered.length > 0 ? rm(checked, { force: true }) : writeAtomically(checked, stamp)).catch(() => undefined);
    return altered;
  }

  /** What is wrong with a model. Unless `thorough`, files that are untouched since their last check are not hashed. */
  async problems(
    id: string,
    { thorough = false, signal }: { thorough?: boolean; signal?: AbortSignal } = {},
  ): Promise<string[]> {
    this.require(id);
    try {
      const { files = [], base } = this.record(id) ?? {};
      const problems = files.length > 0 ? await this.#fileProblems(id, files, thorough, signal) : [];
      if (base && this.record(base.id)?.sha256 !== base.sha256)
        problems.push(`Its base, ${base.id}, is missing or was replaced.`);
      else if (base) problems.push(...(await this.problems(base.id, { thorough, signal })));
      if (problems.length === 0) readProfile(this.files(id));
      return problems;
    } catch (error) {
      signal?.throwIfAborted();
      return [asFault(error).message];
    }
  }

  /** The stored model that a name stands for: its id, or a path to one of its files. */
  idOf(name: string): string | undefined {
    if (this.has(name)) return name;
    if (!existsSync(name)) return ID.test(name) && !/\.gguf$/i.test(name) ? this.require(name) : undefined;
    const real = realpathSync(name);
    return this.has(stemOf(real)) && dirname(real) === realpathSync(this.folder) ? stemOf(real) : undefined;
  }

  /** What is wrong with a file that is not in the model store, as far as its header can tell. */
  looseProblems(path: string): string[] {
    try {
      readParts(path);
      return [];
    } catch (error) {
      if (!existsSync(path)) throw error;
      return [messageOf(error)];
    }
  }

  /** The model that an id or a path names, after checking it. */
  async open(name: string, signal?: AbortSignal): Promise<ModelFiles> {
    const id = this.idOf(name);
    if (id === undefined) return { name: stemOf(name), path: resolve(readProfile({ path: name }).parts[0] as string) };
    const problems = await this.problems(id, { signal });
    if (problems.length === 0) return this.files(id);
    throw new Fault("model_malformed", `The model ${id} is damaged. ${problems.join(" ")} Pull or import it again.`);
  }

  /** Keeps other processes from adding or removing this model meanwhile. */
  locked<T>(id: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return withLock(join(this.folder, `${id}.lock`), work, signal);
  }

  /**
   * Moves finished files into the model store. The hashes that an id first had are pinned: nothing else replaces them.
   */
  async add(
    id: string,
    staged: (StoredModelFile & { from: string })[],
    details: Omit<ModelRecord, "format" | "sha256" | "files">,
  ): Promise<void> {
    const files = staged.map(({ from: _, ...file }) => file);
    const hashes = (list: StoredModelFile[]): string => list.map(({ sha256 }) => sha256).join(", ");
    const earlier = this.record(id);
    const name = `${id}.gguf`;
    const loose = !earlier && this.has(id) ? [{ name, sha256: await hashFile(join(this.folder, name)) }] : undefined;
    const pinned = earlier?.files ?? loose;
    if (pinned && hashes(pinned) !== hashes(files)) {
      const known = `${earlier ? "is pinned to" : "is already here, with"} SHA-256 ${hashes(pinned)}, and this one has ${hashes(files)}`;
      throw new Fault(
        "usage",
        `The model ${id} ${known}. Use another id, or first run \`cofferdam model remove ${id}\`.`,
      );
    }
    // The record goes first, so that a crash never leaves a file that nothing checks.
    const given = Object.entries(details).filter(([, value]) => value !== undefined);
    const record = { ...earlier, format: 1, sha256: files[0]?.sha256, files, ...Object.fromEntries(given) };
    await writeAtomically(join(this.folder, `${id}.json`), `${JSON.stringify(record, null, 2)}\n`);
    for (const { from, name } of staged) await rename(from, join(this.folder, name));
    await writeAtomically(join(this.folder, `${id}.checked`), this.#stamp(files));
  }

  async remove(id: string): Promise<void> {
    this.require(id);
    const readable = (each: string): ModelRecord | undefined => {
      try {
        return this.record(each);
      } catch {
        return undefined;
      }
    };
    const adapters = this.ids().filter((each) => readable(each)?.base?.id === id);
    if (adapters.length > 0)
      throw new Fault("usage", `The model ${id} is the base of ${adapters.join(", ")}. Remove that first.`);
    const own = readdirSync(this.folder).filter((name) => name.replace(PART_SUFFIX, "$3") === `${id}.gguf`);
    for (const name of [...own, `${id}.checked`, `${id}.json`]) await rm(join(this.folder, name), { force: true });
  }
}
