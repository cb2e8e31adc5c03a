import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { unpackTree } from "../base/archive.js";
import { Fault, isFault } from "../base/errors.js";
import { withLock } from "../base/lock.js";
import type { Tree } from "../base/tree.js";
import { type Digest, download } from "../net/download.js";
import type { Guard } from "../net/guard.js";
import { type DebianMirrors, debianMirrors, npmRegistry } from "../net/mirrors.js";
import type { Release } from "./schema.js";

function digestOf(release: Release): Digest {
  if ("debian" in release) return { algorithm: "sha256", hex: release.sha256 };
  return { algorithm: "sha512", hex: Buffer.from(release.integrity.slice("sha512-".length), "base64").toString("hex") };
}

/** Upstream archives, kept in one folder by their hash. Without a guard, it never connects. */
export class Releases {
  #npm: Promise<string> | undefined;
  #debian: Promise<DebianMirrors> | undefined;

  constructor(
    private readonly folder: string,
    private readonly online?: { guard: Guard; signal: AbortSignal },
  ) {}

  async read(release: Release): Promise<Tree> {
    const digest = digestOf(release);
    const path = join(this.folder, `${digest.algorithm}-${digest.hex}`);
    if (!existsSync(path)) await this.#fetch(release, path, digest);
    const archive = await readFile(path);
    if (createHash(digest.algorithm).update(archive).digest("hex") === digest.hex) return unpackTree(archive);
    await rm(path);
    return this.read(release);
  }

  async #locations(release: Release): Promise<string[]> {
    if ("npm" in release) {
      const at = release.npm.lastIndexOf("@");
      const [name, version] = [release.npm.slice(0, at), release.npm.slice(at + 1)];
      this.#npm ??= npmRegistry();
      return [`${await this.#npm}/${name}/-/${name.split("/").at(-1)}-${version}.tgz`];
    }
    this.#debian ??= debianMirrors();
    const { main, security } = await this.#debian;
    const source = release.debian.slice(0, release.debian.indexOf("_"));
    const file = `${source.slice(0, source.startsWith("lib") ? 4 : 1)}/${source}/${encodeURIComponent(release.debian)}`;
    return [`${main}/pool/main/${file}`, `${security}/pool/updates/main/${file}`];
  }

  async #fetch(release: Release, path: string, digest: Digest): Promise<void> {
    if (!this.online) {
      const name = "npm" in release ? release.npm : release.debian;
      throw new Fault(
        "not_set_up",
        `${name} has not been fetched. Run \`cofferdam task check\` on this task while connected.`,
      );
    }
    const { guard, signal } = this.online;
    const urls = await this.#locations(release);
    await withLock(
      `${path}.lock`,
      async () => {
        for (const url of urls) {
          if (existsSync(path)) return;
          guard.allow(url);
          await download(guard, { url, path, digest, signal }).catch((error: unknown) => {
            if (url === urls.at(-1) || !isFault(error, "download_failed")) throw error;
          });
        }
      },
      signal,
    );
  }
}
