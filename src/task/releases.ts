import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTree, unpackTree, withoutTopFolder, zipEntries } from "../base/archive.js";
import { Fault, isFault } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import { hashTree, type Tree, under, within } from "../base/tree.js";
import { Repository } from "../ecosystems/git/repository.js";
import { type Digest, download } from "../net/download.js";
import type { Guard } from "../net/guard.js";
import { Registries } from "./registries.js";
import { type GitRelease, nameOf, type RegistryRelease } from "./release-schema.js";

const AT_ONCE = 8;

type Pin = Digest | { algorithm: "h1"; hex: string } | { algorithm: "tree"; hex: string };

/** A commit is pinned by its files, since no forge promises to pack them in the same way twice. */
const COMMIT_FOLDER = "commit";
const commitHash = (tree: Tree): string => hashTree(new Map([...tree].filter(([, { kind }]) => kind !== "folder")));

function pinOf(release: RegistryRelease): Pin {
  const hexOf = (value: string): string => Buffer.from(value.replace(/^\w+[-:]/, ""), "base64").toString("hex");
  if ("npm" in release) return { algorithm: "sha512", hex: hexOf(release.integrity) };
  if ("git" in release) return { algorithm: "tree", hex: release.sha256 };
  return "go" in release ? { algorithm: "h1", hex: hexOf(release.sum) } : { algorithm: "sha256", hex: release.sha256 };
}

/** Go pins a module's files, not its archive, since each proxy may zip them in its own way. */
export async function moduleSum(archive: Buffer): Promise<string> {
  const files: [name: Buffer, line: string][] = [];
  for await (const { name, bytes } of zipEntries(archive))
    files.push([Buffer.from(name), `${sha256(bytes)}  ${name}\n`]);
  files.sort(([a], [b]) => a.compare(b));
  return sha256(files.map(([, line]) => line).join(""));
}

async function matches(archive: Buffer, { algorithm, hex }: Pin): Promise<boolean> {
  if (algorithm === "h1") return (await moduleSum(archive).catch(() => "")) === hex;
  if (algorithm === "tree")
    return commitHash(within(COMMIT_FOLDER, await unpackTree(archive).catch(() => new Map()))) === hex;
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

  /** Keeps the files of a commit, and returns the name and hash by which a task takes them. */
  async keepCommit(address: string, commit: string, tree: Tree): Promise<GitRelease> {
    const hex = commitHash(tree);
    await mkdir(this.folder, { recursive: true });
    await writeAtomically(join(this.folder, `tree-${hex}`), gzipSync(await packTree(under(COMMIT_FOLDER, tree))));
    return { git: `${address}@${commit}`, sha256: hex };
  }

  async #fetchCommit(release: GitRelease, signal: AbortSignal): Promise<void> {
    const [address = "", commit = ""] = release.git.split("@");
    await mkdir(this.folder, { recursive: true });
    const clone = await mkdtemp(join(this.folder, ".clone-"));
    try {
      const tree = await (await Repository.fetch(address, commit, clone, signal)).tree(commit);
      if (commitHash(tree) !== release.sha256)
        throw new Fault("hash_mismatch", `The files of ${release.git} do not have the hash that the task gives.`);
      await this.keepCommit(address, commit, tree);
    } catch (error) {
      signal.throwIfAborted();
      if (!isFault(error, "program_failed")) throw error;
      throw new Fault("download_failed", `${release.git} could not be fetched: ${error.message}`);
    } finally {
      await rm(clone, { recursive: true, force: true });
    }
  }

  async #download(release: RegistryRelease, path: string, pin: Pin): Promise<void> {
    if (!this.online) {
      throw new Fault(
        "not_set_up",
        `${nameOf(release)} has not been fetched. Run \`cofferdam task check\` on this task while connected.`,
      );
    }
    const { guard, signal } = this.online;
    if ("git" in release) return this.#fetchCommit(release, signal);
    this.#registries ??= new Registries(guard, signal);
    const urls = await this.#registries.locate(release);
    const downloadFrom = async (url: string): Promise<void> => {
      guard.allow(url);
      if (pin.algorithm !== "h1" && pin.algorithm !== "tree")
        return download(guard, { url, path, digest: pin, signal });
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
