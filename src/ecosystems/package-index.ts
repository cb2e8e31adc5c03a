import { rm } from "node:fs/promises";
import { packageKey } from "../advisories/advisory.js";
import { Fault } from "../base/errors.js";
import { hashFile } from "../base/hash.js";
import type { Digest } from "../net/download.js";
import type { RegistryAnswer } from "../net/registry-server.js";
import type { RegistryKind } from "../net/site-mirrors.js";
import type { Upstream } from "../net/upstream.js";
import type { Package, ReleaseRecord, StoredPackages } from "./component.js";

import { compareVersions } from "./versions/compare.js";

export interface IndexedRelease extends ReleaseRecord {
  /** Its files in the store, the latest to arrive first. */
  held: Package[];
}

/** What a tool asked for, and neither the store nor a mirror had. */
export interface Miss {
  name: string;
  version?: string;
  filename?: string;
}

function memoised<T>(cache: Map<string, Promise<T>>, key: string, make: () => Promise<T>): Promise<T> {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** One ecosystem's packages: those in the store and, behind it, those of a real registry. It notes what is used. */
export class PackageIndex {
  /** Hides releases from the tools, so that they move to the one that is meant. */
  view: ((name: string, version: string) => boolean) | undefined;
  /**
   * True while a tool writes a lockfile: it is shown every platform's files. An install sees only the available ones.
   */
  isLocking = false;
  readonly used = new Map<string, Package>();
  /** Releases whose record alone was needed, by name and version. */
  readonly described = new Map<string, { name: string; version: string }>();
  readonly missed = new Map<string, Miss>();
  missedRequests = 0;
  readonly #listings = new Map<string, Promise<ReleaseRecord[]>>();
  readonly #fetches = new Map<string, Promise<Package | undefined>>();

  constructor(
    readonly protocol: RegistryProtocol,
    private readonly storedPackages: StoredPackages,
    readonly upstream: Upstream | undefined,
  ) {}

  #key(name: string): string {
    return packageKey(this.protocol.ecosystem, name);
  }

  #listing(name: string): Promise<ReleaseRecord[]> {
    const { upstream, protocol } = this;
    if (!upstream) return Promise.resolve([]);
    return memoised(this.#listings, this.#key(name), () => protocol.list(name, upstream));
  }

  #stored(name: string): Map<string, IndexedRelease> {
    const { ecosystem } = this.protocol;
    const records = this.storedPackages.recordsOf(ecosystem, name);
    const releases = new Map<string, IndexedRelease>(records.map((each) => [each.version, { ...each, held: [] }]));
    for (const file of this.storedPackages.releasesOf(ecosystem, name).toReversed()) {
      const release = releases.get(file.version) ?? { version: file.version, record: undefined, held: [] };
      release.held.push(file);
      releases.set(file.version, release);
    }
    return releases;
  }

  /** In ascending order, whatever the view. */
  async releases(name: string): Promise<IndexedRelease[]> {
    const { protocol } = this;
    const releases = this.#stored(name);
    for (const [version, { held, record }] of releases)
      if (held.length === 0 && !protocol.isForeign?.(record)) releases.delete(version);
    for (const listed of await this.#listing(name))
      releases.set(listed.version, { ...listed, held: releases.get(listed.version)?.held ?? [] });
    return [...releases.values()].sort((a, b) => compareVersions(protocol.ecosystem, a.version, b.version) ?? 0);
  }

  /** The versions that can be installed. */
  async versions(name: string): Promise<string[]> {
    const { protocol } = this;
    const hasArchive = (release: IndexedRelease | undefined): boolean =>
      !!release?.held.some(({ filename }) => protocol.isArchive(filename));
    const redirected = protocol.archivesUnder && this.#stored(protocol.archivesUnder(name));
    const isStored = (release: IndexedRelease): boolean =>
      hasArchive(release) || hasArchive(redirected?.get(release.version));
    return (await this.releases(name)).filter((each) => this.upstream || isStored(each)).map(({ version }) => version);
  }

  /** What a tool is shown. */
  async shown(name: string): Promise<IndexedRelease[]> {
    const releases = await this.releases(name);
    if (releases.length === 0) this.miss({ name });
    return releases.filter(({ version }) => this.view?.(this.#key(name), version) ?? true);
  }

  miss(miss: Miss): void {
    this.missedRequests++;
    this.missed.set([miss.name, miss.version, miss.filename].join(" "), miss);
  }

  /** Stores what the index says of a release whose files are not needed. */
  describe(name: string, release: ReleaseRecord): void {
    this.storedPackages.keepRecord(this.protocol.ecosystem, name, { version: release.version, record: release.record });
    this.described.set(`${name} ${release.version}`, { name, version: release.version });
  }

  async #fetch(file: FileName, upstream: Upstream): Promise<Package | undefined> {
    const { protocol, storedPackages } = this;
    const listing = protocol.locatesByRecord ? await this.#listing(file.name) : [];
    const listed = listing.find(({ version }) => version === file.version);
    const place = await protocol.locate(file, upstream, listed?.record);
    if (!place) return undefined;
    const path = await storedPackages.scratchPath();
    try {
      if (!(await upstream.save(place.path, path))) return undefined;
      const { digest } = place;
      if (digest && (await hashFile(path, digest.algorithm)) !== digest.hex)
        throw new Fault(
          "hash_mismatch",
          `${file.name} ${file.version} was refused: ${file.filename} does not have the ${digest.algorithm} hash that its registry gives.`,
        );
      if (listed) storedPackages.keepRecord(protocol.ecosystem, file.name, listed);
      return await storedPackages.keepFile({ ...file, ecosystem: protocol.ecosystem }, path);
    } finally {
      await rm(path, { force: true });
    }
  }

  /** From the store, or else from the registry behind it. A file that neither has is not yet a miss. */
  async find(file: FileName): Promise<Package | undefined> {
    const { protocol, upstream } = this;
    const release = this.#stored(file.name).get(file.version);
    const stored = release?.held.find((each) => protocol.isFile(each, file.filename, release.record));
    // A file that a person supplied has no record, and a bundle must carry one.
    const isWhole = stored && !(protocol.locatesByRecord && release?.record === undefined);
    const key = [file.name, file.version, file.filename].join(" ");
    const mustFetch = upstream && (!isWhole || protocol.changes?.(file.filename));
    const fetched = mustFetch ? await memoised(this.#fetches, key, () => this.#fetch(file, upstream)) : undefined;
    const found = fetched ?? stored;
    if (found) this.use(found);
    return found;
  }

  use(file: Package): void {
    this.used.set([file.name, file.version, file.filename].join(" "), file);
  }

  /** The stored file, once it has been checked against its hash. */
  open(file: Package): Promise<{ path: string; bytes: number }> {
    this.use(file);
    return this.storedPackages.open(file);
  }

  async serveFile(file: FileName): Promise<RegistryAnswer | undefined> {
    const found = await this.find(file);
    if (!found) this.miss(file);
    return found && this.open(found);
  }
}

export type FileName = Pick<Package, "name" | "version" | "filename">;

/** How one kind of registry is served from the package store, and how the store is filled from a real one. */
export interface RegistryProtocol {
  ecosystem: string;
  kind: RegistryKind;
  /** Where its tools expect the public registry, if lockfiles record that. */
  hosts: string[];
  /** `path` is decoded, and has no leading slash. */
  serve(path: string, index: PackageIndex, url: URL): Promise<RegistryAnswer | undefined>;
  /** Each release of a package, with what the index says of it. */
  list(name: string, upstream: Upstream): Promise<ReleaseRecord[]>;
  /** Whether `locate` needs a release's record. */
  locatesByRecord: boolean;
  locate(file: FileName, upstream: Upstream, record: unknown): Promise<{ path: string; digest?: Digest } | undefined>;
  /** Whether a stored file is the one of that name. One that a person supplied may be called anything. */
  isFile(stored: Package, filename: string, record: unknown): boolean;
  /** Whether a file is the release itself, and not only a description of it. */
  isArchive(filename: string): boolean;
  /** Another package that may hold this one's archives, at the same version. */
  archivesUnder?(name: string): string;
  /** Whether a file changes under its name, so that a stored copy serves only where there is no registry. */
  changes?(filename: string): boolean;
  /** Whether a release is for other platforms alone. A lockfile lists those, and no install fetches them. */
  isForeign?(record: unknown): boolean;
}
