import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { IntakeContext } from "../../cases/intake/context.js";
import { resumeWaiting } from "../../cases/waiting.js";
import type { ModelStore } from "../../model/storage/model-store.js";
import { PACKAGE_FILES } from "../carried-packages.js";
import { titleOf } from "../manifest.js";
import { contentsOf } from "../site/releases.js";
import type { InstalledRelease, Site } from "../site/site.js";
import { linkModels } from "./models.js";
import { takeSupplies, takeTaskSources, type UnpackedBundle } from "./supplies.js";

const RELEASE = "release";

interface AdoptOptions {
  site: Site;
  release: InstalledRelease;
  intake: IntakeContext;
  modelStore: ModelStore;
  say(step: string): void;
}

/** Brings the home in line with a release. It can be run again. */
export async function adopt(options: AdoptOptions): Promise<{ warnings: string[] }> {
  const { release, intake, say } = options;
  const { home, store } = intake.caseStore;
  const bundles = release.bundles.map(({ manifest, id, signer }) => ({ bundle: titleOf(manifest), id, signer }));
  if (JSON.stringify(store.settings.recall(RELEASE)) !== JSON.stringify(bundles))
    store.audit.atomically(() => {
      store.audit.record(intake.actor, "bundle.install", `release ${release.number}`, { bundles });
      store.settings.remember(RELEASE, bundles);
    });
  say("linking the models and the tasks' sources");
  await takeTaskSources(release.folder, home);
  const modelWarnings = await linkModels(options, store.settings);
  const contents: UnpackedBundle = {
    folder: release.folder,
    files: contentsOf(release.bundles).files,
    read: (sha256) => createReadStream(join(release.folder, PACKAGE_FILES, sha256)),
  };
  const { arrivals, warnings } = await takeSupplies(intake, contents, { once: true, say });
  resumeWaiting(intake.caseStore, arrivals);
  return { warnings: [...modelWarnings, ...warnings] };
}
