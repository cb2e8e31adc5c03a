import { readFile } from "node:fs/promises";
import { unpackTree } from "../../base/archive.js";
import { fileAt } from "../../base/tree.js";
import type { RegistryAnswer } from "../../net/registry-server.js";
import type { PackageIndex, RegistryProtocol } from "../package-index.js";
import { json, plain } from "../protocol.js";

const REQUEST = /^([\w.~!/-]+)\/@v\/(?:list|(v[\w.+!-]+)\.(info|mod|zip))$/;

/** The proxy's protocol writes a capital letter as `!` and the small one. */
const escaped = (text: string): string => text.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`);
const unescaped = (text: string): string => text.replace(/!([a-z])/g, (_, letter: string) => letter.toUpperCase());

export const isPseudoVersion = (version: string): boolean => /\d{14}-[\da-f]{12}/.test(version);

/** A zip that a person supplied came without its go.mod beside it. */
async function goMod(name: string, version: string, index: PackageIndex): Promise<RegistryAnswer | undefined> {
  const own = await index.find({ name, version, filename: `${version}.mod` });
  if (own) return index.open(own);
  const zip = index.upstream ? undefined : await index.find({ name, version, filename: `${version}.zip` });
  if (!zip) return undefined;
  const files = await unpackTree(await readFile((await index.open(zip)).path));
  return plain(fileAt(files, `${name}@${version}/go.mod`)?.bytes ?? `module ${name}\n`);
}

export const GO_PROTOCOL: RegistryProtocol = {
  ecosystem: "Go",
  kind: "go",
  hosts: [],
  async serve(path, index) {
    const [, module, given, kind] = REQUEST.exec(path) ?? [];
    if (!module || module.includes("..")) return undefined;
    const name = unescaped(module);
    if (!given) {
      // Go asks for the list of every prefix of an import path, so an empty one is no miss.
      const versions = (await index.versions(name)).filter((version) => !isPseudoVersion(version));
      return versions.length > 0 ? plain(`${versions.join("\n")}\n`) : undefined;
    }
    const version = unescaped(given);
    if (kind === "zip") return index.serveFile({ name, version, filename: `${version}.zip` });
    const found = await goMod(name, version, index);
    // Go also probes for `.info` files, so only a missing `.mod` is a miss.
    if (!found && kind === "mod") index.miss({ name, version, filename: `${version}.mod` });
    return kind === "info" ? found && json({ Version: version }) : found;
  },
  async list(name, upstream) {
    const list = await upstream.read(`${escaped(name)}/@v/list`);
    return (list?.bytes.toString().match(/^v\S+/gm) ?? []).map((version) => ({ version, record: undefined }));
  },
  locatesByRecord: false,
  locate: async ({ name, filename }) => ({ path: `${escaped(name)}/@v/${escaped(filename)}` }),
  isFile: (stored, filename) => stored.filename.endsWith(".mod") === filename.endsWith(".mod"),
  isArchive: (filename) => !filename.endsWith(".mod"),
};
