import { mkdir, readlink, rm, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { systemCode } from "./errors.js";
import { isAlive, nameProcess, type ProcessName } from "./processes.js";

/** Several waiters may see the same dead holder. Only the first may remove the link, as the next one is a live lock. */
function removeStale(path: string, deadHolder: string, signal?: AbortSignal): Promise<void> {
  const removeIfUnchanged = async (): Promise<void> => {
    if ((await readlink(path).catch(() => undefined)) === deadHolder) await rm(path, { force: true });
  };
  return withLock(`${path}.lock`, removeIfUnchanged, signal);
}

/** Runs `work` while no other process of this machine holds the lock. One left by a dead process is taken over. */
export async function withLock<T>(path: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  await mkdir(dirname(path), { recursive: true });
  for (;;) {
    try {
      // A symbolic link is created atomically with its target, so no reader sees a partly written holder.
      await symlink(JSON.stringify(nameProcess(process.pid)), path);
      break;
    } catch (error) {
      if (systemCode(error) !== "EEXIST") throw error;
      const holder = await readlink(path).catch(() => undefined);
      if (holder && !isAlive(JSON.parse(holder) as ProcessName)) await removeStale(path, holder, signal);
      else await sleep(50, undefined, { signal });
    }
  }
  try {
    return await work();
  } finally {
    await rm(path, { force: true });
  }
}
