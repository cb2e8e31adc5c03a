import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import type { Hono, MiddlewareHandler } from "hono";
import { packaged } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import type { Env } from "./route.js";

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "x-dns-prefetch-control": "off",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};
const TYPES: Record<string, string> = {
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".html": "text/html",
};
const PREACT = {
  preact: "dist/preact.mjs",
  "preact/hooks": "hooks/dist/hooks.mjs",
  "preact/jsx-runtime": "jsx-runtime/dist/jsxRuntime.mjs",
};

/** For the pages and /api. The /v1 routes are skipped, to keep them fast and as OpenAI's clients expect. */
export const browserHeaders: MiddlewareHandler<Env> = async (c, next) => {
  await next();
  if (c.req.path.startsWith("/v1/")) return;
  for (const [name, value] of Object.entries(HEADERS)) c.res.headers.set(name, value);
  if (!c.res.headers.has("cache-control")) c.res.headers.set("cache-control", "no-store");
  if (c.env.secure) c.res.headers.set("strict-transport-security", "max-age=31536000");
};

function assetFiles(): [url: string, path: string][] {
  const preact = dirname(createRequire(import.meta.url).resolve("preact/package.json"));
  const own = readdirSync(packaged("dist/web"), { recursive: true, encoding: "utf8" }).filter(
    (name) => extname(name) in TYPES,
  );
  return [
    ...own.map((name): [string, string] => [
      name === "index.html" ? "/" : `/assets/${name}`,
      packaged(`dist/web/${name}`),
    ]),
    ...Object.entries(PREACT).map(([name, path]): [string, string] => [`/assets/${name}.js`, join(preact, path)]),
  ];
}

/** The web UI, read once. A browser resolves a package's name only through an inline import map, which the policy forbids, so the names become paths here. */
export function addPages(app: Hono<Env>): void {
  for (const [url, path] of assetFiles()) {
    const text = readFileSync(path, "utf8")
      .replace(/\bfrom ?"(preact[\w/-]*)"/g, 'from "/assets/$1.js"')
      .replace(/^\/\/# sourceMappingURL=.*/m, "");
    const headers = {
      "content-type": `${TYPES[extname(url) || ".html"]}; charset=utf-8`,
      "cache-control": "no-cache",
      etag: `"${sha256(text)}"`,
    };
    app.get(url, (c) =>
      c.req.header("if-none-match") === headers.etag ? c.body(null, 304, headers) : c.body(text, 200, headers),
    );
  }
}
