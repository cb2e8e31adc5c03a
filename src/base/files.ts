import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, open, rename, rm, statfs } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Fault } from "./errors.js";
import { withLock } from "./lock.js";
import { gibibytes } from "./text.js";

/** The path of something that ships with the package, such as `prompts` or `models`. */
export function packaged(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export function homePath(env: NodeJS.ProcessEnv): string {
  return env.COFFERDAM_HOME || join(env.XDG_DATA_HOME || join(homedir(), ".local/share"), "cofferdam");
}

export function productVersion(): string {
  return (JSON.parse(readFileSync(packaged("package.json"), "utf8")) as { version: string }).version;
}

/** Lets `produce` make a file under a temporary name, so that `path` is either whole or absent. */
export async function createAtomically(path: string, produce: (partial: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await produce(partial);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

/** Lets `fill` make a folder unless it exists, so that it is either whole or absent. */
export function createFolderOnce(
  folder: string,
  fill: (partial: string) => Promise<unknown>,
  signal: AbortSignal,
): Promise<string> {
  const once = async (): Promise<string> => {
    if (existsSync(folder)) return folder;
    const partial = `${folder}.partial`;
    await rm(partial, { recursive: true, force: true });
    await mkdir(partial);
    try {
      await fill(partial);
      await rename(partial, folder);
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
    return folder;
  };
  return withLock(`${folder}.lock`, once, signal);
}

export function writeAtomically(path: string, data: string | Uint8Array, mode?: number): Promise<void> {
  return createAtomically(path, async (partial) => {
    const file = await open(partial, "w", mode);
    try {
      await file.writeFile(data);
      await file.sync();
    } finally {
      await file.close();
    }
  });
}

export async function freeBytes(folder: string): Promise<number> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize;
}

export async function requireSpace(
  folder: string,
  bytes: number,
  purpose: string,
  advice = "Or point COFFERDAM_HOME at a larger disk.",
): Promise<void> {
  await mkdir(folder, { recursive: true });
  const free = await freeBytes(folder);
  if (free >= bytes) return;
  throw new Fault(
    "store_failed",
    `${purpose} needs ${gibibytes(bytes)} in ${folder}, and ${gibibytes(free)} is free. Free some space. ${advice}`,
  );
}
