import { z } from "zod";
import type { RegistryProtocol } from "../package-index.js";
import { json } from "../protocol.js";

// Runtimes are conda-forge's packages. They are all filed under the channel's name, each with its file as its version.

export const CHANNEL = "conda-forge";

const FILE = /^(linux-64|noarch)\/[\w.+!-]+\.(conda|tar\.bz2)$/;
const INDEX = /^(linux-64|noarch)\/repodata\.json(\.zst)?$/;

export const condaRecordSchema = z.looseObject({ fn: z.string(), subdir: z.string(), sha256: z.string() });

export const CONDA_PROTOCOL: RegistryProtocol = {
  ecosystem: "conda",
  kind: "conda",
  hosts: [],
  async serve(path, index) {
    if (FILE.test(path)) return index.serveFile({ name: CHANNEL, version: path, filename: path.replace(/.*\//, "") });
    const [, subdir, compressed] = INDEX.exec(path) ?? [];
    if (!subdir) return undefined;
    // The channel's own index is hundreds of megabytes, so it is passed on unread.
    const real = await index.upstream?.read(path);
    if (real) return { type: "application/octet-stream", body: real.bytes };
    if (compressed) return undefined;
    const records = (await index.shown(CHANNEL)).flatMap(
      ({ record }) => condaRecordSchema.safeParse(record).data ?? [],
    );
    const ending = (suffix: string): object =>
      Object.fromEntries(
        records.filter((each) => each.subdir === subdir && each.fn.endsWith(suffix)).map((each) => [each.fn, each]),
      );
    return json({ info: { subdir }, packages: ending(".tar.bz2"), "packages.conda": ending(".conda") });
  },
  list: async () => [],
  locatesByRecord: false,
  locate: async ({ version }) => ({ path: version }),
  isFile: (stored, _, record) => (condaRecordSchema.safeParse(record).data?.sha256 ?? stored.sha256) === stored.sha256,
  isArchive: () => true,
};
