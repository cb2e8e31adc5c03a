import { realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { magicOf, withoutTopFolder } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import type { FileEntry } from "../../base/file-entry.js";
import { type Spool, withSpool } from "../../base/spool.js";
import { oneLine, timeOf } from "../../base/text.js";
import { dirHash, fileSize, piecesOf, readFolder, type Tree } from "../../base/tree.js";
import type { Project } from "../../ecosystems/ecosystem.js";
import { SCANNED_ONLY } from "../../ecosystems/index.js";
import { inventory } from "../../ecosystems/inventory/inventory.js";
import { findProjects, titleOf } from "../../projects/find.js";
import { loadTask } from "../../task/load.js";
import { checkOut, isBundle } from "../history.js";
import { FOLLOWS_NONE, type Source, type SourceAbout } from "../sources.js";
import { archiveSize, type IntakeContext, reading, spooled, type Upload } from "./context.js";
import { INSTALLED, withoutInstalled } from "./installed.js";

const NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._@+-]{0,99}$/u;

interface SourceContent extends Pick<SourceAbout, "kind" | "origin" | "originPath"> {
  tree: Tree;
  revision?: string;
  bundle?: FileEntry;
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

const storeTree = ({ caseStore }: IntakeContext, tree: Tree): Promise<string> => caseStore.store.trees.put(tree);

/** Beside the uploads, since the system's temporary folder may be held in memory. */
const spoolFolder = ({ caseStore }: IntakeContext): string => join(caseStore.home, "uploads");

function recognised([main]: Project[]): SourceAbout["recognised"] {
  if (!main) return null;
  const { manager } = main;
  const [commands] = manager.commands(main);
  return { system: manager.name, toolchain: manager.language.name, build: commands?.build, test: commands?.test };
}

async function register(
  intake: IntakeContext,
  name: string,
  { tree: whole, bundle, revision, kind, origin, originPath }: SourceContent,
  follows?: string,
): Promise<Source> {
  const { caseStore, actor } = intake;
  // A bundle holds only what git tracks, and a task's source must stay as its task has it.
  const { tree, dependencies } =
    kind === "bundle" || kind === "task" ? { tree: whole, dependencies: new Map() } : withoutInstalled(whole);
  const sizes = [...tree.values()].filter((entry) => entry.kind === "file").map(fileSize);
  if (sizes.length === 0) throw new Fault("input_malformed", `${origin} holds no files.`);
  const projects = findProjects(tree);
  const scanned = inventory(tree);
  const ecosystems = new Set([...scanned.components, ...scanned.unresolved].map(({ ecosystem }) => ecosystem));
  const about = {
    kind,
    origin: oneLine(origin),
    originPath,
    revision: revision ?? null,
    dirHash: dirHash(tree),
    files: sizes.length,
    bytes: sizes.reduce((sum, size) => sum + size, 0),
    recognised: recognised(projects),
    projects: projects.map(titleOf),
    scannedOnly: [...ecosystems].flatMap((ecosystem) => SCANNED_ONLY[ecosystem] ?? []),
    registeredBy: actor.name,
    registeredAt: timeOf(Date.now()),
  };
  const stored = {
    tree: await storeTree(intake, tree),
    bundle: bundle ? await caseStore.store.files.putPieces(piecesOf(bundle)) : null,
    dependencies: dependencies.size > 0 ? await storeTree(intake, dependencies) : null,
  };
  const source = caseStore.sources.add(actor, name, stored, about, scanned, follows);
  await caseStore.sources.repair(name, stored.tree);
  return source;
}

async function readOrigin(
  intake: IntakeContext,
  name: string,
  file: Upload,
  ref: string | undefined,
  spool: Spool,
): Promise<SourceContent> {
  const origin = file.name;
  // An upload is stored under a generated name, so its path does not identify its project.
  const originPath = resolve(file.name) === resolve(file.path) ? realpathSync(file.path) : undefined;
  const isFolder = statSync(file.path).isDirectory();
  if (!isFolder && isBundle(await magicOf(file.path))) {
    const bundle = spool.copy(file.path, await archiveSize(file.path), false);
    const files = await intake.withSandboxes(name, (sandboxes) =>
      reading(origin, () => checkOut(sandboxes, bundle, spool, ref || undefined)),
    );
    return { kind: "bundle", origin, originPath, bundle, ...files };
  }
  if (ref) throw new Fault("usage", `${origin} is not a git bundle, so it has no ref ${oneLine(ref)}.`);
  if (isFolder)
    return { kind: "folder", origin, originPath: realpathSync(file.path), tree: readFolder(file.path, spool) };
  return { kind: "archive", origin, originPath, tree: withoutTopFolder(await spooled(file, spool)) };
}

/** A folder, an archive or a git bundle. Its files are copied, so later changes to them do not reach a case. */
export async function addSource(
  intake: IntakeContext,
  { file, name, ref, follows }: { file: Upload; name?: string; ref?: string; follows?: string },
): Promise<Source> {
  const isFolder = await reading(file.name, () => statSync(file.path).isDirectory());
  const chosen = nameFor(name, isFolder ? resolve(file.path) : file.name);
  const followed = follows?.trim() || undefined;
  // A mistyped name is reported before the files are read, which can take a minute.
  if (followed && followed !== FOLLOWS_NONE) intake.caseStore.sources.require(followed);
  return withSpool(spoolFolder(intake), async (spool) => {
    const origin = await reading(file.name, () => readOrigin(intake, chosen, file, ref, spool));
    return register(intake, chosen, origin, followed);
  });
}

/** A known task's vulnerable source, to try a case on. */
export async function addTaskSource(intake: IntakeContext, { id }: { id: string }): Promise<Source> {
  const line = intake.caseStore.catalogue.list().find((task) => task.id === id);
  if (!line) throw new Fault("not_found", `There is no task ${oneLine(id)}.`);
  const { source } = await loadTask(line.folder, intake.releases);
  return register(
    intake,
    nameFor(undefined, id),
    { kind: "task", origin: `the task ${id}`, tree: source },
    FOLLOWS_NONE,
  );
}

/** An archive of dependencies as a connected machine installed them. They are built with, and never patched. */
export async function addDependencies(
  intake: IntakeContext,
  { source, file }: { source: string; file: Upload },
): Promise<Source> {
  const { sources } = intake.caseStore;
  sources.require(source);
  const dependencies = await withSpool(spoolFolder(intake), async (spool) =>
    storeTree(intake, await installedIn(file, spool)),
  );
  return sources.change(intake.actor, source, { dependencies });
}

async function installedIn(file: Upload, spool: Spool): Promise<Tree> {
  const isInstalled = (path: string): boolean => path.split("/").some((part) => INSTALLED.includes(part));
  const whole = await reading(file.name, () =>
    statSync(file.path).isDirectory() ? readFolder(file.path, spool) : spooled(file, spool),
  );
  const atTop = [...whole.keys()].some((path) => INSTALLED.includes(path.split("/")[0] as string));
  const tree = new Map([...(atTop ? whole : withoutTopFolder(whole))].filter(([path]) => isInstalled(path)));
  if (tree.size === 0)
    throw new Fault(
      "input_malformed",
      `${file.name} holds none of the folders ${INSTALLED.join(", ")}. Pack it from the project's root, with one of them in it.`,
    );
  return tree;
}
