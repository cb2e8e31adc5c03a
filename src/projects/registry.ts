import { asFault, type Fault } from "../base/errors.js";
import type { StoredPackages } from "../ecosystems/component.js";
import { PROTOCOLS } from "../ecosystems/index.js";
import { PackageIndex } from "../ecosystems/package-index.js";
import { REGISTRY_URL } from "../ecosystems/protocol.js";
import type { RegistryAnswer, RegistryHandler } from "../net/registry-server.js";
import type { Upstreams } from "../net/site-mirrors.js";

/** Where packages come from: the store and, behind it, the registries that the host may reach. */
export interface PackageSources {
  storedPackages: StoredPackages;
  upstreams: Upstreams;
}

/** All that a project's sandboxes can reach. It answers for every ecosystem, and notes what was asked of it. */
export class Registry implements RegistryHandler {
  readonly indexes: PackageIndex[];
  /** Hosts that something in a sandbox tried to reach, and that are no registries. */
  readonly refusedHosts = new Set<string>();
  /** The last failure that was reported, for a caller that hears of it only as text. */
  reported: Fault | undefined;
  #fault: Fault | undefined;

  /** `aliases` are the hosts that a project's files name as its own registry, which we then stand in for. */
  constructor(
    { storedPackages, upstreams }: PackageSources,
    private readonly aliases: { ecosystem: string; hosts: string[] } = { ecosystem: "", hosts: [] },
  ) {
    this.indexes = PROTOCOLS.map((protocol) => new PackageIndex(protocol, storedPackages, upstreams[protocol.kind]));
  }

  index(ecosystem: string): PackageIndex {
    const index = this.indexes.find(({ protocol }) => protocol.ecosystem === ecosystem);
    if (!index) throw new Error(`no registry is served for ${ecosystem}`);
    return index;
  }

  #indexAt(host: string): PackageIndex | undefined {
    const index =
      this.indexes.find(({ protocol }) => protocol.hosts.includes(host)) ??
      (this.aliases.hosts.includes(host) ? this.index(this.aliases.ecosystem) : undefined);
    if (!index) this.refusedHosts.add(host);
    return index;
  }

  answersFor(host: string): boolean {
    return this.#indexAt(host) !== undefined;
  }

  async answer(url: URL): Promise<RegistryAnswer | undefined> {
    const path = decodeURIComponent(url.pathname).slice(1);
    const isOwn = url.origin === REGISTRY_URL;
    const index = isOwn
      ? this.indexes.find(({ protocol }) => path.startsWith(`${protocol.kind}/`))
      : this.#indexAt(url.hostname);
    try {
      return await index?.protocol.serve(isOwn ? path.slice(path.indexOf("/") + 1) : path, index, url);
    } catch (error) {
      this.#fault ??= asFault(error);
      return undefined;
    }
  }

  /** To a tool, a failure of ours looks like a missing package, so call this after running one. */
  throwIfFailed(): void {
    const fault = this.#fault;
    this.#fault = undefined;
    this.reported = fault ?? this.reported;
    if (fault) throw fault;
  }

  /** How many packages the store has lacked so far, and how many requests for those have failed. */
  get misses(): { packages: number; requests: number } {
    return {
      packages: this.indexes.reduce((sum, { missed }) => sum + missed.size, 0),
      requests: this.indexes.reduce((sum, { missedRequests }) => sum + missedRequests, 0),
    };
  }
}
