import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Fault, messageOf } from "../../base/errors.js";
import { runProgram } from "../../base/programs.js";
import { PrivateEngine } from "../../sandbox/private-engine.js";
import { isRoot } from "../../setup/packages.js";
import { type Installation, stateOf } from "./downtime.js";
import { removeService, startService, stopService } from "./service.js";
import { OWN } from "./site.js";

async function deleteHome(home: string): Promise<void> {
  const storage = join(home, "engine/storage");
  // Podman leaves its storage mounted, or without root, owned by other users' ids.
  if (existsSync(storage))
    await runProgram(
      isRoot() ? ["umount", join(storage, "overlay")] : ["podman", "unshare", "rm", "-rf", storage],
    ).catch(() => undefined);
  try {
    for (const name of existsSync(home) ? readdirSync(home) : []) rmSync(join(home, name), { recursive: true });
  } catch (error) {
    throw new Fault("store_failed", `Not all of ${home} could be deleted: ${messageOf(error)}.`);
  }
  await runProgram(["rmdir", home]).catch(() => undefined);
}

/** The account stays for as long as its data does. Images stay in the host's engine. */
export async function uninstall(installation: Installation, deleteData: boolean): Promise<void> {
  const { site, settings } = installation;
  const { home, account } = settings;
  await stopService(settings);
  // Ignore a failure to read the state: a broken release must still be removable.
  if ((await stateOf(installation, site.path("current")).catch(() => undefined))?.busy) {
    await startService(site, settings);
    throw new Fault("conflict", `A server or a job is running in ${home}. Stop it, and run this again.`);
  }
  await removeService(settings);
  if (!account) await new PrivateEngine(home).stop();
  if (deleteData) await deleteHome(home);
  if (deleteData && account) await runProgram(["userdel", account]).catch(() => undefined);
  // Delete the settings last, so that an interrupted uninstall can be run again.
  const names = readdirSync(site.prefix).filter(
    (name) => OWN.test(name) && !["site.json", "install.lock"].includes(name),
  );
  for (const name of [...names, "site.json"]) rmSync(site.path(name), { recursive: true });
}
