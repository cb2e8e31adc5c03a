import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { oneLine, some } from "../../base/text.js";
import { parseEngineAddress } from "../../sandbox/engine.js";
import { isRoot } from "../../setup/packages.js";
import { servicePrefix } from "./service.js";
import { type InstallSettings, OWN, type Site } from "./site.js";

export interface InstallChoices {
  home?: string;
  engine?: string;
  host?: string;
  port?: number;
  cpu?: boolean;
  foreground?: boolean;
}

/** What an installation makes in a home before its database. */
const UNUSED_HOME = /^(cofferdam\.log|tls|engine)$/;

const namesIn = (folder: string): string[] =>
  (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name !== "lost+found");

/** Uninstalling deletes in the prefix, and the home changes its owner. So neither may be a folder with other uses. */
function requireOwnFolders({ prefix }: Site, { home, account }: InstallSettings): void {
  const unrelated = namesIn(prefix).filter((name) => !OWN.test(name) && !`${home}/`.startsWith(`${prefix}/${name}/`));
  if (unrelated.length > 0 || ["bin", "objects", "releases"].some((name) => existsSync(`${prefix}/${name}`)))
    throw new Fault("usage", `${prefix} holds other things: ${some(namesIn(prefix))}. Give an empty --prefix.`);
  if (
    `${prefix}/`.startsWith(`${home}/`) ||
    (home.startsWith(`${prefix}/`) && OWN.test(home.slice(prefix.length + 1).split("/")[0] ?? ""))
  )
    throw new Fault("usage", `${home} would hold the program too. Give another --home.`);
  if (!namesIn(home).includes("cofferdam.db") && !namesIn(home).every((name) => UNUSED_HOME.test(name)))
    throw new Fault("usage", `${home} is neither empty nor a Cofferdam's home. Give another --home.`);
  const badPath = [prefix, home].find((path) => (account ? /[^\w./+-]/ : /[:;\n]/).test(path));
  if (badPath)
    throw new Fault(
      "usage",
      `${oneLine(badPath)} has a character that ${account ? "a systemd unit" : "a library path"} cannot hold.`,
    );
  if (account && servicePrefix())
    throw new Fault("conflict", `This host has the service already, in ${servicePrefix()}. Give that --prefix.`);
}

/** What was chosen at the first installation holds until it is given again. */
export function settingsFor(site: Site, choices: InstallChoices, env: NodeJS.ProcessEnv): InstallSettings {
  const earlier = site.settings() && site.owned();
  const account = isRoot() && !choices.foreground ? "cofferdam" : null;
  const home = account ? "/var/lib/cofferdam" : site.path("data");
  const defaults = {
    format: 1 as const,
    account,
    home,
    engine: env.DOCKER_HOST || null,
    host: "127.0.0.1",
    port: 8443,
    cpu: false,
  };
  const { foreground: _, ...given } = { ...choices, home: choices.home && resolve(choices.home) };
  const settings: InstallSettings = {
    ...(earlier ?? defaults),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  if (earlier && (settings.home !== earlier.home || (choices.foreground && earlier.account)))
    throw new Fault(
      "usage",
      `${site.prefix} was installed ${earlier.account ? "as a service, " : ""}with the home ${earlier.home}. To change that, uninstall first.`,
    );
  if (!z.union([z.ipv4(), z.ipv6()]).safeParse(settings.host).success)
    throw new Fault("usage", "--host must be an address, such as 127.0.0.1 or 0.0.0.0.");
  if (settings.engine && "url" in parseEngineAddress(settings.engine) && settings.account)
    throw new Fault("usage", "The service has no network, so its engine must be at a unix:// socket.");
  if (!earlier) requireOwnFolders(site, settings);
  return settings;
}
