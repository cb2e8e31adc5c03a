import { Fault } from "../../base/errors.js";
import type { Attendant } from "../../setup/packages.js";
import type { HomeState } from "../home/state.js";
import { startService, stopService } from "./service.js";
import type { Settings, Site } from "./site.js";
import { inRelease } from "./steps.js";

export interface Installation {
  site: Site;
  settings: Settings;
  attendant: Attendant;
}

export const stateOf = ({ settings, attendant }: Installation, folder: string): Promise<HomeState> =>
  inRelease(folder, settings, ["bundle", "step", "state"], attendant);

/** Runs `work` with nothing else using the home. However it ends, the service is started again, as it is then set. */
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
