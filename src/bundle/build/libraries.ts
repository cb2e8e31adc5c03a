import { readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { ensureCudaLibraries } from "../../setup/cuda-libraries.js";
import type { SbomComponent } from "./bundle-contents.js";
import { fetchConda } from "./conda-package.js";
import { type BuildContext, cached } from "./context.js";

/** The model's runtime needs GLIBCXX_3.4.30, which RHEL 9 lacks. conda-forge builds this one for glibc 2.17. */
const LIBSTDCXX = {
  name: "libstdcxx",
  version: "15.3.0",
  build: "h934c35e_7",
  licence: "GPL-3.0-only WITH GCC-exception-3.1",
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
  const { version, licence, sha256 } = LIBSTDCXX;
  const folder = await cached(buildContext, sha256, async (into) => {
    for (const [member, entry] of await fetchConda(buildContext, LIBSTDCXX, into))
      if (entry.kind === "file" && /libstdc\+\+\.so\.6\.[\d.]+$|licenses\//.test(member))
        writeFileSync(join(into, isLibrary(member) ? "libstdc++.so.6" : basename(member)), entry.bytes);
  });
  const purl = `pkg:conda/libstdcxx@${version}?channel=conda-forge`;
  await addFrom(buildContext, folder, { name: "libstdc++", version, purl, licence });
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
