import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Fault } from "../base/errors.js";
import { textAt } from "../eval/files.js";
import { fingerprintOf } from "../evidence/dsse.js";

export const pemOf = (key: KeyObject): string => key.export({ type: "spki", format: "pem" }).toString();

export function generateKeys(
  folder: string,
  passphrase: string | undefined,
): { privateKey: string; publicKey: string; fingerprint: string } {
  const paths = { privateKey: resolve(folder, "bundle-key.pem"), publicKey: resolve(folder, "bundle-key.pub") };
  const taken = Object.values(paths).find(existsSync);
  if (taken) throw new Fault("usage", `${taken} is there already, and a key is never replaced. Name another folder.`);
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-384" });
  const protection = passphrase ? { cipher: "aes-256-cbc", passphrase } : {};
  mkdirSync(folder, { recursive: true });
  const secret = privateKey.export({ type: "pkcs8", format: "pem", ...protection });
  writeFileSync(paths.privateKey, secret, { mode: 0o600, flag: "wx", flush: true });
  writeFileSync(paths.publicKey, pemOf(publicKey), { flush: true });
  return { ...paths, fingerprint: fingerprintOf(publicKey) };
}

function requireP384Key(path: string, advice: string, read: () => KeyObject): KeyObject {
  let key: KeyObject;
  try {
    key = read();
  } catch {
    throw new Fault("usage", `${path} ${advice}.`);
  }
  if (key.asymmetricKeyDetails?.namedCurve === "secp384r1") return key;
  throw new Fault("usage", `${path} holds a key that is not ECDSA P-384. \`cofferdam bundle keygen\` makes one.`);
}

export function readPrivateKey(path: string, passphrase = ""): KeyObject {
  const key = textAt(path);
  const advice = key.includes("ENCRYPTED")
    ? "needs its passphrase in COFFERDAM_KEY_PASSPHRASE"
    : "holds no private key in PEM";
  return requireP384Key(path, advice, () => createPrivateKey({ key, passphrase }));
}

export const readPublicKeys = (path: string): KeyObject[] => parsePublicKeys(textAt(path), path);

/** One file may hold several, as it does while a key is being replaced. */
export function parsePublicKeys(text: string, path: string): KeyObject[] {
  if (text.includes("PRIVATE KEY"))
    throw new Fault("usage", `${path} is a private key. Give the public one, and keep this on the connected side.`);
  // Mail and wikis indent a key, or join its lines.
  const blocks = text.match(/(?<=-----BEGIN PUBLIC KEY-----)[^-]+(?=-----END PUBLIC KEY-----)/g) ?? [""];
  return blocks.map((block) =>
    requireP384Key(path, "holds no public key in PEM", () =>
      createPublicKey({ key: Buffer.from(block, "base64"), format: "der", type: "spki" }),
    ),
  );
}
