import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { isInside } from "../../task/release-schema.js";
import type { SbomComponent } from "./bundle-contents.js";
import { type BuildContext, cached } from "./context.js";
import { debianPackagesIn, entriesOf } from "./layers.js";

/** An image's archive, taken apart so that each layer is stored and carried once. */
interface Index {
  files: Record<string, string>;
  links: Record<string, string>;
  packages: SbomComponent[];
}

async function unpackImage(archive: NodeJS.ReadableStream, folder: string, signal: AbortSignal): Promise<void> {
  const index: Index = { files: {}, links: {}, packages: [] };
  for await (const entry of entriesOf(archive)) {
    const { type, linkname } = entry.header;
    const name = posix.normalize(entry.header.name);
    if (!isInside(name)) throw new Fault("input_malformed", `An image's archive holds the path ${name}.`);
    if (type === "symlink") index.links[name] = linkname ?? "";
    if (type !== "file") {
      entry.resume();
      continue;
    }
    const path = join(folder, "archive", name);
    const hash = createHash("sha256");
    const hashed = async function* (): AsyncIterable<Buffer> {
      for await (const chunk of entry as AsyncIterable<Buffer>) {
        hash.update(chunk);
        yield chunk;
      }
    };
    mkdirSync(dirname(path), { recursive: true });
    await writeFile(path, hashed(), { signal });
    index.files[name] = hash.digest("hex");
  }
  index.packages = await debianPackagesIn(join(folder, "archive"), index.links);
  writeFileSync(join(folder, "index.json"), JSON.stringify(index));
}

/** `archive` gives what `docker save` writes. Without it, the image comes from the engine. */
export async function addImage(
  buildContext: BuildContext,
  name: string,
  saved?: { id: string; archive(): NodeJS.ReadableStream },
): Promise<void> {
  const { contents, signal, say } = buildContext;
  const id = saved?.id ?? (await (await buildContext.findEngine()).imageId(name));
  if (!id) throw new Fault("not_set_up", `The engine has no image ${name}.`);
  const hex = id.replace(/^sha256:|\W/g, "");
  const folder = await cached(buildContext, `saved-image-${hex}`, async (into) => {
    say(`saving ${name}`);
    const archive =
      saved?.archive() ??
      (await (await buildContext.findEngine()).call(`saving ${name}`, (api) => api.getImage(id).get()));
    await unpackImage(archive, into, signal);
  });
  const { files, links, packages }: Index = JSON.parse(readFileSync(join(folder, "index.json"), "utf8"));
  if (packages.length === 0)
    contents.warnings.push(`No Debian package was found in ${name}, so the SBOM lists none of its parts.`);
  const place = `images/${sha256(name).slice(0, 16)}`;
  contents.addText(`${place}/image.json`, JSON.stringify({ name, id }));
  for (const [path, hash] of Object.entries(files))
    await contents.addFile(`${place}/archive/${path}`, join(folder, "archive", path), { sha256: hash });
  for (const [path, target] of Object.entries(links)) contents.links.set(`${place}/archive/${path}`, target);
  contents.components.push({ type: "container", name, sha256: hex, parts: packages });
}
