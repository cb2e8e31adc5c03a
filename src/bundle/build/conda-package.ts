import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { decompress } from "fzstd";
import { unpackTree, zipEntries } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import type { Entry, Tree } from "../../base/tree.js";
import { download } from "../../net/download.js";
import { condaChannel } from "../../net/mirrors.js";
import type { BuildContext } from "./context.js";

/** One of conda-forge's packages for linux-64. */
export interface CondaPackage {
  name: string;
  version: string;
  build: string;
  licence: string;
  sha256: string;
}

/** The package's files, with its licences under `info/`. It is downloaded into `folder`, and removed again. */
export async function fetchConda(
  { guard, signal, say, offline }: BuildContext,
  { name, version, build, sha256 }: CondaPackage,
  folder: string,
): Promise<Tree> {
  if (offline) throw new Fault("not_set_up", `${name} has not been fetched. Build once without --offline.`);
  say(`fetching ${name}`);
  const url = `${condaChannel()}/linux-64/${name}-${version}-${build}.conda`;
  const path = join(folder, "package");
  guard.allow(url);
  await download(guard, { url, path, signal, digest: { algorithm: "sha256", hex: sha256 } });
  const files = new Map<string, Entry>();
  for await (const part of zipEntries(readFileSync(path))) {
    if (!part.name.endsWith(".tar.zst")) continue;
    for (const [member, entry] of await unpackTree(Buffer.from(decompress(part.bytes)))) files.set(member, entry);
  }
  rmSync(path);
  return files;
}
