import { readFileSync } from "node:fs";
import { SocketAddress } from "node:net";

// What the kernel says of this network namespace. Reading it sends nothing.

const UP = 0x1;
const REJECT = 0x200;
const LISTENING: Record<string, string> = { tcp: "0A", udp: "07" };

function rowsOf(name: string, root: string): string[][] {
  try {
    const lines = readFileSync(`${root}/${name}`, "utf8").trim().split("\n");
    return lines.filter(Boolean).map((line) => line.trim().split(/\s+/));
  } catch (error) {
    // IPv6 may be switched off.
    if (name.includes("6")) return [];
    throw error;
  }
}

function addressOf(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join(".");
  return new SocketAddress({ address: bytes.toString("hex").replace(/.{4}(?=.)/g, "$&:"), family: "ipv6" }).address;
}

const ofWords = (hex = ""): string => addressOf(Buffer.from(hex, "hex").swap32());
const ofBytes = (hex = ""): string => addressOf(Buffer.from(hex, "hex"));
const bitsIn = (hex = ""): number => Number.parseInt(hex, 16).toString(2).replaceAll("0", "").length;

export const isLoopback = (address: string): boolean => /^(::ffff:)?127\.|^::1$/.test(address);

export interface NetworkRoute {
  to: string;
  device: string;
  gateway: string | null;
}

/** The main table's routes that lead off this machine. */
export function routes(root = "/proc/self/net"): NetworkRoute[] {
  const ipv4 = rowsOf("route", root)
    .slice(1)
    .map(([device = "", to, via, flags = "", , , , mask]) => ({
      device,
      flags,
      to: `${ofWords(to)}/${bitsIn(mask)}`,
      via: ofWords(via),
    }));
  const ipv6 = rowsOf("ipv6_route", root).map(([to, bits = "", , , via, , , , flags = "", device = ""]) => ({
    device,
    flags,
    to: `${ofBytes(to)}/${Number.parseInt(bits, 16)}`,
    via: ofBytes(via),
  }));
  return [...ipv4, ...ipv6]
    .filter(({ device, flags }) => !["lo", "*"].includes(device) && (Number.parseInt(flags, 16) & (UP | REJECT)) === UP)
    .filter(({ to }) => !/^(fe80|ff00):/.test(to))
    .map(({ to, device, via }) => ({ to, device, gateway: ["0.0.0.0", "::"].includes(via) ? null : via }));
}

export function listeners(root = "/proc/self/net"): { protocol: string; address: string; port: number }[] {
  return ["tcp", "tcp6", "udp", "udp6"].flatMap((name) =>
    rowsOf(name, root).flatMap(([, local = "", , state]) => {
      const protocol = name.slice(0, 3);
      const [address, port = ""] = local.split(":");
      return state === LISTENING[protocol]
        ? { protocol, address: ofWords(address), port: Number.parseInt(port, 16) }
        : [];
    }),
  );
}
