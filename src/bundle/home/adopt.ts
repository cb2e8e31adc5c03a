import { existsSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../../base/errors.js";
import { createAtomically } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { count } from "../../base/text.js";
import type { Clerk, Upload } from "../../cases/intake/clerk.js";
import { addAdvisories } from "../../cases/intake/reports.js";
import { addFix, addPackages } from "../../cases/intake/supplies.js";
import { byNumber, namesIn } from "../../eval/files.js";
import type { Shelf } from "../../model/shelf/shelf.js";
import { titleOf } from "../manifest.js";
import { contentsOf } from "../site/releases.js";
import type { Release, Site } from "../site/site.js";
import { shelveModels } from "./models.js";

const [TAKEN, FIXES, RELEASE] = ["taken from bundles", "fixes from bundles", "release"];

interface Adoption {
  site: Site;
  release: Release;
  clerk: Clerk;
  shelf: Shelf;
  say(step: string): void;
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
      const { supplies } = clerk.desk;
      const brought = settings.recall<Record<string, string>>(FIXES) ?? {};
      for (const file of files) {
        const added = await addFix(clerk, { advisory: file.name.split("/")[1] ?? "", file }).catch(blame);
        if (!added) continue;
        // A corrected patch takes the place of the one of its name.
        const [earlier, ...others] = supplies.fixes().filter((fix) => fix.sha256 === brought[file.name]);
        const isStillBrought = all.some(([, each]) => each.sha256 === earlier?.sha256);
        if (earlier && others.length === 0 && !isStillBrought) supplies.remove(clerk.actor, earlier.sha256);
        brought[file.name] = added.sha256;
        settings.remember(FIXES, brought);
      }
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

/** Brings the home in line with a release. It can be run again. */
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
  return { warnings: [...(await shelveModels(adoption, store.settings)), ...(await takeSupplies(adoption))] };
}
