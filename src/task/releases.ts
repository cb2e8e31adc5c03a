import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { unpackTree, withoutTopFolder, zipEntries } from "../base/archive.js";
import { Fault, isFault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import { type Tree, under, within } from "../base/tree.js";
import { type Digest, download } from "../net/download.js";
import type { Guard } from "../net/guard.js";
import { Registries } from "./registries.js";
import { nameOf, type RegistryRelease } from "./release-schema.js";

const AT_ONCE = 8;

type Pin = Digest | { algorithm: "h1"; hex: string };

function pinOf(release: RegistryRelease): Pin {
  const hexOf = (value: string): string => Buffer.from(value.replace(/^\w+[-:]/, ""), "base64").toString("hex");
  if ("npm" in release) return { algorithm: "sha512", hex: hexOf(release.integrity) };
  return "go" in release ? { algorithm: "h1", hex: hexOf(release.sum) } : { algorithm: "sha256", hex: release.sha256 };
}

/** Go pins a module's files, not its archive, since each proxy may zip them in its own way. */
async function moduleSum(archive: Buffer): Promise<string> {
  const files: [name: Buffer, line: string][] = [];
  for await (const { name, bytes } of zipEntries(archive))
    files.push([Buffer.from(name), `${sha256(bytes)}  ${name}\n`]);
  files.sort(([a], [b]) => a.compare(b));
  return sha256(files.map(([, line]) => line).join(""));
}

async function matches(archive: Buffer, { algorithm, hex }: Pin): Promise<boolean> {
  if (algorithm === "h1") return (await moduleSum(archive).catch(() => "")) === hex;
  return createHash(algorithm).update(archive).digest("hex") === hex;
}

/** Upstream archives, kept in one folder by their hash. Without a guard, it never connects. */
export class Releases {
  #registries: Registries | undefined;

  constructor(
    private readonly folder: string,
    private readonly online?: { guard: Guard; signal: AbortSignal },
  ) {}

  /** Makes sure that the release is here, and returns its path. */
  async path(release: RegistryRelease): Promise<string> {
    const pin = pinOf(release);
    const path = join(this.folder, `${pin.algorithm}-${pin.hex}`);
    if (!existsSync(path)) await this.#download(release, path, pin);
    return path;
  }

  async fetchAll(releases: RegistryRelease[]): Promise<string[]> {
    const paths: string[] = [];
    for (let at = 0; at < releases.length; at += AT_ONCE)
      paths.push(...(await Promise.all(releases.slice(at, at + AT_ONCE).map((each) => this.path(each)))));
    return paths;
  }

  async archive(release: RegistryRelease): Promise<Buffer> {
    const path = await this.path(release);
    const archive = await readFile(path);
    if (await matches(archive, pinOf(release))) return archive;
    await rm(path);
    return this.archive(release);
  }

  async read(release: RegistryRelease): Promise<Tree> {
    return unpackTree(await this.archive(release));
  }

  /** Its files without the archive's own top folder, by their paths under /src. */
  async files(release: RegistryRelease & { into?: string }): Promise<Tree> {
    const whole = await this.read(release);
    const files = "go" in release ? within(release.go, whole) : withoutTopFolder(whole);
    return release.into ? under(release.into, files) : files;
  }

  async #download(release: RegistryRelease, path: string, pin: Pin): Promise<void> {
    if (!this.online) {
      throw new Fault(
        "not_set_up",
        `${nameOf(release)} has not been fetched. Run \`cofferdam task check\` on this task while connected.`,
      );
    }
    const { guard, signal } = this.online;
    this.#registries ??= new Registries(guard, signal);
    const urls = await this.#registries.locate(release);
    const downloadFrom = async (url: string): Promise<void> => {
      guard.allow(url);
      if (pin.algorithm !== "h1") return download(guard, { url, path, digest: pin, signal });
      const unchecked = `${path}.unchecked`;
      await download(guard, { url, path: unchecked, signal });
      if (await matches(await readFile(unchecked), pin)) return rename(unchecked, path);
      await rm(unchecked);
      throw new Fault("hash_mismatch", `${url} does not have the sum that the task gives. The file was discarded.`);
    };
    await withLock(
      `${path}.lock`,
      async () => {
        for (const url of urls) {
          if (existsSync(path)) return;
          await downloadFrom(url).catch((error: unknown) => {
            if (url === urls.at(-1) || !isFault(error, "download_failed")) throw error;
          });
        }
      },
      signal,
    );
  }
}
