import { type KeyObject, verify } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Fault, fileProblem } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { oneLine, some } from "../base/text.js";
import { fingerprintOf } from "../evidence/dsse.js";
import { chunksOf, hashOf } from "./chunks.js";
import { type BundleManifest, MANIFEST, manifestSchema, partsOf, SIGNATURE, SUMS } from "./manifest.js";

/**
 * The size limit for each file other than the volumes. A manifest takes about 250 bytes for each file that it lists.
 */
const MOST_BYTES = 2 ** 28;
/** What desktops and file systems leave on any disk. */
const SYSTEM_FILES =
  /^(lost\+found|System Volume Information|\$RECYCLE\.BIN|Thumbs\.db|desktop\.ini|\.DS_Store|\.Trash.*|\.fseventsd|\.Spotlight-V100)$/i;

/** The bundle is not what a trusted key signed. Each problem starts with the file that must be copied again. */
export class Damaged extends Fault {
  constructor(readonly problems: string[]) {
    super("bundle_refused", problems.join("\n"));
  }
}

export function parseManifest(bytes: Buffer, path: string): BundleManifest {
  let data: { format?: unknown } | null = null;
  try {
    data = JSON.parse(bytes.toString());
  } catch {
    // The schema refuses it below.
  }
  const { data: manifest, error } = manifestSchema.safeParse(data);
  if (manifest) return manifest;
  const cause = Number(data?.format) > 1 ? "It is from a later Cofferdam" : error.issues[0]?.message;
  throw new Fault("input_malformed", `${path} is not a manifest that this version reads. ${cause}.`);
}

function readSmall(folder: string, name: string): Buffer | string {
  try {
    const status = statSync(join(folder, name));
    if (!status.isFile() || status.size > MOST_BYTES) return `${name} was altered: it is not a small file.`;
    return readFileSync(join(folder, name));
  } catch (error) {
    return `${name} is missing or unreadable: ${fileProblem(error)}.`;
  }
}

/**
 * A bundle with a valid signature. Its small files are kept in memory, so they cannot change after they are checked.
 */
export class Bundle {
  /** The hash of its manifest. */
  readonly id: string;
  readonly manifest: BundleManifest;

  private constructor(
    readonly folder: string,
    readonly documents: Map<string, Buffer>,
    readonly signer: string,
    private readonly smallFileProblems: string[],
  ) {
    const bytes = documents.get(MANIFEST) as Buffer;
    this.id = sha256(bytes);
    this.manifest = parseManifest(bytes, join(folder, MANIFEST));
  }

  static open(folder: string, trusted: KeyObject[]): Bundle {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new Fault("usage", `${folder} is not a folder. Name the one that holds ${SUMS} and the volumes.`);
    const sums = readSmall(folder, SUMS);
    const signature = readSmall(folder, SIGNATURE);
    if (typeof sums === "string" || typeof signature === "string")
      throw new Damaged([sums, signature].filter((each) => typeof each === "string"));
    const signer = trusted.find((key) => verify("sha384", sums, key, signature));
    if (!signer) {
      const keys = some(trusted.map((key) => fingerprintOf(key).slice(0, 16)));
      throw new Damaged([`${SUMS} or ${SIGNATURE} was altered, or another key signed the bundle. Trusted: ${keys}.`]);
    }
    const documents = new Map([
      [SUMS, sums],
      [SIGNATURE, signature],
    ]);
    const problems: string[] = [];
    const listed = [...sums.toString().matchAll(/^([\da-f]{64}) {2}(\w[\w.-]*)$/gm)];
    for (const [, hash, name = ""] of listed.filter(([, , each]) => !each?.startsWith("volume-"))) {
      const bytes = readSmall(folder, name);
      if (typeof bytes !== "string" && sha256(bytes) === hash) documents.set(name, bytes);
      else problems.push(typeof bytes === "string" ? bytes : `${name} was altered.`);
    }
    if (!documents.has(MANIFEST)) throw new Damaged(problems.length > 0 ? problems : [`${SUMS} lists no ${MANIFEST}.`]);
    const known = new Set([SUMS, SIGNATURE, ...listed.map(([, , name]) => name)]);
    for (const name of readdirSync(folder).filter((each) => !known.has(each) && !SYSTEM_FILES.test(each)))
      problems.push(`${oneLine(name)} is no part of the bundle. Move it out of the folder.`);
    return new Bundle(folder, documents, fingerprintOf(signer), problems);
  }

  #sizeProblem({ name, bytes }: BundleManifest["volumes"][number]): string | undefined {
    try {
      const status = statSync(join(this.folder, name));
      if (!status.isFile()) return `${name} is not a file.`;
      if (status.size === bytes) return undefined;
      return `${name} ${status.size < bytes ? "is cut short" : "is too long"}: it has ${status.size} bytes, not ${bytes}.`;
    } catch (error) {
      return `${name} is missing or unreadable: ${fileProblem(error)}.`;
    }
  }

  /** Whether anything is wrong that shows without reading the volumes. */
  get looksDamaged(): boolean {
    return this.smallFileProblems.length > 0 || this.manifest.volumes.some((volume) => this.#sizeProblem(volume));
  }

  /** Reads every volume, and names all that is wrong. */
  async problems(signal: AbortSignal): Promise<string[]> {
    const { volumes } = this.manifest;
    const problems = [...this.smallFileProblems];
    for (const volume of volumes) {
      const path = join(this.folder, volume.name);
      const wrongSize = this.#sizeProblem(volume);
      try {
        const size = wrongSize ? statSync(path, { throwIfNoEntry: false })?.size : volume.bytes;
        const found =
          size && volumes.some(({ bytes }) => bytes === size) && (await hashOf(chunksOf(path, 0, size, signal)));
        if (found === volume.sha256) continue;
        const other = volumes.find(({ sha256: hash }) => hash === found);
        problems.push(
          other
            ? `${volume.name} was swapped: it holds ${other.name}.`
            : (wrongSize ?? `${volume.name} was altered, or is from another bundle.`),
        );
      } catch (error) {
        signal.throwIfAborted();
        problems.push(`${volume.name} is missing or unreadable: ${fileProblem(error)}.`);
      }
    }
    return problems;
  }

  /** The caller checks what it gets against the object's hash. A volume that cannot be read ends it early. */
  async *read(offset: number, bytes: number, signal: AbortSignal): AsyncIterable<Buffer> {
    try {
      for (const [volume, from, length] of partsOf(this.manifest.volumes, offset, bytes))
        yield* chunksOf(join(this.folder, volume), from, length, signal);
    } catch {
      signal.throwIfAborted();
    }
  }

  async refuse(signal: AbortSignal): Promise<never> {
    const problems = await this.problems(signal);
    throw new Damaged(
      problems.length > 0 ? problems : ["A volume read differently the second time. Copy the bundle to a sound disk."],
    );
  }
}
