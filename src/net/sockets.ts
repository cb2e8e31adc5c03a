import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { connect } from "node:net";
import { basename, dirname } from "node:path";

/** A socket's path is limited to 107 bytes, and a home's may be longer. This short alias works until `release`. */
export function shortPath(socket: string): { path: string; release(): void } {
  const folder = openSync(dirname(socket), "r");
  return { path: `/proc/self/fd/${folder}/${basename(socket)}`, release: () => closeSync(folder) };
}

/** Whether a process listens on this Unix socket. */
export async function answers(socket: string): Promise<boolean> {
  const { path, release } = shortPath(socket);
  const probe = connect(path);
  return once(probe, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => {
      probe.destroy();
      release();
    });
}
