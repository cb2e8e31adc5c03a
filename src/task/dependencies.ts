import { posix } from "node:path";
import { z } from "zod";
import { decodeText } from "../base/text.js";
import { type Entry, fileAt, type Tree } from "../base/tree.js";
import { npmRelease, type RegistryRelease } from "./release-schema.js";
import type { Releases } from "./releases.js";

const PLACE = /^(node_modules\/(@\w[\w.-]*\/)?\w[\w.-]*\/?)+$/;
const lockfileSchema = z.object({
  packages: z.record(
    z.string(),
    z.object({
      name: z.string().optional(),
      version: z.string().optional(),
      integrity: z.string().optional(),
      inBundle: z.boolean().optional(),
      bin: z.record(z.string().regex(/^\w[\w.-]*$/), z.string()).optional(),
    }),
  ),
});

interface TaskDependency {
  place: string;
  release: RegistryRelease;
  bin: Record<string, string>;
}

export function packagesIn(lockfile: Buffer): TaskDependency[] {
  const parsed = lockfileSchema.safeParse(JSON.parse(decodeText(lockfile)));
  if (!parsed.success) throw new Error("it is not an npm lockfile of version 2 or 3");
  const listed = Object.entries(parsed.data.packages).filter(([place, { inBundle }]) => place !== "" && !inBundle);
  return listed.map(([place, { name, version, integrity, bin = {} }]) => {
    const release = npmRelease.safeParse({
      npm: `${name ?? place.replace(/.*node_modules\//, "")}@${version}`,
      integrity,
    });
    if (!release.success || !PLACE.test(place))
      throw new Error(`${place} is not a registry release with a sha512 hash`);
    return { place, release: release.data, bin };
  });
}

/** The node_modules that an npm lockfile describes, unpacked from archives pinned by hash. No install script runs. */
export async function npmDependencies(lockfile: Buffer, releases: Releases): Promise<Tree> {
  const packages = packagesIn(lockfile);
  await releases.fetchAll(packages.map(({ release }) => release));
  const tree = new Map<string, Entry>();
  for (const { place, release, bin } of packages) {
    const modules = place.slice(0, place.lastIndexOf("node_modules/") + "node_modules/".length);
    for (const [path, entry] of await releases.files({ ...release, into: place })) tree.set(path, entry);
    for (const [command, script] of Object.entries(bin)) {
      const program = fileAt(tree, posix.join(place, script));
      if (program) tree.set(posix.join(place, script), { ...program, executable: true });
      tree.set(`${modules}.bin/${command}`, {
        kind: "link",
        target: posix.join("..", place.slice(modules.length), script),
      });
    }
  }
  return tree;
}
