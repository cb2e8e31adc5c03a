import { isFault } from "../../base/errors.js";
import { some } from "../../base/text.js";
import { fileAt, hashTree, type Tree } from "../../base/tree.js";
import { type Changes, effective, writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import type { Patch } from "../../patch/patch.js";
import { copiesOf, moved, type Placement, resembles, reversed } from "../../patch/placement.js";
import { port } from "../../patch/port.js";
import { type TaskCatalogue, tasksAbout } from "../../task/catalogue.js";
import { isProgram, NOT_THE_PROGRAM } from "../../task/editable.js";
import { loadTask } from "../../task/load.js";
import type { Releases } from "../../task/releases.js";
import { rewriteTask } from "../../task/rewrite.js";
import type { Task } from "../../task/task.js";
import type { Prepared } from "../../verifier/prepare.js";
import { sourceMark } from "../sources.js";
import { type Adapters, adaptersFor } from "./adapters.js";
import type { CaseSubject } from "./subject.js";
import type { TaskRunner } from "./task-runner.js";
import type { Note } from "./timeline.js";

// A known task has a reproducer, tests and a harness for one library. Copying the analyst's version of that library over
// the task's source lets all of those judge the analyst's own code.

/** The share of a folder's code that must be the library's for the folder to count as the library. */
const WHOLE_LIBRARY_SHARE = 0.8;

export interface FoundCopy {
  known: Task;
  /** From the known task's paths to the installed tree's. */
  placement: Placement;
  /** The files of the installed tree that take the place of the task's. */
  laid: Set<string>;
  /** All the code in its folder is the library's. */
  alone: boolean;
}

export interface Copy extends FoundCopy {
  prepared: Prepared;
  adapters: Adapters;
}

export const referenceOf = ({ id, source, oracle }: Task): Patch | undefined =>
  oracle.reference && parsePatch(writeDiff(source, oracle.reference), `the fix of ${id}`);

export const titleOf = ({ known, placement }: FoundCopy): string =>
  `the checks of ${known.id}${placement.to && ` on ${placement.to}`}`;

export async function knownTasks(
  catalogue: TaskCatalogue,
  releases: Releases,
  ids: string[],
  note: Note,
): Promise<Task[]> {
  const tasks: Task[] = [];
  for (const { folder, id } of tasksAbout(catalogue.list(), ids)) {
    try {
      tasks.push(await loadTask(folder, releases));
    } catch (error) {
      if (!isFault(error, "task_malformed", "not_set_up", "download_failed", "hash_mismatch")) throw error;
      note({ kind: "step", status: "skipped", text: `The task ${id} cannot be used.`, detail: error.message });
    }
  }
  return tasks;
}

function foundCopyAt(known: Task, placement: Placement, installed: Tree): FoundCopy {
  const toTask = reversed(placement);
  const files = [...installed].flatMap(([ours, entry]) => {
    const theirs = moved(toTask, ours);
    const isNestedDependency = /(^|\/)(node_modules|\.deps|\.m2)\//.test(ours.slice(placement.to.length));
    return entry.kind === "file" && theirs && !isNestedDependency
      ? [{ ours, theirs, entry, original: fileAt(known.source, theirs) }]
      : [];
  });
  const code = files.filter(({ theirs }) => isProgram(theirs));
  const shared = code.filter(({ original }) => original).length;
  const isWholeLibrary = shared >= WHOLE_LIBRARY_SHARE * code.length;
  const laid = files.filter(({ theirs, entry, original }) => {
    if (!original) return isWholeLibrary;
    if (placement.renamed?.has(theirs)) return true;
    return known.isEditable(theirs) || (isWholeLibrary && isProgram(theirs)) || resembles(original.bytes, entry.bytes);
  });
  // The task's build says nothing of a build that names other files.
  const alone = shared === code.length && !placement.renamed;
  return { known, placement, laid: new Set(laid.map(({ ours }) => ours)), alone };
}

/** The copies of the files that the task's fix changes or, where it has none, that its fixes may change. */
export function findCopies(known: Task, installed: Tree): FoundCopy[] {
  const keys = [...(known.oracle.reference ?? known.source).keys()].filter((path) => known.isEditable(path));
  return copiesOf(known.source, keys, installed).map((placement) => foundCopyAt(known, placement, installed));
}

function taskWithCopy(
  { source }: CaseSubject,
  { known, placement, laid }: FoundCopy,
  installed: Tree,
  adapters: Adapters,
): Task {
  const tree = new Map([...known.source, ...adapters.files]);
  for (const installedPath of laid) {
    const taskPath = moved(reversed(placement), installedPath) as string;
    const entry = fileAt(installed, installedPath);
    // Zip archives and Windows checkouts lose modes.
    if (entry) tree.set(taskPath, { ...entry, executable: (fileAt(known.source, taskPath) ?? entry).executable });
  }
  if (hashTree(tree) === hashTree(known.source)) return known;
  const fix = referenceOf(known);
  const ported =
    fix && port(fix, { tree, holds: known.isEditable, matters: () => true, placement: { from: "", to: "" } });
  const oracle = { ...known.oracle, reference: ported?.outcome === "applies" ? ported.changes : undefined };
  return rewriteTask(known, { source: tree, oracle, folder: sourceMark(source.name, `${known.id} ${placement.to}`) });
}

/** The copy, if the reproducer shows the flaw on it; else why not. */
export async function tryCopy(
  subject: CaseSubject,
  found: FoundCopy,
  installed: Tree,
  runner: TaskRunner,
): Promise<Copy | string> {
  if (!found.known.reproducer) return `the task ${found.known.id} has no reproducer`;
  const adapters = adaptersFor(found.known.source, found.placement, found.laid, installed);
  const prepared = await runner.prepare(taskWithCopy(subject, found, installed, adapters), titleOf(found));
  return typeof prepared === "string" ? prepared : { ...found, prepared, adapters };
}

/** How the copy's build in the task differs from the project's own. */
export function caveatsOf(copy: Copy): string[] {
  const guessed = [...new Set(copy.adapters.guessed)];
  if (guessed.length === 0) return [];
  return [
    `The source does not hold ${some(guessed)}, so ${titleOf(copy)} ran with a stand-in. The project's own settings may select other code.`,
  ];
}

/** Translates changes to the installed tree into changes to the copy's task. The task's tests stay as they were. */
export function changesIn({ placement, laid, prepared, adapters }: Copy, installed: Tree, changes: Changes): Changes {
  const { source } = prepared.task;
  const inside = [...changes].flatMap(([installedPath, entry]) => {
    const taskPath = moved(reversed(placement), installedPath);
    const belongsToCopy = taskPath && (laid.has(installedPath) || !installed.has(installedPath));
    if (!belongsToCopy || (NOT_THE_PROGRAM.test(taskPath) && !prepared.task.isEditable(taskPath))) return [];
    return [[taskPath, entry && { ...entry, executable: (fileAt(source, taskPath) ?? entry).executable }] as const];
  });
  const borrowed = [...adapters.borrowed].flatMap(([taskPath, installedPath]) =>
    changes.has(installedPath) ? [[taskPath, changes.get(installedPath) ?? null] as const] : [],
  );
  return effective(source, new Map([...inside, ...borrowed]));
}
