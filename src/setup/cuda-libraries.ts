import { createWriteStream } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import yauzl from "yauzl";
import { createFolderOnce } from "../base/files.js";
import { type CudaLibrary, cudaLibraries } from "../model/cuda.js";
import type { Releases } from "../task/releases.js";
import type { Prompter } from "./packages.js";

const FROM_WHEELS = /\/(lib(cudart|cublas|cublasLt)\.so\.12|License\.txt)$/;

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

/** Puts the libraries of CUDA 12.4 where workers look for them. */
export async function ensureCudaLibraries(
  { home, releases }: { home: string; releases: Releases },
  { say, signal }: Pick<Prompter, "say" | "signal">,
): Promise<CudaLibrary[]> {
  const libraries = cudaLibraries(home);
  for (const { name, version, sha256, folder } of libraries) {
    const fill = async (into: string): Promise<void> => {
      say(`fetching ${name}`);
      await unzip(await releases.path({ pypi: `${name}==${version}`, sha256 }), into);
    };
    await createFolderOnce(folder, fill, signal);
  }
  return libraries;
}
