import { existsSync, readFileSync } from "node:fs";
import { runProgram } from "../base/programs.js";
import { some } from "../base/text.js";
import type { Guard } from "../net/guard.js";
import { isLoopback, listeners, routes } from "../net/kernel.js";
import type { Store } from "../store/store.js";
import { type DoctorCheck, diagnose, wrong } from "./diagnosis.js";

const ALLOWED_ADDRESSES_SETTING = "server may reach";
const SHOWN = 30;

/** Stores what the server's guard allows: its flags add addresses, which `doctor` could not otherwise see. */
export function rememberReach({ settings }: Store, allowed: string[]): void {
  if (String(settings.recall<string[]>(ALLOWED_ADDRESSES_SETTING) ?? []) !== String(allowed))
    settings.remember(ALLOWED_ADDRESSES_SETTING, allowed);
}

/** Larger than the largest private network, as the halves into which a VPN splits a default route are. */
export const isWide = (network: string): boolean =>
  network === "any" || Number(network.split("/")[1]) < (network.includes(":") ? 7 : 8);

async function describeRoutes(): Promise<string> {
  const found = routes();
  const lines = found.map(({ to, device, gateway }) => `${to}${gateway ? ` through ${gateway}` : ""} on ${device}`);
  if (found.some(({ to }) => isWide(to)))
    wrong(`There is a default route, or one nearly as wide: ${some(lines, SHOWN)}.`);
  return some(lines, SHOWN) || "only loopback";
}

async function describeListeners(): Promise<string> {
  const all = listeners();
  const open = all.filter(({ address }) => !isLoopback(address));
  const lines = open.map(({ protocol, address, port }) => `${protocol} ${address} port ${port}`);
  return `${some([...new Set(lines)], SHOWN) || "none"} beyond loopback, and ${all.length - open.length} on it`;
}

async function describeResolvers(): Promise<string> {
  const text = existsSync("/etc/resolv.conf") ? readFileSync("/etc/resolv.conf", "utf8") : "";
  return some([...text.matchAll(/^nameserver\s+(\S+)/gm)].map(([, address = ""]) => address)) || "none";
}

/** Undefined where no unit is installed. */
async function unitSettings(): Promise<Record<string, string> | undefined> {
  const query = "--property=LoadState,PrivateNetwork,IPAddressDeny,IPAddressAllow";
  if (!existsSync("/run/systemd/system")) return undefined;
  const text = await runProgram(["systemctl", "show", query, "cofferdam.service"]);
  const settings = Object.fromEntries(text.split("\n").map((line) => line.split("=")));
  return settings.LoadState === "loaded" ? settings : undefined;
}

async function describeUnit(): Promise<string> {
  const unit = await unitSettings();
  if (!unit) return "none is installed, so only the guard and the host's own network stand in the way";
  if (unit.PrivateNetwork === "yes") return "the service has a network of its own, with only loopback";
  const denied = unit.IPAddressDeny?.split(" ") ?? [];
  if (!denied.includes("0.0.0.0/0") || !denied.includes("::/0")) wrong("It does not deny outbound traffic.");
  if (unit.IPAddressAllow?.split(" ").some(isWide)) wrong(`It allows ${unit.IPAddressAllow}.`);
  return `it denies every address but ${unit.IPAddressAllow || "none"}`;
}

/** Reads the kernel's tables and our own settings. It sends no packet, and looks up no name. */
export async function examineGap(app: { guard: Guard; store: Store; env: NodeJS.ProcessEnv }): Promise<DoctorCheck[]> {
  const remote = (addresses: string[]): string[] =>
    addresses.filter((address) => !/^localhost:/.test(address) && !isLoopback(address.replace(/:\d+$/, "")));
  const describeAllowed = (addresses: string[]): string =>
    remote(addresses).length > 0
      ? wrong(`It allows ${some(addresses, SHOWN)}.`)
      : `allows ${some(addresses) || "nothing"}`;
  return [
    await diagnose("routes", "warning", "Check that the network behind it is closed too.", describeRoutes),
    await diagnose("listeners", "warning", "Mount /proc.", describeListeners),
    await diagnose("name servers", "warning", "Make /etc/resolv.conf readable.", describeResolvers),
    await diagnose("proxies", "warning", "Unset them.", async () => {
      const set = Object.keys(app.env).filter((name) => /^(https?|all)_proxy$/i.test(name) && app.env[name]);
      return set.length > 0 ? wrong(`These are set: ${some(set)}.`) : "none";
    }),
    await diagnose("guard", "warning", "Check COFFERDAM_ALLOW and DOCKER_HOST.", async () =>
      describeAllowed(app.guard.allowed),
    ),
    await diagnose("server's guard", "warning", "Check that these are inside the gap.", async () =>
      describeAllowed(app.store.settings.recall<string[]>(ALLOWED_ADDRESSES_SETTING) ?? []),
    ),
    await diagnose("systemd unit", "warning", "See `systemctl cat cofferdam`.", describeUnit),
  ];
}
