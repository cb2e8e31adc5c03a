import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Clerk } from "../../cases/intake/clerk.js";
import { resumeWaiting } from "../../cases/waiting.js";
import type { Shelf } from "../../model/shelf/shelf.js";
import { PACKAGE_FILES } from "../carried-packages.js";
import { titleOf } from "../manifest.js";
import { contentsOf } from "../site/releases.js";
import type { Release, Site } from "../site/site.js";
import { shelveModels } from "./models.js";
import { type Contents, takeSupplies, takeTaskSources } from "./supplies.js";

const RELEASE = "release";

interface Adoption {
  site: Site;
  release: Release;
  clerk: Clerk;
  shelf: Shelf;
  say(step: string): void;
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
  await takeTaskSources(release.folder, home);
  const ofModels = await shelveModels(adoption, store.settings);
  const contents: Contents = {
    folder: release.folder,
    files: contentsOf(release.bundles).files,
    read: (sha256) => createReadStream(join(release.folder, PACKAGE_FILES, sha256)),
  };
  const { arrivals, warnings } = await takeSupplies(clerk, contents, { once: true, say });
  resumeWaiting(clerk.desk, arrivals);
  return { warnings: [...ofModels, ...warnings] };
}
