import { Fault } from "../../base/errors.js";
import type { Prompter } from "../../setup/packages.js";
import type { HomeState } from "../home/state.js";
import { startService, stopService } from "./service.js";
import type { InstallSettings, Site } from "./site.js";
import { inRelease } from "./steps.js";

export interface Installation {
  site: Site;
  settings: InstallSettings;
  prompter: Prompter;
}

export const stateOf = ({ settings, prompter }: Installation, folder: string): Promise<HomeState> =>
  inRelease(folder, settings, ["bundle", "step", "state"], prompter);

/**
 * Runs `work` with nothing else using the home. Even if it fails, the service is then started with the latest settings.
 */
export async function whileStopped<T>(
  installation: Installation,
  folder: string,
  work: (state: HomeState) => Promise<T>,
): Promise<T> {
  const { site, settings } = installation;
  await stopService(settings);
  try {
    const state = await stateOf(installation, folder);
    if (state.busy)
      throw new Fault("conflict", `A server or a job is running in ${settings.home}. Stop it, and run this again.`);
    return await work(state);
  } finally {
    await startService(site, site.settings() ?? settings);
  }
}
