import { createWriteStream, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { decompress } from "fzstd";
import yauzl from "yauzl";
import { unpackTree, zipEntries } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import { download } from "../../net/download.js";
import { condaChannel } from "../../net/mirrors.js";
import type { SbomComponent } from "./bundle-contents.js";
import { type BuildContext, cached } from "./context.js";

/** The model's runtime needs GLIBCXX_3.4.30, which RHEL 9 lacks. conda-forge builds this one for glibc 2.17. */
const LIBSTDCXX = {
  version: "15.3.0",
  file: "linux-64/libstdcxx-15.3.0-h934c35e_7.conda",
  sha256: "0c3dc08bf43357a77297b4449abd0ce1d40a140989f004071e69c04ed13e36bb",
};

/** NVIDIA's own wheels, for the CUDA 12.4 build of the model's runtime. */
const CUDA = [
  {
    pypi: "nvidia-cuda-runtime-cu12==12.4.127",
    sha256: "64403288fa2136ee8e467cdc9c9427e0434110899d07c779f25b5c068934faa5",
  },
  { pypi: "nvidia-cublas-cu12==12.4.5.8", sha256: "2fc8da60df463fdefa81e323eef2e36489e1c94335b5358bcb38360adf75ac9b" },
];
const FROM_WHEELS = /\/(lib(cudart|cublas|cublasLt)\.so\.12|License\.txt)$/;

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

/** One of the libraries has 420 MiB, so they are streamed. */
async function unzip(path: string, into: string): Promise<void> {
  const zip = await promisify<string, yauzl.Options, yauzl.ZipFile>(yauzl.open)(path, { autoClose: false });
  try {
    const entries: yauzl.Entry[] = [];
    await new Promise((resolve, reject) =>
      zip
        .on("entry", (entry) => entries.push(entry))
        .on("end", resolve)
        .on("error", reject),
    );
    const open = promisify<yauzl.Entry, NodeJS.ReadableStream>(zip.openReadStream.bind(zip));
    for (const entry of entries.filter(({ fileName }) => FROM_WHEELS.test(fileName)))
      await pipeline(await open(entry), createWriteStream(join(into, basename(entry.fileName))));
  } finally {
    zip.close();
  }
}

export async function addCuda(buildContext: BuildContext): Promise<void> {
  for (const wheel of CUDA) {
    const [name = "", version] = wheel.pypi.split("==");
    const folder = await cached(buildContext, wheel.sha256, async (into) => {
      buildContext.say(`fetching ${name}`);
      await unzip(await buildContext.releases.path(wheel), into);
    });
    await addFrom(buildContext, folder, {
      name,
      version,
      purl: `pkg:pypi/${name}@${version}`,
      licence: "NVIDIA CUDA Toolkit EULA",
    });
  }
}
