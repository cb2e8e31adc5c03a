import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { packTree, withoutTopFolder } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import { oneLine, timeOf } from "../../base/text.js";
import { dirHash, readFolder, type Tree } from "../../base/tree.js";
import { inventory } from "../../ecosystems/inventory/inventory.js";
import { loadTask } from "../../task/load.js";
import { recognise } from "../../task/recognise.js";
import { checkOut, isBundle } from "../history.js";
import type { Source, SourceAbout } from "../sources.js";
import { bytesOf, type Clerk, reading, type Upload, unpacked } from "./clerk.js";
import { INSTALLED, withoutInstalled } from "./installed.js";

const NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._@+-]{0,99}$/u;

interface Origin extends Pick<SourceAbout, "kind" | "origin"> {
  tree: Tree;
  revision?: string;
  bundle?: Buffer;
}

function nameFor(given: string | undefined, filename: string): string {
  const stem = basename(filename).replace(/\.(tar(\.(gz|xz))?|t[gx]z|zip|bundle)$/i, "");
  const name =
    given?.trim() ||
    stem
      .replace(/[^\p{L}\p{N} ._@+-]+/gu, "-")
      .replace(/^[^\p{L}\p{N}]+/u, "")
      .slice(0, 100)
      .trim();
  if (NAME.test(name)) return name;
  throw new Fault(
    "usage",
    `"${oneLine(name, 60)}" cannot be a source's name. Give up to 100 letters, digits, spaces and . _ @ + -, starting with a letter or digit.`,
  );
}

const keep = async ({ desk }: Clerk, tree: Tree): Promise<string> =>
  desk.store.files.put(gzipSync(await packTree(tree), { level: 1 }));

function recognised(tree: Tree): SourceAbout["recognised"] {
  try {
    const recipe = recognise(tree);
    return recipe
      ? { system: recipe.system, toolchain: recipe.toolchain, build: recipe.build, test: recipe.regression.run }
      : null;
  } catch {
    // A damaged build file is reported by the inventory, and by the first case.
    return null;
  }
}

async function register(
  clerk: Clerk,
  name: string,
  { tree: whole, bundle, revision, kind, origin }: Origin,
): Promise<Source> {
  const { desk, actor } = clerk;
  // A bundle holds only what git tracks, and a task's source must stay as its task has it.
  const { tree, dependencies } =
    kind === "bundle" || kind === "task" ? { tree: whole, dependencies: new Map() } : withoutInstalled(whole);
  const sizes = [...tree.values()].flatMap((entry) => (entry.kind === "file" ? [entry.bytes.length] : []));
  if (sizes.length === 0) throw new Fault("input_malformed", `${origin} holds no files.`);
  const about = {
    ...{ kind, origin: oneLine(origin), revision: revision ?? null, dirHash: dirHash(tree), files: sizes.length },
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    recognised: recognised(tree),
    registeredBy: actor.name,
    registeredAt: timeOf(Date.now()),
  };
  const stored = {
    tree: await keep(clerk, tree),
    bundle: bundle ? await desk.store.files.put(bundle) : null,
    dependencies: dependencies.size > 0 ? await keep(clerk, dependencies) : null,
  };
  return desk.sources.add(actor, name, stored, about, inventory(tree));
}

/** A folder, an archive or a git bundle. Its files are copied, so later changes to them do not reach a case. */
export async function addSource(
  clerk: Clerk,
  { file, name, ref }: { file: Upload; name?: string; ref?: string },
): Promise<Source> {
  const isFolder = await reading(file.name, () => statSync(file.path).isDirectory());
  const [chosen, origin] = [nameFor(name, isFolder ? resolve(file.path) : file.name), file.name];
  const bytes = isFolder ? undefined : await bytesOf(file);
  if (bytes && isBundle(bytes)) {
    const files = await clerk.withSandboxes(chosen, (sandboxes) =>
      reading(origin, () => checkOut(sandboxes, bytes, ref || undefined)),
    );
    return register(clerk, chosen, { kind: "bundle", origin, bundle: bytes, ...files });
  }
  if (ref) throw new Fault("usage", `${origin} is not a git bundle, so it has no ref ${oneLine(ref)}.`);
  if (bytes)
    return register(clerk, chosen, { kind: "archive", origin, tree: withoutTopFolder(await unpacked(origin, bytes)) });
  return register(clerk, chosen, { kind: "folder", origin, tree: await reading(origin, () => readFolder(file.path)) });
}

/** A known task's vulnerable source, to try a case on. */
export async function addTaskSource(clerk: Clerk, { id }: { id: string }): Promise<Source> {
  const line = clerk.desk.catalogue.list().find((task) => task.id === id);
  if (!line) throw new Fault("not_found", `There is no task ${oneLine(id)}.`);
  const { source } = await loadTask(line.folder, clerk.releases);
  return register(clerk, nameFor(undefined, id), { kind: "task", origin: `the task ${id}`, tree: source });
}

/** An archive of dependencies as a connected machine installed them. They are built with, and never patched. */
export async function addDependencies(
  clerk: Clerk,
  { source, file }: { source: string; file: Upload },
): Promise<Source> {
  const { sources } = clerk.desk;
  sources.require(source);
  const isInstalled = (path: string): boolean => path.split("/").some((part) => INSTALLED.includes(part));
  const whole = await reading(file.name, async () =>
    statSync(file.path).isDirectory() ? readFolder(file.path) : unpacked(file.name, await bytesOf(file)),
  );
  const atTop = [...whole.keys()].some((path) => INSTALLED.includes(path.split("/")[0] as string));
  const tree = new Map([...(atTop ? whole : withoutTopFolder(whole))].filter(([path]) => isInstalled(path)));
  if (tree.size === 0)
    throw new Fault(
      "input_malformed",
      `${file.name} holds none of the folders ${INSTALLED.join(", ")}. Pack it from the project's root, with one of them in it.`,
    );
  return sources.change(clerk.actor, source, { dependencies: await keep(clerk, tree) });
}
