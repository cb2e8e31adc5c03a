import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { getRequestListener } from "@hono/node-server";
import { Fault, messageOf, systemCode } from "../base/errors.js";
import { withLock } from "../base/lock.js";
import { answers, shortPath } from "./sockets.js";

/** What the connection itself says of a client. */
export interface Peer {
  address?: string;
  secure: boolean;
  /** The subject of a client certificate that TLS has checked, such as `O=Example, CN=ana`. */
  certificate?: string;
}

export type Handler = (request: Request, peer: Peer) => Response | Promise<Response>;

export interface Listening {
  /** Takes no more connections, and resolves when the requests in progress have been answered. */
  close(): Promise<void>;
  cutOff(): void;
}

export interface Address {
  host: string;
  port: number;
  /** A socket that systemd has bound to that address already. */
  fd?: number;
  /** With `ca`, every client must show a certificate that it issued and that `crl` does not revoke. */
  tls?: { cert: Buffer; key: Buffer; ca?: Buffer; crl?: Buffer[] };
}

/** Longer than clients and proxies keep an idle connection, so that none sends a request on one that is closing. */
const KEEP_ALIVE_MS = 125_000;
/** For a request to arrive whole: an upload may be gigabytes. */
const REQUEST_MS = 3_600_000;

function peerOf(socket: Socket): Peer {
  if (!(socket instanceof TLSSocket)) return { address: socket.remoteAddress, secure: false };
  // Commas within a value come escaped, so no other subject reads the same.
  const certificate = socket.authorized ? socket.getPeerX509Certificate()?.subject?.replaceAll("\n", ", ") : undefined;
  return { address: socket.remoteAddress, secure: true, certificate };
}

function listenerFor(handler: Handler): RequestListener {
  const peers = new WeakMap<Socket, Peer>();
  const listener = getRequestListener((request, { incoming: { socket } }) => {
    if (!peers.has(socket)) peers.set(socket, peerOf(socket));
    return handler(request, peers.get(socket) as Peer);
  });
  return (incoming, outgoing) => {
    // The library discards the rest of a refused body, but the body's own stream would pause that again. The
    // connection would then be closed under the client's next request.
    outgoing.once("finish", () => incoming.removeAllListeners("data"));
    void listener(incoming, outgoing);
  };
}

/** Counts requests, since Node takes a connection that never sent one for busy, and clients open those in advance. */
function listening(server: Server): Listening {
  let answering = 0;
  server.on("request", (_, response) => {
    answering++;
    response.once("close", () => answering--);
  });
  const cutOff = (): void => server.closeAllConnections();
  const close = async (): Promise<void> => {
    const watch = setInterval(() => (answering === 0 ? cutOff() : server.closeIdleConnections()), 50);
    await new Promise((resolve) => server.close(resolve));
    clearInterval(watch);
  };
  return { close, cutOff };
}

export async function listen(
  handler: Handler,
  { host, port, fd, tls }: Address,
): Promise<Listening & { url: string; loopback: boolean }> {
  const causes: Record<string, string> = {
    EADDRINUSE: "the port is in use. Choose another with --port",
    EADDRNOTAVAIL: "this machine has no such address",
    EACCES: "permission denied",
  };
  try {
    const server: Server = tls
      ? createSecureServer({ ...tls, requestCert: !!tls.ca, minVersion: "TLSv1.2" }, listenerFor(handler))
      : createServer(listenerFor(handler));
    server.keepAliveTimeout = KEEP_ALIVE_MS;
    server.requestTimeout = REQUEST_MS;
    await once(server.listen(fd === undefined ? { port, host } : { fd }), "listening");
    const bound = server.address() as AddressInfo;
    return {
      url: `${tls ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${bound.port}`,
      loopback: /^(::ffff:)?127\.|^::1$/.test(bound.address),
      ...listening(server),
    };
  } catch (error) {
    const cause =
      causes[systemCode(error) ?? ""] ?? `${tls ? "the certificate or its key was refused: " : ""}${messageOf(error)}`;
    throw new Fault("usage", `Cannot listen on ${host}:${port}: ${cause}.`);
  }
}

/** Listens on a Unix socket that only this user can open. Undefined if another process already does. */
export function listenPrivately(handler: Handler, socket: string): Promise<Listening | undefined> {
  return withLock(`${socket}.lock`, async () => {
    if (await answers(socket)) return undefined;
    rmSync(socket, { force: true });
    const { path, release } = shortPath(socket);
    const server = createServer(listenerFor(handler));
    const mask = process.umask(0o077);
    server.listen(path);
    process.umask(mask);
    await once(server, "listening");
    const { close, cutOff } = listening(server);
    return { close: () => close().finally(release), cutOff };
  });
}
