import { posix } from "node:path";
import { file, fileAt, fileSize, type Tree } from "../../base/tree.js";
import { type FastRunner, searchFile } from "../../languages/fast-runner.js";
import { LANGUAGES } from "../../languages/index.js";
import { type Changes, withChanges } from "../../patch/changes.js";
import { isProgram } from "../../task/editable.js";
import type { Task } from "../../task/task.js";
import type { BuildSite } from "../candidate.js";
import { type Probe, withProbes } from "./probes.js";

/** Every verification reads these files again, and a compiled language builds them again once. */
const MOST_FILES = 80;
const MOST_BYTES = 1.5 * 2 ** 20;
const WIDEST_FILE = 2 ** 20;

/** Changed files with probes in them. Slots below `slots` are in use. */
export interface Probed {
  changes: Changes;
  probes: Probe[];
  slots: number;
}

/** A patch, with the probes of its changed files. */
export interface ProbedPatch {
  changes: Changes;
  probes: Probe[];
}

export const NO_PROBES: Probed = { changes: new Map(), probes: [], slots: 0 };

/** The runner of the language that most of the editable code is in. */
export function runnerOf(task: Task): FastRunner | undefined {
  const editable = [...task.source.keys()].filter((path) => task.isEditable(path));
  const counted = Object.values(LANGUAGES).flatMap(({ runner }) =>
    runner ? [{ runner, files: editable.filter((path) => runner.files.test(path)).length }] : [],
  );
  return counted.filter(({ files }) => files > 0).sort((a, b) => b.files - a.files)[0]?.runner;
}

/**
 * The files that guide a search: the editable ones, those in the flaw's trace first. Where a build takes no time, the
 * files beside them too.
 */
export function filesToProbe(task: Task, runner: FastRunner, inTrace: string[]): string[] {
  const code = [...task.source.keys()].filter((path) => runner.files.test(path) && fileAt(task.source, path)).sort();
  const editable = code.filter((path) => task.isEditable(path));
  const folders = new Set(runner.isCompiled ? [] : editable.map((path) => posix.dirname(path)));
  const traced = editable.filter((path) => inTrace.some((name) => `/${path}`.endsWith(`/${name}`)));
  const beside = code.filter((path) => folders.has(posix.dirname(path)) && isProgram(path));
  let bytes = 0;
  return [...new Set([...traced, ...editable, ...beside])].slice(0, MOST_FILES).filter((path) => {
    const size = fileSize(fileAt(task.source, path) ?? file(""));
    if (size > WIDEST_FILE || bytes + size > MOST_BYTES) return false;
    bytes += size;
    return true;
  });
}

export function probeFiles(runner: FastRunner, tree: Tree, paths: string[], firstSlot = 0): Probed {
  const changes = new Map<string, ReturnType<typeof file>>();
  const probes: Probe[] = [];
  let slots = firstSlot;
  for (const path of paths) {
    const entry = fileAt(tree, path);
    if (!entry || !runner.files.test(path) || fileSize(entry) > WIDEST_FILE) continue;
    const probed = withProbes(runner, path, entry.bytes.toString("latin1"), slots);
    changes.set(path, file(Buffer.from(probed.text, "latin1"), entry.executable));
    for (const probe of probed.probes) probes.push(probe);
    slots = probed.nextSlot;
  }
  return { changes, probes, slots };
}

/** A patch with probes in the files that it changes, to go on top of the source that has `unpatched` in it. */
export function probePatch(task: Task, runner: FastRunner | undefined, unpatched: Probed, patch: Changes): Probed {
  if (!runner) return { ...NO_PROBES, changes: patch };
  const own = probeFiles(runner, withChanges(task.source, patch), [...patch.keys()].sort(), unpatched.slots);
  return { ...own, changes: new Map([...patch, ...own.changes]) };
}

function withLoopingHarness(runner: FastRunner, files: Tree): Tree {
  const { loopingHarness } = runner;
  return new Map(
    [...files].map(([path, entry]) => {
      if (!loopingHarness || entry.kind !== "file" || !runner.files.test(path)) return [path, entry];
      return [path, file(Buffer.from(loopingHarness(entry.bytes.toString("latin1")), "latin1"))];
    }),
  );
}

/** Where the search's builds run. `compiled` is the runner's compiled support file, a character a byte. */
export function probedSite(site: BuildSite, runner: FastRunner | undefined, probed: Probed, compiled = ""): BuildSite {
  if (!runner) return { ...site, support: new Map() };
  const support = new Map(runner.support.map((name) => [name, file(searchFile(name))]));
  if (runner.compiled) support.set(runner.compiled.name, file(Buffer.from(compiled, "latin1")));
  const source = withChanges(site.task.source, probed.changes);
  return { ...site, support, task: { ...site.task, source, public: withLoopingHarness(runner, site.task.public) } };
}
