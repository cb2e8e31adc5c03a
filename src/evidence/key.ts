import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { systemCode } from "../base/errors.js";

const pathIn = (home: string): string => join(home, "keys", "evidence.pem");

export const existingKey = (home: string): KeyObject | undefined =>
  existsSync(pathIn(home)) ? createPrivateKey(readFileSync(pathIn(home))) : undefined;

/** The home's ECDSA P-384 key, made when it is first needed. */
export function signingKey(home: string): KeyObject {
  const path = pathIn(home);
  if (!existsSync(path)) {
    const partial = `${path}.${randomUUID()}`;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-384" });
      writeFileSync(partial, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flush: true });
      // Unlike a rename, it cannot replace a key that another process has just made and used.
      linkSync(partial, path);
    } catch (error) {
      if (systemCode(error) !== "EEXIST") throw error;
    } finally {
      rmSync(partial, { force: true });
    }
  }
  return createPrivateKey(readFileSync(path));
}

export const publicPem = (key: KeyObject): string =>
  createPublicKey(key).export({ type: "spki", format: "pem" }).toString();
