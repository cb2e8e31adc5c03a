import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { withoutTopFolder } from "../../base/archive.js";
import { Fault, isFault } from "../../base/errors.js";
import { packaged, requireSpace } from "../../base/files.js";
import { hashFile } from "../../base/hash.js";
import { withSpool } from "../../base/spool.js";
import { hashTree, piecesOf, readFolder } from "../../base/tree.js";
import { type IntakeContext, type LoadedBundle, spooled, type Upload } from "../../cases/intake/context.js";
import { resumeWaiting } from "../../cases/waiting.js";
import { foldersIn } from "../../eval/files.js";
import { Bundle, Damaged } from "../bundle.js";
import { PACKAGE_FILES } from "../carried-packages.js";
import { parsePublicKeys } from "../keys.js";
import { placesIn, titleOf } from "../manifest.js";
import { Site } from "../site/site.js";
import type { ReadObject } from "./packages.js";
import { loadImages } from "./prepare.js";
import { type Taken, takeSupplies, takeTaskSources } from "./supplies.js";

const TASKS = "app/appliance/tasks";
/** The kinds that an uploaded bundle may load, since any analyst can also import them directly. */
const SUPPLIES = ["registry", "feeds", "packages", "fixes"];
/** These decide verdicts, so they come in only from the command line. */
const TASKS_AND_IMAGES = ["app", "archives", "images"];

const kindOf = (path: string): string => path.replace(/\/.*/s, "");

async function withScratch<T>({ caseStore }: IntakeContext, use: (folder: string) => Promise<T>): Promise<T> {
  await mkdir(join(caseStore.home, "scratch"), { recursive: true });
  const folder = await mkdtemp(join(caseStore.home, "scratch", "bundle-"));
  return use(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** Returns the paths that a delta leaves out. */
async function layOut(
  bundle: Bundle,
  folder: string,
  kinds: string[],
  read: ReadObject,
  signal: AbortSignal,
): Promise<string[]> {
  const { files, links } = bundle.manifest;
  const isWanted = (path: string): boolean => kinds.includes(kindOf(path)) && !path.startsWith(PACKAGE_FILES);
  const absent: string[] = [];
  for (const [name, { sha256, executable }] of Object.entries(files).filter(([path]) => isWanted(path))) {
    const pieces = read(sha256);
    if (!pieces) {
      absent.push(name);
      continue;
    }
    const path = join(folder, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, pieces, { mode: executable ? 0o755 : 0o644 });
    if ((await hashFile(path)) !== sha256)
      throw new Damaged([`${name} fails its hash.`, ...(await bundle.problems(signal))]);
  }
  for (const [name, target] of Object.entries(links).filter(([path]) => isWanted(path))) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await symlink(target, join(folder, name));
  }
  return absent;
}

/** A task that the site has already is never replaced, since it may have been edited. */
async function takeTasks(folder: string, home: string, { arrivals, warnings }: Taken): Promise<void> {
  await takeTaskSources(folder, home);
  for (const name of foldersIn(join(folder, TASKS))) {
    const carried = join(folder, TASKS, name);
    const place = join(home, "tasks", name);
    const existing = [place, packaged(`appliance/tasks/${name}`)].find(existsSync);
    if (existing && hashTree(readFolder(existing)) !== hashTree(readFolder(carried)))
      warnings.push(`The task ${name} was not loaded, as another of that name is in ${dirname(existing)}.`);
    if (existing) continue;
    await mkdir(dirname(place), { recursive: true });
    await rename(carried, place);
    arrivals.hasFixesOrTasks = true;
  }
}

async function load(
  intake: IntakeContext,
  bundle: Bundle,
  kinds: string[],
  say: (step: string) => void,
): Promise<LoadedBundle> {
  const { caseStore, actor, signal } = intake;
  const { manifest, id, signer } = bundle;
  if (manifest.application)
    throw new Fault(
      "usage",
      `${titleOf(manifest)} holds the application. Install it with \`cofferdam bundle install\`.`,
    );
  if (bundle.looksDamaged) await bundle.refuse(signal);
  await requireSpace(
    caseStore.home,
    manifest.volumes.reduce((sum, { bytes }) => sum + bytes, 0),
    "The bundle",
  );
  const places = placesIn(manifest);
  const read: ReadObject = (sha256) => {
    const place = places.get(sha256);
    return place && bundle.read(...place, signal);
  };
  return withScratch(intake, async (folder) => {
    const absent = await layOut(bundle, folder, kinds, read, signal);
    const files = Object.fromEntries(Object.entries(manifest.files).filter(([name]) => !absent.includes(name)));
    const taken = await takeSupplies(intake, { folder, files, read }, { once: false, say }).catch(
      async (error: unknown) => {
        if (!isFault(error, "bundle_refused")) throw error;
        throw new Damaged([...error.message.split("\n"), ...(await bundle.problems(signal))]);
      },
    );
    const isPartial = absent.some((name) => TASKS_AND_IMAGES.includes(kindOf(name)));
    const loaded = isPartial ? SUPPLIES : kinds;
    if (!isPartial) await takeTasks(folder, caseStore.home, taken);
    if (!isPartial && existsSync(join(folder, "images"))) await loadImages(folder, caseStore.home, "after", { say });
    const others = new Set(
      Object.keys(manifest.files)
        .map(kindOf)
        .filter((kind) => !loaded.includes(kind)),
    );
    const skippedWarnings = [...others].map(
      (kind) => `Its ${kind === "app" ? "tasks" : kind} were not loaded. \`cofferdam bundle install\` takes those.`,
    );
    const resumed = resumeWaiting(caseStore, taken.arrivals);
    caseStore.store.audit.record(actor, "bundle.load", titleOf(manifest), { id, signer, resumed });
    return {
      bundle: titleOf(manifest),
      signer,
      packages: taken.packages,
      resumed,
      warnings: [...taken.warnings, ...skippedWarnings],
    };
  });
}

/** Takes a content bundle into a home, and queues the cases that waited for it. */
export function loadBundle(
  intake: IntakeContext,
  folder: string,
  trusted: KeyObject[],
  say: (step: string) => void,
): Promise<LoadedBundle> {
  return load(intake, Bundle.open(folder, trusted), [...SUPPLIES, ...TASKS_AND_IMAGES], say);
}

/** Loads a bundle from an archive of its folder. An installed site trusts its own keys and no other. */
export function loadUploadedBundle(
  intake: IntakeContext,
  { file, key }: { file: Upload; key?: string },
): Promise<LoadedBundle> {
  const siteKeys = new Site(packaged("../../..")).trusted();
  if (siteKeys.length === 0 && !key) throw new Fault("usage", "Give the public key that signed the bundle.");
  const trusted = siteKeys.length > 0 ? siteKeys : parsePublicKeys(key ?? "", "The key");
  return withScratch(intake, async (folder) => {
    await withSpool(folder, async (spool) => {
      await mkdir(join(folder, "bundle"));
      for (const [name, entry] of withoutTopFolder(await spooled(file, spool)))
        if (entry.kind === "file" && !name.includes("/"))
          await writeFile(join(folder, "bundle", name), piecesOf(entry));
    });
    return load(intake, Bundle.open(join(folder, "bundle"), trusted), SUPPLIES, () => undefined);
  });
}
