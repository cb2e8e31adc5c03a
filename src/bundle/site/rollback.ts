import { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import { type Installation, stateOf, whileStopped } from "./downtime.js";
import { switchTo } from "./releases.js";
import { inRelease } from "./steps.js";

/** Keeps the data as it is, if the earlier release can read it. Otherwise it needs `restoreBackup`, which sets it aside. */
export function rollBack(
  installation: Installation,
  restoreBackup: boolean,
): Promise<{ aside: string | null; warnings: string[] }> {
  const { site, settings, prompter } = installation;
  const current = site.current();
  const { release: previous, backup } = site.rollbackTargets()[0] ?? {};
  if (!current || !previous) throw new Fault("usage", `${site.prefix} holds no earlier release to return to.`);
  if (restoreBackup && !backup) throw new Fault("usage", `No backup was made after release ${previous.number}.`);
  return whileStopped(installation, previous.folder, async ({ readable }) => {
    if (!readable && !restoreBackup) {
      const since = count((await stateOf(installation, current.folder)).entry - (backup?.entry ?? 0), "audited event");
      throw new Fault(
        "conflict",
        `Release ${previous.number} cannot read the data, whose format has changed, and nothing was done. --restore-backup returns to ` +
          `${backup?.path}. All since then, with its ${since}, would be set aside in the home.`,
      );
    }
    await inRelease(previous.folder, settings, ["bundle", "step", "prepare", "--host", settings.host], prompter);
    const restored =
      backup && restoreBackup
        ? await inRelease<{ aside: string | null; revocationsKept: boolean }>(
            previous.folder,
            settings,
            ["restore", backup.path],
            prompter,
          )
        : undefined;
    if (restored?.aside) prompter.say(`the later data is in ${restored.aside}`);
    prompter.say(`switching to release ${previous.number}`);
    await switchTo(site, previous.number);
    const { warnings } = await inRelease<{ warnings: string[] }>(
      previous.folder,
      settings,
      ["bundle", "step", "adopt"],
      prompter,
    );
    if (restored?.revocationsKept === false)
      warnings.push("Tokens that were revoked, and users who were disabled, since the backup work again.");
    return { aside: restored?.aside ?? null, warnings };
  });
}
