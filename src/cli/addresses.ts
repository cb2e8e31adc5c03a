import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { Fault, fileProblem } from "../base/errors.js";
import { withoutBom } from "../base/text.js";
import type { Address } from "../net/listen.js";
import { parseCollector, type SyslogCollector } from "../net/syslog.js";
import { numberBetween } from "./command.js";

const SYSTEMD_SOCKET = 3;

export interface AddressOptions {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
  tlsCrl?: string;
  syslog?: string;
  syslogCa?: string;
}

export const withAddress = (command: Command, port: number): Command =>
  command
    .option("--port <n>", "0 takes any free port", numberBetween(0, 65535), port)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--tls-cert <pem>", "serve HTTPS with this certificate chain")
    .option("--tls-key <pem>", "its private key")
    .option("--tls-client-ca <pem>", "admit only clients with a certificate from these authorities")
    .option("--tls-crl <pem>", "their revocation lists");

export function readPem(path: string): Buffer {
  try {
    return withoutBom(readFileSync(path));
  } catch (error) {
    throw new Fault("usage", `Cannot read ${path}: ${fileProblem(error)}.`);
  }
}

/** Node silently accepts a file with no certificate in it, and then trusts nobody. */
function readAuthority(path: string): Buffer {
  const pem = readPem(path);
  try {
    const first = new X509Certificate(pem);
    return pem.includes("-----BEGIN") ? pem : Buffer.from(first.toString());
  } catch {
    throw new Fault("usage", `${path} holds no certificate.`);
  }
}

/** Node reads only the first list of each buffer. */
function readRevocations(path: string): Buffer[] {
  const lists = readPem(path)
    .toString()
    .match(/-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g);
  if (!lists) throw new Fault("usage", `${path} holds no revocation list in PEM.`);
  return lists.map((list) => Buffer.from(list));
}

export function addressOf({ host, port, tlsCert, tlsKey, tlsClientCa, tlsCrl }: AddressOptions): Address {
  // Node would take an empty host for every address.
  if (!host.trim()) throw new Fault("usage", "--host is empty. Give an address such as 127.0.0.1.");
  if (tlsCrl && !tlsClientCa) throw new Fault("usage", "--tls-crl needs --tls-client-ca.");
  const fd = process.env.LISTEN_PID === String(process.pid) ? SYSTEMD_SOCKET : undefined;
  if (!tlsCert && !tlsKey && !tlsClientCa) return { host, port, fd };
  if (!tlsCert || !tlsKey) throw new Fault("usage", "Give both --tls-cert and --tls-key.");
  const clients = {
    ca: tlsClientCa ? readAuthority(tlsClientCa) : undefined,
    crl: tlsCrl ? readRevocations(tlsCrl) : undefined,
  };
  return { host, port, fd, tls: { cert: readPem(tlsCert), key: readPem(tlsKey), ...clients } };
}

/** A collector that asks for a certificate is shown the server's own. */
export function collectorOf({ syslog, syslogCa }: AddressOptions, { tls }: Address): SyslogCollector | undefined {
  if (syslogCa && !syslog) throw new Fault("usage", "--syslog-ca needs --syslog.");
  return syslog
    ? {
        url: parseCollector(syslog),
        ca: syslogCa ? readAuthority(syslogCa) : undefined,
        cert: tls?.cert,
        key: tls?.key,
      }
    : undefined;
}
