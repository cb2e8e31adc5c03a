import { readFileSync } from "node:fs";
import { z } from "zod";
import { packaged } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { file, writeFolder } from "../../base/tree.js";
import { fetchConda } from "./conda-package.js";
import { type BuildContext, cached } from "./context.js";

const text = z.string();
const pinsSchema = z.array(z.object({ name: text, version: text, build: text, licence: text, sha256: text }));
/** The program, its libraries, and the headers that SQLite is compiled against. */
const NEEDED = /^(bin\/node$|lib\/[^/]+\.so\b|include\/)/;

/** The Node that a bundle carries by default, laid out as conda would install it. */
export function supportedNode(buildContext: BuildContext): Promise<string> {
  const pins = readFileSync(packaged("appliance/node-runtime.json"), "utf8");
  return cached(buildContext, `node-${sha256(pins)}`, async (into) => {
    for (const pin of pinsSchema.parse(JSON.parse(pins))) {
      const files = await fetchConda(buildContext, pin, into);
      const kept = new Map([...files].filter(([path]) => NEEDED.test(path)));
      const record = { name: pin.name, version: pin.version, license: pin.licence, files: [...kept.keys()] };
      kept.set(`conda-meta/${pin.name}.json`, file(JSON.stringify(record)));
      for (const [path, entry] of files)
        if (path.startsWith("info/licenses/") && entry.kind === "file")
          kept.set(`licenses/${pin.name}-${path.slice("info/licenses/".length).replaceAll("/", "-")}`, entry);
      writeFolder(into, kept);
    }
  });
}
