import { readFile, rm, writeFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { z } from "zod";
import { packageKey } from "../advisories/advisory.js";
import { packTree, unpackTree } from "../base/archive.js";
import type { FileEntry } from "../base/file-entry.js";
import { file, fileAt, type Tree, under, within } from "../base/tree.js";
import type { Package, StoredPackages } from "../ecosystems/component.js";
import type { Changes } from "../patch/changes.js";
import type { ProofOrder } from "./order.js";

// A history is kept in the package store as one archive, so it crosses in bundles and backups as packages do.

export const HISTORIES = "upstream";

const commitSchema = z.object({
  hash: z.string(),
  message: z.string(),
  /** `fix` and `web` are the types of the advisory's links to it. `id`: its message names the advisory. */
  link: z.enum(["fix", "web", "id", "none"]),
  /** One character for each byte. */
  diff: z.string(),
  /** How many commits it merges. */
  merged: z.int(),
});

const indexSchema = z.object({
  format: z.literal(1),
  ecosystem: z.string(),
  name: z.string(),
  fixed: z.string(),
  /** A repository, or the names of two archives. */
  origin: z.string(),
  /** False where the advisory's fix came after the release that it names. */
  isInRelease: z.boolean(),
  commits: z.array(commitSchema),
  /** For each state, the paths that it lacks. */
  states: z.record(z.string(), z.array(z.string())),
});

export type FixCommit = z.infer<typeof commitSchema>;

/** How a library came to be fixed. */
export interface FixHistory extends Omit<z.infer<typeof indexSchema>, "format" | "states"> {
  /** The library with the fix and its tests. */
  tree: Tree;
  /** Earlier versions, as changes to `tree`: `previous`, and `before HASH` and `after HASH` for each linked commit. */
  states: Map<string, Changes>;
}

const releaseOf = ({ ecosystem, name }: Pick<ProofOrder, "ecosystem" | "name">): string =>
  `${ecosystem || "source"} ${packageKey(ecosystem, name)} `;

export async function keepHistory(store: StoredPackages, advisory: string, history: FixHistory): Promise<Package> {
  const { tree, states, ...facts } = history;
  const whole = new Map(under("tree", tree));
  const lacking: Record<string, string[]> = {};
  for (const [state, changes] of states) {
    lacking[state] = [...changes].flatMap(([path, entry]) => (entry ? [] : path));
    for (const [path, entry] of changes) if (entry) whole.set(`${state}/${path}`, entry);
  }
  // Proofs are filed under this archive's hash, so two advisories with one fixed release must not share it.
  whole.set("history.json", file(JSON.stringify({ format: 1, advisory, ...facts, states: lacking })));
  const path = await store.scratchPath();
  try {
    await writeFile(path, gzipSync(await packTree(whole)));
    const version = releaseOf(history) + history.fixed;
    return await store.keepFile(
      { ecosystem: HISTORIES, name: advisory, version, filename: `${advisory}.tar.gz` },
      path,
    );
  } finally {
    await rm(path, { force: true });
  }
}

export async function openHistory(store: StoredPackages, stored: Package): Promise<FixHistory> {
  const whole = await unpackTree(await readFile((await store.open(stored)).path));
  const index = indexSchema.parse(JSON.parse(fileAt(whole, "history.json")?.bytes.toString() ?? "{}"));
  const states = Object.entries(index.states).map(([state, lacking]): [string, Changes] => {
    const changes = new Map<string, FileEntry | null>(lacking.map((path) => [path, null]));
    for (const [path, entry] of within(state, whole)) if (entry.kind === "file") changes.set(path, entry);
    return [state, changes];
  });
  return { ...index, tree: within("tree", whole), states: new Map(states) };
}

/** The latest to arrive for each fixed release. */
export function storedHistories<T extends Package>(
  store: { releasesOf(ecosystem: string, name: string): T[] },
  ids: string[],
): T[] {
  const all = ids.flatMap((id) => store.releasesOf(HISTORIES, id));
  return [...new Map(all.map((each) => [each.version, each])).values()];
}

export const isAnswerTo = (order: ProofOrder, { version }: Package): boolean =>
  version === releaseOf(order) + order.fixed;
export const isAboutPackage = (order: ProofOrder, { version }: Package): boolean =>
  version.startsWith(releaseOf(order));
