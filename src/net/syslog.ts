import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectSecurely } from "node:tls";
import { Fault } from "../base/errors.js";
import type { Guard } from "./guard.js";

export interface SyslogCollector {
  url: URL;
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
}

const PORTS: Record<string, string> = { "tls:": "6514", "tcp:": "601" };
const SECONDS = 15;

export function parseCollector(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const port = url?.hostname && PORTS[url.protocol];
  if (!url || !port)
    throw new Fault("usage", `--syslog is ${address}. Write it as tls://HOST[:6514], or tcp://HOST[:601].`);
  url.port ||= port;
  return url;
}

/**
 * Sends messages, each with its length before it (RFC 5425 and 6587). Syslog has no receipts, so each batch has a
 * connection of its own, and counts as sent once the collector has closed its side in good order.
 */
export async function sendSyslog(guard: Guard, { url, ...tls }: SyslogCollector, messages: string[]): Promise<void> {
  guard.allow(`${url.port === "80" ? "http" : "https"}://${url.host}`);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port);
  const secure = url.protocol === "tls:";
  const socket: Socket = secure
    ? connectSecurely({ host, port, ...tls, minVersion: "TLSv1.2", servername: isIP(host) ? undefined : host })
    : connect({ host, port });
  socket.setTimeout(1000 * SECONDS, () => socket.destroy(new Error(`it was silent for ${SECONDS} s`)));
  try {
    await once(socket, secure ? "secureConnect" : "connect");
    socket.resume().end(messages.map((message) => `${Buffer.byteLength(message)} ${message}`).join(""));
    await once(socket, "close");
  } finally {
    socket.destroy();
  }
}
