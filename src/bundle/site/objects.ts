import { createHash } from "node:crypto";
import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { basename, join } from "node:path";
import { inParallel } from "../../base/parallel.js";
import type { Bundle } from "../bundle.js";
import { chunksOf, hashOf } from "../chunks.js";
import { placesIn, type Stored } from "../manifest.js";
import type { Site } from "./site.js";

/** Enough to keep the disk busy while another file is hashed. */
const AT_ONCE = 2;

/** The contents of a site's releases, each once, by hash. A release is a tree of hard links to them. */
export class Objects {
  readonly #folder: string;

  constructor(site: Site) {
    this.#folder = site.path("objects");
  }

  path(sha256: string): string {
    return join(this.#folder, sha256);
  }

  /**
   * The `wanted` objects (sizes by hash) that are missing or damaged. Those in `vouched` are checked by size only, the
   * rest by hash too.
   */
  async lacking(wanted: Map<string, number>, vouched: Set<string>, signal: AbortSignal): Promise<Map<string, number>> {
    const lacking = new Map<string, number>();
    for (const [sha256, bytes] of wanted) {
      const path = this.path(sha256);
      const isWhole =
        statSync(path, { throwIfNoEntry: false })?.size === bytes &&
        (vouched.has(sha256) || (await hashOf(chunksOf(path, 0, bytes, signal))) === sha256);
      if (!isWhole) lacking.set(sha256, bytes);
    }
    return lacking;
  }

  /** Checks all that the bundle carries, and keeps what is `wanted`. The caller flushes the disk. */
  async takeFrom(bundle: Bundle, wanted: Map<string, number>, signal: AbortSignal): Promise<void> {
    mkdirSync(this.#folder, { recursive: true });
    await inParallel([...placesIn(bundle.manifest)], AT_ONCE, async ([sha256, [offset, bytes]]) => {
      const partial = `${this.path(sha256)}.partial`;
      const hash = createHash("sha256");
      if (wanted.has(sha256)) rmSync(partial, { force: true });
      const file = wanted.has(sha256) ? await open(partial, "wx", 0o444) : undefined;
      try {
        for await (const chunk of bundle.read(offset, bytes, signal)) {
          const written = file?.writeFile(chunk);
          hash.update(chunk);
          await written;
        }
        if (hash.digest("hex") !== sha256) await bundle.refuse(signal);
        if (file) renameSync(partial, this.path(sha256));
      } finally {
        await file?.close();
        if (file) rmSync(partial, { force: true });
      }
    });
  }

  /** Hard links share a mode, and the same bytes may be a program at one path and data at another. So a program is a copy. */
  link({ sha256, executable }: Stored, path: string): void {
    if (executable) {
      copyFileSync(this.path(sha256), path, constants.COPYFILE_FICLONE);
      chmodSync(path, 0o555);
    } else linkSync(this.path(sha256), path);
  }

  /** Removes what is not `used`. A model stays for as long as it is in the model store. */
  sweep(used: Set<string>, home: string): void {
    const modelStore = join(home, "models");
    const entries = existsSync(modelStore) ? readdirSync(modelStore, { withFileTypes: true }) : [];
    const stored = new Set(
      entries
        .filter((entry) => entry.isSymbolicLink())
        .map(({ name }) => basename(readlinkSync(join(modelStore, name)))),
    );
    for (const name of readdirSync(this.#folder)) if (!used.has(name) && !stored.has(name)) rmSync(this.path(name));
  }
}
