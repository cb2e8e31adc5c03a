import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { findProgram, runProgram } from "../../base/programs.js";
import type { Prompter } from "../../setup/packages.js";
import { type Installation, stateOf, whileStopped } from "./downtime.js";
import { Objects } from "./objects.js";
import { type InstallRequest, plan } from "./plan.js";
import { engineFor } from "./preflight.js";
import { assemble, removeOthers, seal, switchTo } from "./releases.js";
import { prepareAccount, relabel, writeLaunchers } from "./service.js";
import type { InstalledRelease, InstalledReleaseRecord } from "./site.js";
import { inRelease } from "./steps.js";

async function installEngine(folder: string, { say }: Prompter): Promise<void> {
  const all = readdirSync(join(folder, "engine"), { recursive: true, encoding: "utf8" }).map((name) =>
    join(folder, "engine", name),
  );
  const [extension, ...command] = findProgram("dpkg")
    ? [".deb", "dpkg", "--install", "--skip-same-version"]
    : [".rpm", "dnf", "install", "-y", "--disablerepo=*"];
  const packages = all.filter((path) => path.endsWith(extension));
  if (packages.length === 0) throw new Fault("not_set_up", `The bundle has no ${extension} packages for an engine.`);
  say("installing the engine's packages");
  await runProgram(["env", "DEBIAN_FRONTEND=noninteractive", ...command, ...packages]);
  if (findProgram("dockerd")) await runProgram(["systemctl", "enable", "--now", "docker"]);
}

async function backUp(
  installation: Installation,
  folder: string,
  number: number,
  warnings: string[],
): Promise<InstalledReleaseRecord["backup"]> {
  const { settings, prompter } = installation;
  if (!existsSync(join(settings.home, "cofferdam.db"))) return null;
  prompter.say("backing up the data");
  const path = join(
    settings.home,
    "backups",
    `before-release-${number}-${new Date().toISOString().replace(/\D/g, "")}.tar`,
  );
  const { problems } = await inRelease<{ problems: string[] }>(folder, settings, ["backup", path], prompter);
  warnings.push(...problems.map((problem) => `The backup is not whole. ${problem}`));
  return { path, entry: (await stateOf(installation, folder)).entry };
}

function removeUnused({ site, settings }: Installation): void {
  removeOthers(site);
  const kept = [site.current(), ...site.rollbackTargets().map(({ release }) => release)].flatMap(
    (release) => release?.bundles ?? [],
  );
  new Objects(site).sweep(
    new Set(kept.flatMap(({ manifest }) => Object.values(manifest.files).map(({ sha256 }) => sha256))),
    settings.home,
  );
  // Remove the temporary folders that a killed install.sh left.
  for (const name of readdirSync(site.prefix))
    if (name.startsWith(".boot.") && !import.meta.dirname.includes(`/${name}/`))
      rmSync(site.path(name), { recursive: true });
}

/**
 * The old release is untouched until the switch, and the new one is complete by then. If interrupted, it can be run
 * again to continue.
 */
export async function install(request: InstallRequest): Promise<{ warnings: string[] }> {
  const { site, settings, bundle, prompter } = request;
  const { say, signal } = prompter;
  await site.repairDocuments(bundle);
  const current = site.current();
  const { bundles, lacking, isNew } = await plan(request, current);
  const saveSettings = (): Promise<void> =>
    writeAtomically(site.path("site.json"), `${JSON.stringify(settings, null, 2)}\n`);
  if (!current) await saveSettings();
  removeOthers(site);

  say("checking and unpacking the volumes");
  await new Objects(site).takeFrom(bundle, lacking, signal);
  const number = (current?.number ?? 0) + Number(isNew);
  if (isNew) say(`laying out release ${number}`);
  const folder = isNew ? assemble(site, number, bundles) : (current as InstalledRelease).folder;
  if (settings.account) await relabel(folder);
  if ((await engineFor(settings)) === undefined) await installEngine(folder, prompter);
  settings.engine = (await engineFor(settings)) ?? null;
  await prepareAccount(site, settings);
  const step = (...args: string[]): Promise<{ warnings: string[] }> =>
    inRelease(folder, settings, ["bundle", "step", ...args], prompter);
  const { warnings } = await step("prepare", "--host", settings.host);

  const adopted = await whileStopped(request, folder, async ({ readable }) => {
    if (!readable)
      throw new Fault(
        "conflict",
        `The data in ${settings.home} is from a later Cofferdam than this bundle's. See \`bundle rollback\`.`,
      );
    await saveSettings();
    await writeLaunchers(site, settings);
    if (!isNew) return step("adopt");
    const isRepair = bundles === current?.bundles;
    const backup = isRepair ? current.backup : await backUp(request, current?.folder ?? folder, number, warnings);
    const replaced = current?.bundles.filter((installed) => !bundles.includes(installed)).map(({ id }) => id) ?? [];
    const superseded = [...new Set([...(current?.superseded ?? []), ...replaced])];
    await seal(folder, {
      bundles,
      superseded,
      backup,
      fallback:
        current && current.bundles[0] !== bundles[0]
          ? { release: current.number, backup }
          : (current?.fallback ?? null),
      previous: isRepair ? current.previous : (current?.number ?? null),
    });
    say(`switching to release ${number}`);
    await switchTo(site, number);
    return step("adopt");
  });
  say("removing what is no longer used");
  removeUnused(request);
  return { warnings: [...warnings, ...adopted.warnings] };
}
