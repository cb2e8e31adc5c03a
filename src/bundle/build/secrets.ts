import { createPrivateKey, type KeyObject } from "node:crypto";
import { readFileSync } from "node:fs";
import { Fault } from "../../base/errors.js";
import type { BundleContents } from "./bundle-contents.js";

const KEY_BYTES = 2 ** 14;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]+?-----END [A-Z ]*PRIVATE KEY-----/;

/** Tasks, suites and dependencies may hold keys for their own tests. */
function isSecret(path: string, bytes: Buffer, signer: KeyObject): boolean {
  const [key] = PRIVATE_KEY.exec(bytes.toString("latin1").replaceAll("\0", "")) ?? [];
  if (!key) return false;
  if (path.endsWith("/bundle-key.pem") || /^app\/(?!node_modules\/|appliance\/tasks\/)/.test(path)) return true;
  try {
    return createPrivateKey({ key, passphrase: process.env.COFFERDAM_KEY_PASSPHRASE ?? "" }).equals(signer);
  } catch {
    return false;
  }
}

export function refuseSecrets({ files }: BundleContents, signer: KeyObject): void {
  for (const [path, { from, bytes }] of files)
    if (typeof from === "string" && bytes <= KEY_BYTES && isSecret(path, readFileSync(from), signer))
      throw new Fault("bundle_refused", `${from} is a private key, and would be in the bundle. Move it elsewhere.`);
}
