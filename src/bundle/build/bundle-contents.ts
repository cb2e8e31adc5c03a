import { lstatSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { Fault, fileProblem } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { isHistory } from "../../base/tree.js";
import { chunksOf, hashOf } from "../chunks.js";
import { type Stored, staysInside } from "../manifest.js";

const MOST_FILES = 500_000;

/** For the SBOM and the licences. */
export interface SbomComponent {
  type: "application" | "library" | "platform" | "container" | "machine-learning-model" | "data";
  name: string;
  version?: string;
  purl?: string;
  sha256?: string;
  licence?: string;
  /** Files that hold its licence. */
  notices?: string[];
  parts?: SbomComponent[];
}

/** What a bundle will hold, by path in a release. Large contents stay where they are until they are packed. */
export class BundleContents {
  readonly files = new Map<string, Stored & { from: string | Buffer }>();
  readonly links = new Map<string, string>();
  readonly components: SbomComponent[] = [];
  readonly warnings: string[] = [];

  constructor(private readonly signal: AbortSignal) {}

  #put(path: string, stored: Stored, from: string | Buffer): string {
    const earlier = this.files.get(path);
    if (earlier && earlier.sha256 !== stored.sha256)
      throw new Fault("usage", `Two different files would both be ${path}: ${earlier.from} and ${from}. Rename one.`);
    this.files.set(path, { ...stored, from });
    if (this.files.size > MOST_FILES)
      throw new Fault("usage", `A bundle holds at most ${MOST_FILES} files. Give feeds as archives.`);
    return stored.sha256;
  }

  addText(path: string, text: string): void {
    const bytes = Buffer.from(text);
    this.#put(path, { sha256: sha256(bytes), bytes: bytes.length }, bytes);
  }

  /** Returns the file's hash. A hash given in `known` is not checked until the file is packed. */
  async addFile(path: string, from: string, known?: { sha256?: string; executable?: boolean }): Promise<string> {
    let stored: Stored;
    try {
      const status = statSync(from);
      if (!status.isFile()) throw new Error("it is not a plain file");
      const hash = known?.sha256 ?? (await hashOf(chunksOf(from, 0, status.size, this.signal)));
      const executable = known?.executable ?? ((status.mode & 0o100) !== 0 && !/\.(node|so|zip|t?gz|json)$/.test(path));
      stored = { sha256: hash, bytes: status.size, ...(executable && { executable }) };
    } catch (error) {
      this.signal.throwIfAborted();
      throw new Fault("input_malformed", `Cannot read ${from}: ${fileProblem(error)}.`);
    }
    return this.#put(path, stored, from);
  }

  /** A file, or a folder without its git history. `keep` sees each path within it, that of a folder with a closing slash. */
  async add(path: string, from: string, keep: (within: string) => boolean = () => true): Promise<void> {
    if (!statSync(from, { throwIfNoEntry: false })?.isDirectory()) return void (await this.addFile(path, from));
    const walk = async (folder: string): Promise<void> => {
      for (const name of readdirSync(join(from, folder)).sort()) {
        const within = folder + name;
        const source = join(from, folder, name);
        const status = lstatSync(source);
        if (isHistory(within) || !keep(status.isDirectory() ? `${within}/` : within)) continue;
        if (status.isDirectory()) await walk(`${within}/`);
        else if (!status.isSymbolicLink()) await this.addFile(`${path}/${within}`, source);
        else if (staysInside(within, readlinkSync(source))) this.links.set(`${path}/${within}`, readlinkSync(source));
        else throw new Fault("input_malformed", `The link ${source} leads out of ${from}. Put the file itself there.`);
      }
    };
    await walk("");
  }
}
