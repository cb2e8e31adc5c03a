import { existsSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../../base/errors.js";
import { createAtomically } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { count } from "../../base/text.js";
import type { IntakeContext, Upload } from "../../cases/intake/context.js";
import { addAdvisories } from "../../cases/intake/reports.js";
import { addFix, addPackages } from "../../cases/intake/supplies.js";
import type { BundleAdditions } from "../../cases/waiting.js";
import { byNumber, namesIn } from "../../eval/files.js";
import { PACKAGE_INDEX } from "../carried-packages.js";
import type { Stored } from "../manifest.js";
import { type ReadObject, takePackages } from "./packages.js";

const TAKEN = "taken from bundles";
const FIXES = "fixes from bundles";

/** A bundle's or a release's files, checked and laid out in a folder. */
export interface UnpackedBundle {
  folder: string;
  files: Record<string, Stored>;
  /** For the files of packages, which need not be in the folder. */
  read: ReadObject;
}

export interface Taken {
  arrivals: BundleAdditions;
  /** How many files of packages are new to the store. */
  packages: number;
  warnings: string[];
}

function collectAsWarning(warnings: string[]): (error: unknown) => void {
  return (error) => {
    if (!isFault(error, "input_malformed", "patch_malformed", "usage")) throw error;
    warnings.push(error.message);
  };
}

async function takeFeeds(intake: IntakeContext, files: Upload[], { warnings }: Taken): Promise<void> {
  const { unreadable, skipped } = await addAdvisories(intake, { files });
  warnings.push(...unreadable.map((name) => `No advisory could be read from ${name}.`));
  if (skipped.length > 0)
    warnings.push(
      `The feeds had ${count(skipped.length, "problem")}. The first, in ${skipped[0]?.file}: ${skipped[0]?.reason}`,
    );
}

async function takeArchives(intake: IntakeContext, files: Upload[], taken: Taken): Promise<void> {
  const { packages, skipped } = await addPackages(intake, { files });
  taken.packages += packages.length;
  taken.warnings.push(...skipped.map(({ reason }) => reason));
  for (const { ecosystem } of packages) taken.arrivals.ecosystems.add(ecosystem);
}

async function takeFixes(
  intake: IntakeContext,
  files: Upload[],
  taken: Taken,
  contents: UnpackedBundle,
): Promise<void> {
  const { supplies, store } = intake.caseStore;
  const bundledFixes = store.settings.recall<Record<string, string>>(FIXES) ?? {};
  for (const file of files) {
    const added = await addFix(intake, { advisory: file.name.split("/")[1] ?? "", file }).catch(
      collectAsWarning(taken.warnings),
    );
    if (!added) continue;
    taken.arrivals.hasFixesOrTasks = true;
    // A corrected patch takes the place of the one of its name.
    const [earlier, ...others] = supplies.fixes().filter((fix) => fix.sha256 === bundledFixes[file.name]);
    const isStillBundled = Object.values(contents.files).some((each) => each.sha256 === earlier?.sha256);
    if (earlier && others.length === 0 && !isStillBundled) supplies.remove(intake.actor, earlier.sha256);
    bundledFixes[file.name] = added.sha256;
    store.settings.remember(FIXES, bundledFixes);
  }
}

async function takeRequestedPackages(
  intake: IntakeContext,
  indexes: Upload[],
  taken: Taken,
  { read }: UnpackedBundle,
): Promise<void> {
  for (const { path } of indexes) taken.packages += await takePackages(intake, path, read, taken.arrivals);
}

/** Requested packages come first, since a package that fails its hash refuses the whole bundle. */
const KINDS = [
  { noun: "requested packages", pattern: PACKAGE_INDEX, take: takeRequestedPackages },
  { noun: "feeds", pattern: /^feeds\//, take: takeFeeds },
  { noun: "packages", pattern: /^packages\//, take: takeArchives },
  { noun: "fixes", pattern: /^fixes\//, take: takeFixes },
];

/** With `once`, a file that was taken before is passed over, so that what the site has since removed does not come back. */
export async function takeSupplies(
  intake: IntakeContext,
  contents: UnpackedBundle,
  { once, say }: { once: boolean; say(step: string): void },
): Promise<Taken> {
  const { settings } = intake.caseStore.store;
  const marks = new Set(settings.recall<string[]>(TAKEN));
  const all = Object.entries(contents.files).sort(([a], [b]) => byNumber(a, b));
  const taken: Taken = {
    arrivals: { answered: new Set(), ecosystems: new Set(), hasFixesOrTasks: false },
    packages: 0,
    warnings: [],
  };
  for (const { noun, pattern, take } of KINDS) {
    const fresh = all.flatMap(([name, file]) => {
      const mark = sha256(name + file.sha256).slice(0, 20);
      return pattern.test(name) && !(once && marks.has(mark)) ? { name, mark, path: join(contents.folder, name) } : [];
    });
    if (fresh.length === 0) continue;
    say(`importing the ${noun}`);
    await take(intake, fresh, taken, contents).catch(collectAsWarning(taken.warnings));
    for (const { mark } of fresh) marks.add(mark);
    settings.remember(TAKEN, [...marks]);
  }
  return taken;
}

/** The upstream releases that tasks are built from. */
export async function takeTaskSources(folder: string, home: string): Promise<void> {
  for (const name of namesIn(join(folder, "archives")).filter((each) => !existsSync(join(home, "releases", each))))
    await createAtomically(join(home, "releases", name), (partial) =>
      copyFile(join(folder, "archives", name), partial),
    );
}
