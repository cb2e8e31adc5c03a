import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { Fault } from "../../base/errors.js";
import { packaged, writeAtomically } from "../../base/files.js";
import { findProgram, runProgram } from "../../base/programs.js";
import { parseEngineAddress } from "../../sandbox/engine.js";
import { quote } from "../../sandbox/transfer.js";
import type { InstallSettings, Site } from "./site.js";
import { asAccount, variablesOf } from "./steps.js";

export const PODMAN_SOCKET = "unix:///run/cofferdam-engine.sock";
const UNITS = "/etc/systemd/system";
const SERVER = ["cofferdam.socket", "cofferdam.service"];
const ENGINE = ["cofferdam-engine.socket", "cofferdam-engine.service"];
const ROOT_COMMANDS = ["install", "rollback", "uninstall", "trust", "verify"];

const systemctl = (...args: string[]): Promise<string> => runProgram(["systemctl", "--quiet", ...args]);
const installed = (units: string[]): string[] => units.filter((unit) => existsSync(`${UNITS}/${unit}`));
export const addressOf = ({ host, port }: InstallSettings): string =>
  `${host.includes(":") ? `[${host}]` : host}:${port}`;

/** Gives files the labels that the policy has for their places. Without SELinux there is nothing to do. */
export async function relabel(...paths: string[]): Promise<void> {
  if (existsSync("/sys/fs/selinux/enforce") && findProgram("restorecon"))
    await runProgram(["restorecon", "-Ri", ...paths]);
}

async function writeUnits(site: Site, settings: InstallSettings, units: string[], templates: string): Promise<void> {
  const values: Record<string, string | null> = {
    PREFIX: site.prefix,
    HOME: settings.home,
    ACCOUNT: settings.account,
    LISTEN: addressOf(settings),
  };
  for (const unit of units) {
    const template = readFileSync(`${templates}/${unit}`, "utf8");
    await writeAtomically(
      `${UNITS}/${unit}`,
      template.replace(/@([A-Z]+)@/g, (_, name: string) => values[name] ?? ""),
    );
  }
  await relabel(...units.map((unit) => `${UNITS}/${unit}`));
  await systemctl("daemon-reload");
}

/** Creates the account and its home, and gives it access to the engine. */
export async function prepareAccount(site: Site, settings: InstallSettings): Promise<void> {
  const { account, home, engine } = settings;
  const isNew = mkdirSync(home, { recursive: true }) !== undefined;
  if (isNew || account) chmodSync(home, 0o700);
  if (!account) return;
  await runProgram(["id", account]).catch(() =>
    runProgram([
      "useradd",
      "--system",
      "--user-group",
      "--no-create-home",
      "--home-dir",
      home,
      "--shell",
      "/sbin/nologin",
      account,
    ]),
  );
  if (statSync(home).uid !== Number(await runProgram(["id", "-u", account])))
    await runProgram(["chown", "-hR", `${account}:`, home]);
  await relabel(home);
  if (engine === PODMAN_SOCKET) {
    await writeUnits(site, settings, ENGINE, packaged("appliance/installer"));
    await systemctl("enable", "--now", "cofferdam-engine.socket");
  }
  const place = parseEngineAddress(engine ?? PODMAN_SOCKET);
  const { gid, mode } = statSync("socket" in place ? place.socket : "");
  if (gid !== 0) await runProgram(["usermod", "--append", "--groups", String(gid), account]);
  else if ((mode & 0o002) === 0)
    throw new Fault("forbidden", `Only root may open ${engine}. Give its socket a group of its own.`);
}

/** `bin/cofferdam` for people, and `bin/cofferdam-serve` for the service or the foreground. */
export async function writeLaunchers(site: Site, settings: InstallSettings): Promise<void> {
  const variables = Object.entries({ ...variablesOf(settings), COFFERDAM_PREFIX: site.prefix });
  const words = (...all: string[]): string => all.map(quote).join(" ");
  const start = [
    "#!/bin/sh",
    "# Each installation writes this file again.",
    ...variables.map(([name, value]) => `export ${name}=${quote(value)}`),
  ];
  const program = site.path("current/cofferdam");
  const asService = settings.account
    ? [
        "# Root's commands run as the service, which must own all that is in its home.",
        `case "$(id -u) $*" in`,
        `  ${ROOT_COMMANDS.flatMap((name) => [`"0 bundle ${name}"*`, `"0 --json bundle ${name}"*`]).join(" | ")}) ;;`,
        `  "0 "*) exec ${words(...asAccount(settings), program)} "$@" ;;`,
        "esac",
      ]
    : [];
  const { home, host, port } = settings;
  const flags = [
    "--host",
    host,
    "--port",
    String(port),
    "--tls-cert",
    `${home}/tls/cert.pem`,
    "--tls-key",
    `${home}/tls/key.pem`,
  ];
  const scripts = {
    cofferdam: [...start, ...asService, `exec ${quote(program)} "$@"`],
    "cofferdam-serve": [...start.slice(0, 2), `exec ${words(site.path("bin/cofferdam"), "serve", ...flags)} "$@"`],
  };
  for (const [name, lines] of Object.entries(scripts))
    await writeAtomically(site.path("bin", name), `${lines.join("\n")}\n`, 0o755);
  if (settings.account) await relabel(site.path("bin"));
}

export async function stopService({ account }: InstallSettings): Promise<void> {
  if (account && installed(SERVER).length > 0) await systemctl("stop", ...installed(SERVER));
}

/** Starts the service with the current release's systemd units. */
export async function startService(site: Site, settings: InstallSettings): Promise<void> {
  if (!settings.account || !existsSync(site.path("current"))) return;
  // On a full disk, the units that are there must still be started.
  try {
    await writeUnits(site, settings, SERVER, site.path("current/app/appliance/installer"));
  } finally {
    await systemctl("reset-failed", ...SERVER).catch(() => undefined);
    await systemctl("enable", "--now", ...SERVER);
  }
}

export async function removeService({ account }: InstallSettings): Promise<void> {
  const units = account ? installed([...SERVER, ...ENGINE]) : [];
  if (units.length === 0) return;
  await systemctl("disable", "--now", ...units);
  for (const unit of units) rmSync(`${UNITS}/${unit}`);
  await systemctl("daemon-reload");
}

/** The prefix of the service that this host has, if any. */
export function servicePrefix(): string | undefined {
  const [unit] = installed(["cofferdam.service"]);
  return unit && /^ExecStart=(.+)\/bin\/cofferdam-serve/m.exec(readFileSync(`${UNITS}/${unit}`, "utf8"))?.[1];
}
