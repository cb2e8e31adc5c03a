import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { z } from "zod";
import { sha256 } from "../base/hash.js";

export const envelopeSchema = z.object({
  payloadType: z.string(),
  payload: z.string(),
  signatures: z
    .array(z.object({ keyid: z.string().optional(), sig: z.string() }))
    .min(1)
    .max(16),
});
export type DsseEnvelope = z.infer<typeof envelopeSchema>;

/** The SHA-256 of the public key's SubjectPublicKeyInfo. */
export const fingerprintOf = (key: KeyObject): string =>
  sha256((key.type === "public" ? key : createPublicKey(key)).export({ type: "spki", format: "der" }));

/** What DSSE signs. */
export function preAuthentication(type: string, body: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${body.length} `), body]);
}

/** ECDSA with SHA-384, the signature in DER. */
export function seal(payloadType: string, body: Buffer, key: KeyObject): DsseEnvelope {
  const sig = sign("sha384", preAuthentication(payloadType, body), key).toString("base64");
  return { payloadType, payload: body.toString("base64"), signatures: [{ keyid: fingerprintOf(key), sig }] };
}

/** The body, if this key signed it. */
export function unseal({ payloadType, payload, signatures }: DsseEnvelope, key: KeyObject): Buffer | undefined {
  const body = Buffer.from(payload, "base64");
  const signed = ({ sig }: DsseEnvelope["signatures"][number]): boolean =>
    verify("sha384", preAuthentication(payloadType, body), key, Buffer.from(sig, "base64"));
  return key.asymmetricKeyType === "ec" && signatures.some(signed) ? body : undefined;
}
