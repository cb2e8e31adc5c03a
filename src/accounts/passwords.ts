import { pbkdf2, randomBytes, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import { Fault } from "../base/errors.js";

const MIN_CHARACTERS = 15;
const MIN_DISTINCT = 5;
const ROUNDS = 600_000;

/** Normalised first, since keyboards may encode the same character differently. */
const derive = (password: string, salt: Buffer, rounds: number): Promise<Buffer> =>
  promisify(pbkdf2)(password.normalize("NFKC"), salt, rounds, 32, "sha256");

export async function hashPassword(password: string, name: string): Promise<string> {
  const characters = [...password.normalize("NFKC")];
  if (characters.length < MIN_CHARACTERS)
    throw new Fault(
      "usage",
      `A password needs at least ${MIN_CHARACTERS} characters; this one has ${characters.length}.`,
    );
  if (new Set(password.toLowerCase().replaceAll(name.toLowerCase(), "")).size < MIN_DISTINCT)
    throw new Fault(
      "usage",
      "This password only repeats the name or a few characters. Several unrelated words make a good one.",
    );
  const salt = randomBytes(16);
  return [
    "pbkdf2-sha256",
    ROUNDS,
    salt.toString("base64"),
    (await derive(password, salt, ROUNDS)).toString("base64"),
  ].join("$");
}

/** It takes as long when there is no hash, so that the time does not tell which accounts exist. */
export async function passwordMatches(password: string, stored: string | null | undefined): Promise<boolean> {
  const [, rounds = ROUNDS, salt = "", hash] = stored?.split("$") ?? [];
  const derived = await derive(password, Buffer.from(salt, "base64"), Number(rounds));
  return hash !== undefined && timingSafeEqual(derived, Buffer.from(hash, "base64"));
}
