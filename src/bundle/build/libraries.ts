import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { decompress } from "fzstd";
import { unpackTree, zipEntries } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import { download } from "../../net/download.js";
import { condaChannel } from "../../net/mirrors.js";
import { ensureCudaLibraries } from "../../setup/cuda-libraries.js";
import type { SbomComponent } from "./bundle-contents.js";
import { type BuildContext, cached } from "./context.js";

/** The model's runtime needs GLIBCXX_3.4.30, which RHEL 9 lacks. conda-forge builds this one for glibc 2.17. */
const LIBSTDCXX = {
  version: "15.3.0",
  file: "linux-64/libstdcxx-15.3.0-h934c35e_7.conda",
  sha256: "0c3dc08bf43357a77297b4449abd0ce1d40a140989f004071e69c04ed13e36bb",
};

const isLibrary = (name: string): boolean => name.includes(".so.");

async function addFrom({ contents }: BuildContext, folder: string, about: Omit<SbomComponent, "type">): Promise<void> {
  const names = readdirSync(folder).sort();
  for (const name of names.filter(isLibrary))
    await contents.addFile(`lib/${name}`, join(folder, name), { executable: false });
  const notices = names.filter((name) => !isLibrary(name)).map((name) => join(folder, name));
  contents.components.push({ type: "library", ...about, notices });
}

export async function addLibstdcxx(buildContext: BuildContext): Promise<void> {
  const { guard, signal, say, offline } = buildContext;
  const { version, file, sha256 } = LIBSTDCXX;
  const folder = await cached(buildContext, sha256, async (into) => {
    const url = `${condaChannel()}/${file}`;
    const path = join(into, "package");
    if (offline) throw new Fault("not_set_up", "libstdc++ has not been fetched. Build once without --offline.");
    say("fetching libstdc++");
    guard.allow(url);
    await download(guard, { url, path, signal, digest: { algorithm: "sha256", hex: sha256 } });
    for await (const { name, bytes } of zipEntries(readFileSync(path)))
      for (const [member, entry] of name.startsWith("pkg-") ? await unpackTree(Buffer.from(decompress(bytes))) : [])
        if (entry.kind === "file" && /libstdc\+\+\.so\.6\.[\d.]+$|licenses\//.test(member))
          writeFileSync(join(into, isLibrary(member) ? "libstdc++.so.6" : basename(member)), entry.bytes);
    rmSync(path);
  });
  const purl = `pkg:conda/libstdcxx@${version}?channel=conda-forge`;
  await addFrom(buildContext, folder, {
    name: "libstdc++",
    version,
    purl,
    licence: "GPL-3.0-only WITH GCC-exception-3.1",
  });
}

export async function addCuda(buildContext: BuildContext): Promise<void> {
  for (const { name, version, folder } of await ensureCudaLibraries(buildContext, buildContext)) {
    await addFrom(buildContext, folder, {
      name,
      version,
      purl: `pkg:pypi/${name}@${version}`,
      licence: "NVIDIA CUDA Toolkit EULA",
    });
  }
}
