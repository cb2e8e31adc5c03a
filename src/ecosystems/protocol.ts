import type { RegistryAnswer } from "../net/registry-server.js";
import { LOOPBACK_PORT } from "../sandbox/sandbox.js";

/** As a sandbox sees it. Each protocol answers under its kind, such as /maven. */
export const REGISTRY_URL = `http://127.0.0.1:${LOOPBACK_PORT}`;

export const json = (value: unknown, type = "application/json"): RegistryAnswer => ({
  type,
  body: JSON.stringify(value),
});
export const plain = (body: string | Buffer): RegistryAnswer => ({ type: "text/plain", body });

/** Shell lines that send a tool's HTTPS to our registry, and make it trust that. */
export function proxyEnvironment(authority: string): string[] {
  const proxies = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "YARN_HTTPS_PROXY", "YARN_HTTP_PROXY"];
  const trusting = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE"];
  return [
    ...proxies.map((name) => `export ${name}=${REGISTRY_URL}`),
    "export no_proxy=127.0.0.1,localhost NO_PROXY=127.0.0.1,localhost",
    ...trusting.map((name) => `export ${name}=${authority}`),
  ];
}
