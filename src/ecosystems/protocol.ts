import type { Digest } from "../net/download.js";
import type { RegistryAnswer } from "../net/registry-server.js";
import type { RegistryKind } from "../net/site-mirrors.js";
import type { Upstream } from "../net/upstream.js";
import { LOOPBACK_PORT } from "../sandbox/sandbox.js";
import type { Package, ReleaseRecord } from "./component.js";
import type { PackageIndex } from "./package-index.js";

/** As a sandbox sees it. Each protocol answers under its kind, such as /maven. */
export const REGISTRY_URL = `http://127.0.0.1:${LOOPBACK_PORT}`;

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
  /** Whether a file changes under its name, so that a stored copy serves only where there is no registry. */
  changes?(filename: string): boolean;
  /** Whether a release is for other platforms alone. A lockfile lists those, and no install fetches them. */
  isForeign?(record: unknown): boolean;
}

export const json = (value: unknown, type = "application/json"): RegistryAnswer => ({
  type,
  body: JSON.stringify(value),
});
export const plain = (body: string | Buffer): RegistryAnswer => ({ type: "text/plain", body });

/** Shell lines that send a tool's HTTPS to our registry, and make it trust that. */
export function proxyEnvironment(authority: string): string[] {
  const proxies = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "YARN_HTTPS_PROXY", "YARN_HTTP_PROXY"];
  const trusting = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE"];
  return [
    ...proxies.map((name) => `export ${name}=${REGISTRY_URL}`),
    "export no_proxy=127.0.0.1,localhost NO_PROXY=127.0.0.1,localhost",
    ...trusting.map((name) => `export ${name}=${authority}`),
  ];
}
