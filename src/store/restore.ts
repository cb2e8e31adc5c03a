import { createReadStream, createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import Database from "better-sqlite3";
import tar from "tar-stream";
import { Fault, fileProblem, isDiskFull, isFault, systemCode } from "../base/errors.js";
import { requireSpace } from "../base/files.js";
import { hashFile } from "../base/hash.js";
import { type BackupManifest, DATABASES, FOLDERS, MANIFEST, manifestSchema } from "./backup.js";
import { openDatabase } from "./database.js";

function isBackupMember(name: string): boolean {
  const [first = "", ...rest] = name.split("/");
  if (rest.length === 0) return name === MANIFEST || DATABASES.includes(name);
  return FOLDERS.includes(first) && rest.every((part) => !["", ".", ".."].includes(part));
}

async function unpack(file: string, folder: string, signal: AbortSignal): Promise<BackupManifest> {
  const extract = tar.extract();
  const reading = pipeline(createReadStream(file), extract as unknown as NodeJS.WritableStream, { signal });
  reading.catch(() => undefined);
  const hashes = new Map<string, string>();
  for await (const entry of extract) {
    const { name, type, mode = 0 } = entry.header;
    if (type !== "file" || !isBackupMember(name)) throw new Error(`it holds ${name}, which no backup does`);
    const path = join(folder, name);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await pipeline(
      entry as unknown as NodeJS.ReadableStream,
      createWriteStream(path, { flags: "wx", mode: 0o600 | (mode & 0o100), flush: true }),
    );
    if (name !== MANIFEST) hashes.set(name, await hashFile(path));
  }
  await reading;
  const manifest = manifestSchema.safeParse(
    await readFile(join(folder, MANIFEST), "utf8").then(JSON.parse, () => null),
  ).data;
  if (!manifest?.files["cofferdam.db"]) throw new Error("it is not a backup that this version reads");
  const wrong = [...Object.keys(manifest.files), ...hashes.keys()].find(
    (name) => hashes.get(name) !== manifest.files[name],
  );
  if (wrong) throw new Error(`${wrong} is missing from it, or does not match its hash`);
  return manifest;
}

/** A database from a later version is refused here, before anything is replaced. Nobody stays signed in. */
function resetSessionsAndJobs(path: string): void {
  const db = openDatabase(path);
  db.exec("DELETE FROM sessions; DELETE FROM invitations; UPDATE jobs SET state = 'abandoned' WHERE state = 'running'");
  db.close();
}

/** Keeps tokens revoked and users disabled since the backup. False if the present database cannot be read for them. */
function keepRevocations(present: string, staged: string): boolean {
  if (!existsSync(present)) return false;
  const db = openDatabase(staged);
  try {
    db.prepare("ATTACH ? AS present").run(present);
    db.exec(`UPDATE main.tokens SET revoked_at = ${Date.now()}
               WHERE revoked_at IS NULL AND id IN (SELECT id FROM present.tokens WHERE revoked_at IS NOT NULL);
             UPDATE main.users SET disabled = 1 WHERE name IN (SELECT name FROM present.users WHERE disabled)`);
    return true;
  } catch {
    return false;
  } finally {
    db.close();
  }
}

/** Each process that has a database open holds a shared lock on it, which keeps an exclusive one from being taken. */
function requireUnused(home: string): void {
  for (const path of DATABASES.map((name) => join(home, name)).filter(existsSync)) {
    let db: Database.Database | undefined;
    try {
      db = new Database(path, { timeout: 0 });
      db.pragma("locking_mode = EXCLUSIVE");
      db.exec("BEGIN EXCLUSIVE; ROLLBACK");
    } catch (error) {
      // A database that cannot be opened is the usual reason for a restore.
      if (systemCode(error)?.startsWith("SQLITE_BUSY"))
        throw new Fault("conflict", `A server or another command is using ${home}. Stop it first.`);
    } finally {
      db?.close();
    }
  }
}

/** Checks the whole backup first. What the home held is moved to the folder `aside`, never deleted. */
export async function restore(
  home: string,
  file: string,
  signal: AbortSignal,
): Promise<BackupManifest & { aside: string | null; revocationsKept: boolean }> {
  requireUnused(home);
  const staged = await mkdtemp(join(home, "restoring-"));
  try {
    let manifest: BackupManifest;
    try {
      await requireSpace(home, statSync(file).size, "Restoring");
      manifest = await unpack(file, staged, signal);
    } catch (error) {
      if (isFault(error, "store_failed") || isDiskFull(error)) throw error;
      throw new Fault(
        "input_malformed",
        `Cannot restore ${file}: ${fileProblem(error).replace(/\.$/, "")}. Nothing was changed.`,
      );
    }
    resetSessionsAndJobs(join(staged, "cofferdam.db"));
    const revocationsKept = keepRevocations(join(home, "cofferdam.db"), join(staged, "cofferdam.db"));
    requireUnused(home);
    const names = [...DATABASES.flatMap((name) => [name, `${name}-wal`, `${name}-shm`]), ...FOLDERS];
    const present = names.filter((name) => existsSync(join(home, name)));
    const aside = present.length > 0 ? await mkdtemp(join(home, "before-restore-")) : null;
    for (const name of present) await rename(join(home, name), join(aside as string, name));
    // The main database comes last, so that it never names a file that is not there yet.
    for (const name of names.toReversed())
      if (existsSync(join(staged, name))) await rename(join(staged, name), join(home, name));
    return { ...manifest, aside, revocationsKept };
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}
