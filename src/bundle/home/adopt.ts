import { existsSync } from "node:fs";
import { copyFile, mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../../base/errors.js";
import { createAtomically } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { count } from "../../base/text.js";
import type { Clerk, Upload } from "../../cases/intake/clerk.js";
import { addAdvisories } from "../../cases/intake/reports.js";
import { addFix, addPackages } from "../../cases/intake/supplies.js";
import { byNumber, foldersIn, namesIn, parsedAt } from "../../eval/files.js";
import { Shelf } from "../../model/shelf/shelf.js";
import { titleOf } from "../manifest.js";
import { Objects } from "../site/objects.js";
import { contentsOf } from "../site/releases.js";
import type { Release, Site } from "../site/site.js";

const [TAKEN, DEFAULT_MODEL, RELEASE] = ["taken from bundles", "default model of the bundle", "release"];

interface Adoption {
  site: Site;
  release: Release;
  clerk: Clerk;
  shelf: Shelf;
  say(step: string): void;
}

/** The weights stay in the prefix, where the service cannot change them, and the shelf links to them. */
async function shelveModels({ site, release, shelf, clerk }: Adoption): Promise<string[]> {
  const warnings: string[] = [];
  await mkdir(shelf.folder, { recursive: true });
  for (const id of foldersIn(join(release.folder, "models"))) {
    const {
      format: _,
      sha256: __,
      files = [],
      ...details
    } = new Shelf(join(release.folder, "models", id)).record("record") ?? {};
    const staged = files.map((file) => ({ ...file, from: join(shelf.folder, `${file.name}.link`) }));
    for (const { from, sha256: hash } of staged) {
      await rm(from, { force: true });
      await symlink(new Objects(site).path(hash), from);
    }
    await shelf
      .locked(id, () => shelf.add(id, staged, details))
      .catch(async (error: unknown) => {
        if (!isFault(error, "usage")) throw error;
        for (const { from } of staged) await rm(from);
        warnings.push(`The bundle's ${id} was left out. ${error.message}`);
      });
  }
  // A default that the site chose itself stays.
  const { settings } = clerk.desk.store;
  const named = join(release.folder, "models/default.json");
  const wanted = existsSync(named) ? parsedAt(named, (text) => String(JSON.parse(text).id)) : undefined;
  if (wanted && [undefined, settings.recall(DEFAULT_MODEL)].includes(shelf.defaultId()))
    await shelf.makeDefault(wanted);
  settings.remember(DEFAULT_MODEL, wanted ?? null);
  return warnings;
}

/** Each file is taken in once, so what the site has since removed does not come back. */
async function takeSupplies({ release, clerk, say }: Adoption): Promise<string[]> {
  const { settings } = clerk.desk.store;
  const taken = new Set(settings.recall<string[]>(TAKEN));
  const all = Object.entries(contentsOf(release.bundles).files).sort(([a], [b]) => byNumber(a, b));
  const warnings: string[] = [];
  const blame = (error: unknown): void => {
    if (!isFault(error, "input_malformed", "patch_malformed", "usage")) throw error;
    warnings.push(error.message);
  };
  const takers = {
    async feeds(files: Upload[]) {
      const { unreadable, skipped } = await addAdvisories(clerk, { files });
      warnings.push(...unreadable.map((name) => `No advisory could be read from ${name}.`));
      if (skipped.length > 0)
        warnings.push(
          `The feeds had ${count(skipped.length, "problem")}. The first, in ${skipped[0]?.file}: ${skipped[0]?.reason}`,
        );
    },
    async packages(files: Upload[]) {
      warnings.push(...(await addPackages(clerk, { files })).skipped.map(({ reason }) => reason));
    },
    async fixes(files: Upload[]) {
      for (const file of files) await addFix(clerk, { advisory: file.name.split("/")[1] ?? "", file }).catch(blame);
    },
  };
  for (const [kind, take] of Object.entries(takers)) {
    const fresh = all.flatMap(([name, file]) => {
      const mark = sha256(name + file.sha256).slice(0, 20);
      return name.startsWith(`${kind}/`) && !taken.has(mark) ? { name, mark, path: join(release.folder, name) } : [];
    });
    if (fresh.length === 0) continue;
    say(`importing the ${kind}`);
    await take(fresh).catch(blame);
    for (const { mark } of fresh) taken.add(mark);
    settings.remember(TAKEN, [...taken]);
  }
  return warnings;
}

/** Brings the home in line with a release. It only adds, and can be run again. */
export async function adopt(adoption: Adoption): Promise<{ warnings: string[] }> {
  const { release, clerk, say } = adoption;
  const { home, store } = clerk.desk;
  const bundles = release.bundles.map(({ manifest, id, signer }) => ({ bundle: titleOf(manifest), id, signer }));
  if (JSON.stringify(store.settings.recall(RELEASE)) !== JSON.stringify(bundles))
    store.audit.atomically(() => {
      store.audit.record(clerk.actor, "bundle.install", `release ${release.number}`, { bundles });
      store.settings.remember(RELEASE, bundles);
    });
  say("linking the models and the tasks' sources");
  for (const name of namesIn(join(release.folder, "archives")).filter(
    (each) => !existsSync(join(home, "releases", each)),
  ))
    await createAtomically(join(home, "releases", name), (partial) =>
      copyFile(join(release.folder, "archives", name), partial),
    );
  return { warnings: [...(await shelveModels(adoption)), ...(await takeSupplies(adoption))] };
}
