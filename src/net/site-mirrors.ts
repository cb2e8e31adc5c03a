import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Fault, messageOf } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";
import type { Guard } from "./guard.js";
import { condaChannel, debianMirrors, goProxy, mavenRepository, npmRegistry, pythonIndex } from "./mirrors.js";
import { Upstream } from "./upstream.js";

export const REGISTRY_KINDS = ["npm", "pypi", "maven", "go", "cargo", "conda", "debian"] as const;
export type RegistryKind = (typeof REGISTRY_KINDS)[number];
export type Upstreams = Partial<Record<RegistryKind, Upstream>>;

const mirrorSchema = z.object({
  urls: z.array(z.url({ protocol: /^https?$/ })).min(1),
  user: z.string().optional(),
  /** With no user, a bearer token. */
  secret: z.string().optional(),
  ca: z.string().optional(),
});
export type Mirror = z.infer<typeof mirrorSchema>;
export type Mirrors = Partial<Record<RegistryKind, Mirror>>;

/** A file of its own, so that no backup, log or page holds a login. */
const fileIn = (home: string): string => join(home, "mirrors.json");

export function readMirrors(home: string): Mirrors {
  if (!existsSync(fileIn(home))) return {};
  try {
    return z.partialRecord(z.enum(REGISTRY_KINDS), mirrorSchema).parse(JSON.parse(readFileSync(fileIn(home), "utf8")));
  } catch (error) {
    throw new Fault(
      "not_set_up",
      `${fileIn(home)} cannot be read. Delete it, and name the mirrors again. ${messageOf(error)}`,
    );
  }
}

export function writeMirrors(home: string, mirrors: Mirrors): Promise<void> {
  return writeAtomically(fileIn(home), JSON.stringify(mirrors, null, 2), 0o600);
}

function authorizationOf({ user, secret }: Mirror): string | undefined {
  if (secret === undefined) return undefined;
  return user === undefined ? `Bearer ${secret}` : `Basic ${Buffer.from(`${user}:${secret}`).toString("base64")}`;
}

/** The mirrors that the site has named, and nothing else. */
export function siteUpstreams(home: string, guard: Guard, signal: AbortSignal): Upstreams {
  const entries = Object.entries(readMirrors(home)).map(([kind, mirror]) => {
    const address = { urls: mirror.urls, ca: mirror.ca, authorization: authorizationOf(mirror), connected: false };
    return [kind, new Upstream(guard, address, signal)];
  });
  return Object.fromEntries(entries);
}

const MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2";
const BESIDE_CENTRAL = ["https://plugins.gradle.org/m2", "https://dl.google.com/dl/android/maven2"];

/** For the connected side: the machine's own package sources, where the home names no mirror. */
export async function connectedUpstreams(home: string, guard: Guard, signal: AbortSignal): Promise<Upstreams> {
  const debian = await debianMirrors();
  const maven = mavenRepository();
  const isCentralByDefault = maven === MAVEN_CENTRAL && !process.env.COFFERDAM_MAVEN_MIRROR;
  const urls: Record<RegistryKind, string[]> = {
    npm: [await npmRegistry()],
    pypi: [await pythonIndex()],
    maven: isCentralByDefault ? [maven, ...BESIDE_CENTRAL] : [maven],
    go: [await goProxy()],
    cargo: ["https://index.crates.io"],
    conda: [condaChannel()],
    debian: [debian.main, debian.security],
  };
  const own = REGISTRY_KINDS.map((kind) => [kind, new Upstream(guard, { urls: urls[kind], connected: true }, signal)]);
  return { ...Object.fromEntries(own), ...siteUpstreams(home, guard, signal) };
}
