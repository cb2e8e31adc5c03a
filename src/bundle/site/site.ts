import type { KeyObject } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { Fault, isFault } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { parsedAt } from "../../eval/files.js";
import { fingerprintOf } from "../../evidence/dsse.js";
import { isRoot } from "../../setup/packages.js";
import { parseManifest } from "../bundle.js";
import { pemOf, readPublicKeys } from "../keys.js";
import { type BundleManifest, MANIFEST } from "../manifest.js";

export const settingsSchema = z.object({
  format: z.literal(1),
  home: z.string(),
  /** The service's account. Null for an installation that runs in the foreground. */
  account: z.string().nullable(),
  /** Null: whichever Cofferdam finds. */
  engine: z.string().nullable(),
  host: z.string(),
  port: z.int(),
  cpu: z.boolean(),
});
export type InstallSettings = z.infer<typeof settingsSchema>;

/** Made just before a change of release, with the number of the audit log's last entry. */
const backupSchema = z.object({ path: z.string(), entry: z.int() }).nullable();

const recordSchema = z.object({
  format: z.literal(1),
  /** The application's bundle comes first. */
  bundles: z.array(z.object({ name: z.string(), id: z.string(), signer: z.string() })),
  /** The ids of bundles that later ones have replaced. */
  superseded: z.array(z.string()),
  previous: z.int().nullable(),
  backup: backupSchema,
  /** The last release with another application. Rolling back to it must stay possible after content updates. */
  fallback: z.object({ release: z.int(), backup: backupSchema }).nullable(),
});
export type InstalledReleaseRecord = z.infer<typeof recordSchema>;

/** A bundle as a release keeps it. */
export type InstalledBundle = InstalledReleaseRecord["bundles"][number] & {
  manifest: BundleManifest;
  documents: Map<string, Buffer>;
};
export interface InstalledRelease extends Omit<InstalledReleaseRecord, "bundles"> {
  number: number;
  folder: string;
  bundles: InstalledBundle[];
}

/** All that an installation makes in its prefix. */
export const OWN =
  /^(bin|objects|releases|current(\.next)?|(site\.json|trust\.pem)(\..*\.partial)?|install\.lock|\.boot\..*)$/;

/** One installation: read-only releases under a prefix, and the link `current` to one of them. */
export class Site {
  readonly prefix: string;

  constructor(given: string | undefined) {
    this.prefix = resolve(given || (isRoot() ? "/opt/cofferdam" : join(homedir(), ".local/opt/cofferdam")));
  }

  path(...parts: string[]): string {
    return join(this.prefix, ...parts);
  }

  settings(): InstallSettings | undefined {
    const path = this.path("site.json");
    return existsSync(path) ? parsedAt(path, (text) => settingsSchema.parse(JSON.parse(text))) : undefined;
  }

  /** The settings. Throws if nothing is installed, or if this user may not change the installation. */
  owned(): InstallSettings {
    const settings = this.settings();
    if (!settings) throw new Fault("usage", `Nothing is installed in ${this.prefix}. Give --prefix.`);
    if (settings.account && !isRoot())
      throw new Fault("forbidden", `${this.prefix} holds a service. Run this as root.`);
    return settings;
  }

  trusted(): KeyObject[] {
    return existsSync(this.path("trust.pem")) ? readPublicKeys(this.path("trust.pem")) : [];
  }

  trust(keys: KeyObject[]): Promise<void> {
    const distinct = new Map(keys.map((key) => [fingerprintOf(key), pemOf(key)]));
    return writeAtomically(this.path("trust.pem"), [...distinct.values()].join(""));
  }

  #record(folder: string): InstalledReleaseRecord | undefined {
    const path = join(folder, "release.json");
    return existsSync(path) ? parsedAt(path, (text) => recordSchema.parse(JSON.parse(text))) : undefined;
  }

  release(number: number | null): InstalledRelease | undefined {
    const folder = this.path("releases", String(number));
    const record = this.#record(folder);
    if (!record) return undefined;
    const bundles = record.bundles.map((bundle) => {
      const place = join(folder, "bundles", bundle.name);
      const names = existsSync(place) ? readdirSync(place) : [];
      const documents = new Map(names.map((name) => [name, readFileSync(join(place, name))]));
      const path = join(place, MANIFEST);
      const bytes = documents.get(MANIFEST);
      if (!bytes || sha256(bytes) !== bundle.id)
        throw new Fault(
          "input_malformed",
          `${path} is damaged. Install that ${bundle.name} bundle again to repair it.`,
        );
      return { ...bundle, documents, manifest: parseManifest(bytes, path) };
    });
    return { ...record, number: Number(number), folder, bundles };
  }

  current(): InstalledRelease | undefined {
    return existsSync(this.path("current"))
      ? this.release(Number(basename(readlinkSync(this.path("current")))))
      : undefined;
  }

  /** Where a rollback may lead, the nearest first. A damaged release is skipped rather than treated as an error. */
  rollbackTargets(): { release: InstalledRelease; backup: InstalledReleaseRecord["backup"] }[] {
    const { previous = null, backup = null, fallback = null } = this.current() ?? {};
    return [{ release: previous, backup }, ...(fallback ? [fallback] : [])].flatMap((target) => {
      try {
        const release = this.release(target.release);
        return release ? { ...target, release } : [];
      } catch (error) {
        if (isFault(error, "input_malformed")) return [];
        throw error;
      }
    });
  }

  /** Restores what the current release keeps of a bundle's small files. */
  async repairDocuments({ id, documents }: Pick<InstalledBundle, "id" | "documents">): Promise<void> {
    const installed = this.#record(this.path("current"))?.bundles.find((each) => each.id === id);
    for (const [name, bytes] of installed ? documents : []) {
      const path = this.path("current/bundles", installed?.name ?? "", name);
      if (!existsSync(path) || !bytes.equals(readFileSync(path))) await writeAtomically(path, bytes);
    }
  }

  locked<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return withLock(this.path("install.lock"), work, signal);
  }
}
