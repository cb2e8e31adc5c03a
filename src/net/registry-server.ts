import { randomBytes, webcrypto } from "node:crypto";
import { createReadStream } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import * as x509 from "@peculiar/x509";

// Lockfiles name registries by their real addresses, and must go on doing so. So this server also acts as an HTTPS
// proxy, and answers for those hosts itself, under an authority that lasts as long as this process and that only its
// sandboxes trust. It listens nowhere, and connects to nothing.

export type RegistryAnswer = { type: string; body: string | Buffer } | { path: string; bytes: number };

export interface RegistryHandler {
  /** Whether a client may open an HTTPS connection to this host. */
  answersFor(host: string): boolean;
  /** Undefined for "not found". */
  answer(url: URL): Promise<RegistryAnswer | undefined>;
}

interface Authority {
  certificate: x509.X509Certificate;
  keys: webcrypto.CryptoKeyPair;
  contexts: Map<string, Promise<SecureContext>>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-384", hash: "SHA-384" };
const DAY_MS = 86_400_000;

const generateKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);

const commonFields = () => ({
  serialNumber: `01${randomBytes(8).toString("hex")}`,
  notBefore: new Date(Date.now() - DAY_MS),
  notAfter: new Date(Date.now() + 365 * DAY_MS),
  signingAlgorithm: ALGORITHM,
});

async function newAuthority(): Promise<Authority> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...commonFields(),
    name: "CN=Cofferdam sandbox registry",
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate, keys, contexts: new Map() };
}

async function newContext({ certificate: issuer, keys: issuerKeys }: Authority, host: string): Promise<SecureContext> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    ...commonFields(),
    subject: "CN=registry",
    issuer: issuer.subject,
    publicKey: keys.publicKey,
    signingKey: issuerKeys.privateKey,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: /^[\d.]+$/.test(host) ? "ip" : "dns", value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(issuerKeys.publicKey),
    ],
  });
  const key = x509.PemConverter.encode(await webcrypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY");
  return createSecureContext({ key, cert: certificate.toString("pem") });
}

let authority: Promise<Authority> | undefined;

async function respond(handler: RegistryHandler, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const scheme = request.socket instanceof TLSSocket ? "https" : "http";
  const url = URL.parse(request.url ?? "", `${scheme}://${request.headers.host}`);
  const isRead = request.method === "GET" || request.method === "HEAD";
  const answer = url && isRead ? await handler.answer(url) : undefined;
  if (!answer) return void response.writeHead(404, { "content-length": 0 }).end();
  if ("body" in answer) {
    // What an index lists changes from one upgrade to the next.
    const headers = { "content-type": answer.type, "cache-control": "no-store" };
    return void response
      .writeHead(200, { ...headers, "content-length": Buffer.byteLength(answer.body) })
      .end(answer.body);
  }
  response.writeHead(200, {
    "content-type": "application/octet-stream",
    "content-length": answer.bytes,
    "cache-control": "max-age=31536000, immutable",
  });
  if (request.method === "HEAD") response.end();
  else await pipeline(createReadStream(answer.path, { highWaterMark: 2 ** 18 }), response);
}

export interface RegistryServer {
  /** The certificate that its clients must trust, as PEM. */
  authority: string;
  accept(connection: Duplex): void;
}

export async function registryServer(handler: RegistryHandler): Promise<RegistryServer> {
  authority ??= newAuthority();
  const issuer = await authority;
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    respond(handler, request, response).catch(() => response.destroy());
  });
  server.on("connect", async ({ url = "" }: IncomingMessage, connection: Duplex) => {
    connection.on("error", () => undefined);
    const host = /^([\w.-]{1,253}):\d+$/.exec(url)?.[1];
    if (!host || !handler.answersFor(host))
      return void connection.end("HTTP/1.1 403 The sandbox has no network\r\n\r\n");
    const secureContext = issuer.contexts.get(host) ?? newContext(issuer, host);
    issuer.contexts.set(host, secureContext);
    const secure = new TLSSocket(connection, { isServer: true, secureContext: await secureContext });
    secure.on("error", () => undefined);
    connection.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", secure);
  });
  return {
    authority: `${issuer.certificate.toString("pem")}\n`,
    accept: (connection) => void server.emit("connection", connection),
  };
}
