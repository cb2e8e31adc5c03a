import { createReadStream, createWriteStream, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import Database from "better-sqlite3";
import tar from "tar-stream";
import { z } from "zod";
import { Fault } from "../base/errors.js";
import { createAtomically, productVersion, requireSpace } from "../base/files.js";
import { hashFile } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import type { Connection } from "./database.js";

export const DATABASES = ["cofferdam.db", "advisories.db"];
/** Of the home, all that cannot be made or fetched again. Models come from their own media. */
export const FOLDERS = ["files", "keys", "tasks"];
export const MANIFEST = "backup.json";

export const manifestSchema = z.object({
  format: z.literal(1),
  version: z.string(),
  madeAt: z.string(),
  files: z.record(z.string(), z.string()),
});
export type BackupManifest = z.infer<typeof manifestSchema>;

/** Held by a backup, so that no file that its copy of the database names is deleted before it is copied. */
export const filesLock = (home: string): string => join(home, "files.lock");

export function filesNamedIn(db: Connection): string[] {
  const named = `SELECT tree AS hash FROM sources UNION SELECT bundle FROM sources UNION SELECT dependencies FROM sources
                 UNION SELECT sha256 FROM packages UNION SELECT sha256 FROM fixes`;
  return db.prepare<[], string>(`SELECT hash FROM (${named}) WHERE hash IS NOT NULL`).pluck().all();
}

/** Links are followed, so a task that is only linked into the home is copied too. */
function filesUnder(home: string, folder: string, above: string[] = []): string[] {
  const real = existsSync(join(home, folder)) && realpathSync(join(home, folder));
  if (!real || above.includes(real)) return [];
  return readdirSync(real).flatMap((name) => {
    // A link that leads nowhere, or in a circle, does not exist.
    const status = existsSync(join(real, name)) ? statSync(join(real, name)) : undefined;
    if (status?.isDirectory()) return filesUnder(home, `${folder}/${name}`, [...above, real]);
    return status?.isFile() ? [`${folder}/${name}`] : [];
  });
}

function withDatabase<T>(path: string, read: (db: Connection) => T): T {
  const db = new Database(path, { timeout: 30_000, fileMustExist: true });
  try {
    return read(db);
  } finally {
    db.close();
  }
}

async function pack(members: Map<string, string>, path: string, signal: AbortSignal): Promise<void> {
  const archive = tar.pack();
  const fill = async (): Promise<void> => {
    for (const [name, from] of members) {
      const { size, mode } = statSync(from);
      await pipeline(
        createReadStream(from),
        archive.entry({ name, size, mode: mode & 0o700 }) as unknown as NodeJS.WritableStream,
        { signal },
      );
    }
    archive.finalize();
  };
  // It holds the signing key and the password hashes.
  const file = createWriteStream(path, { mode: 0o600, flush: true });
  await Promise.all([pipeline(archive as unknown as NodeJS.ReadableStream, file, { signal }), fill()]);
}

/** One tar file with the home as it was at one moment. The server and its workers may go on meanwhile. */
export async function backUp(
  home: string,
  out: string,
  signal: AbortSignal,
): Promise<BackupManifest & { bytes: number; problems: string[] }> {
  if (existsSync(out)) throw new Fault("usage", `${out} is there already. Name a new file.`);
  await mkdir(dirname(out), { recursive: true });
  // Beside the backup, since the home's disk may be the full one.
  const scratch = await mkdtemp(`${out}.scratch-`);
  const copy = async (): Promise<BackupManifest & { bytes: number; problems: string[] }> => {
    const members = new Map<string, string>();
    for (const name of DATABASES.filter((each) => existsSync(join(home, each)))) {
      withDatabase(join(home, name), (db) => db.prepare("VACUUM INTO ?").run(join(scratch, name)));
      members.set(name, join(scratch, name));
    }
    const stored = withDatabase(join(scratch, "cofferdam.db"), filesNamedIn).map((hash) => `files/${hash}`);
    const others = FOLDERS.filter((folder) => folder !== "files").flatMap((folder) => filesUnder(home, folder));
    for (const name of [...stored, ...others]) if (existsSync(join(home, name))) members.set(name, join(home, name));

    const manifest: BackupManifest = {
      format: 1,
      version: productVersion(),
      madeAt: new Date().toISOString(),
      files: {},
    };
    for (const [name, path] of members) manifest.files[name] = await hashFile(path, "sha256", signal);
    const problems = stored
      .filter((name) => `files/${manifest.files[name]}` !== name)
      .map((name) => `${name} is missing or damaged in the home.`);
    await writeFile(join(scratch, MANIFEST), JSON.stringify(manifest));
    await requireSpace(
      dirname(out),
      [...members.values()].reduce((sum, path) => sum + statSync(path).size, 0),
      "The backup",
    );
    await createAtomically(out, (partial) =>
      pack(new Map([[MANIFEST, join(scratch, MANIFEST)], ...members]), partial, signal),
    );
    return { ...manifest, bytes: statSync(out).size, problems };
  };
  return withLock(filesLock(home), copy, signal).finally(() => rm(scratch, { recursive: true, force: true }));
}
