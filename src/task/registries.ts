import { Fault } from "../base/errors.js";
import { escapeRegExp } from "../base/text.js";
import { fetchText } from "../net/download.js";
import type { Guard } from "../net/guard.js";
import {
  type DebianMirrors,
  debianMirrors,
  goProxy,
  mavenRepository,
  npmRegistry,
  pythonIndex,
} from "../net/mirrors.js";
import type { GitRelease, RegistryRelease } from "./release-schema.js";

/** Knows where each registry keeps a release. */
export class Registries {
  #npm: Promise<string> | undefined;
  #debian: Promise<DebianMirrors> | undefined;

  constructor(
    private readonly guard: Guard,
    private readonly signal: AbortSignal,
  ) {}

  /** The addresses to try, in order. */
  async locate(release: Exclude<RegistryRelease, GitRelease>): Promise<string[]> {
    if ("npm" in release) {
      const at = release.npm.lastIndexOf("@");
      const name = release.npm.slice(0, at);
      const version = release.npm.slice(at + 1);
      this.#npm ??= npmRegistry();
      return [`${await this.#npm}/${name}/-/${name.split("/").at(-1)}-${version}.tgz`];
    }
    if ("pypi" in release) return [await this.#inPythonIndex(release.pypi, release.sha256)];
    if ("maven" in release) {
      const [group = "", artifact, version, ...classifier] = release.maven.split(":");
      const jar = `${[artifact, version, ...classifier].join("-")}.jar`;
      return [[mavenRepository(), ...group.split("."), artifact, version, jar].join("/")];
    }
    if ("go" in release) {
      const escaped = release.go.replace(/[A-Z]/g, (capital) => `!${capital.toLowerCase()}`);
      const proxy = await goProxy();
      // Go's own proxy sends larger modules on to its storage.
      if (proxy === "https://proxy.golang.org") this.guard.allow("https://storage.googleapis.com");
      return [`${proxy}/${escaped.replace("@", "/@v/")}.zip`];
    }
    this.#debian ??= debianMirrors();
    const { main, security } = await this.#debian;
    const source = release.debian.slice(0, release.debian.indexOf("_"));
    const file = `${source.slice(0, source.startsWith("lib") ? 4 : 1)}/${source}/${encodeURIComponent(release.debian)}`;
    return [`${main}/pool/main/${file}`, `${security}/pool/updates/main/${file}`];
  }

  /** A file's address cannot be worked out from its name, so the project's page is searched for its hash. */
  async #inPythonIndex(requirement: string, sha256: string): Promise<string> {
    const project = requirement
      .replace(/==.*/, "")
      .replace(/[-_.]+/g, "-")
      .toLowerCase();
    const address = `${await pythonIndex()}/${project}/`;
    this.guard.allow(address);
    const page = await fetchText(this.guard, address, this.signal);
    const link = new RegExp(`href=["']([^"'#]+)#sha256=${escapeRegExp(sha256)}`).exec(page.text)?.[1];
    if (link) return new URL(link.replaceAll("&amp;", "&"), page.url).href;
    throw new Fault("download_failed", `${address} lists no file of ${requirement} with the sha256 ${sha256}.`);
  }
}
