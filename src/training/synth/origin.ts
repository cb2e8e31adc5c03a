import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { type Entry, fileAt, hashTree, type Tree } from "../../base/tree.js";
import { withChanges } from "../../patch/changes.js";
import { draftTask } from "../../task/draft.js";
import { isAside } from "../../task/editable.js";
import { loadTask } from "../../task/load.js";
import type { Releases } from "../../task/releases.js";
import { rewriteTask } from "../../task/rewrite.js";
import type { Task } from "../../task/task.js";

/** What tasks are made from. */
export interface SynthesisSource {
  /** Its source is the sound one: the reference fix, if there was one, is applied. */
  task: Task;
  /** Whether it came as a plain project, whose commands we chose. */
  drafted: boolean;
  /** The hash of the source as given, if it has a real flaw. A mutant that recreates it must not be labelled synthetic. */
  flawed?: string;
}

const TASK_FILE = /^task\.ya?ml$/i;
const PRODUCT = /\.(o|lo|a|la|so(\.\d+)*)$|(^|\/)config\.status$/;
const COMPILED = /(^|\/)__pycache__(\/|$)|(^|\/)target\/(test-)?classes(\/|$)/;

export const isTask = (path: string): boolean =>
  TASK_FILE.test(basename(path)) ||
  (existsSync(path) && statSync(path).isDirectory() && readdirSync(path).some((name) => TASK_FILE.test(name)));

/** An earlier build's output still contains the guard, and would keep `make` from compiling the mutant. */
function withoutProducts(source: Tree): Tree {
  const builds = [...source.keys()].flatMap((path) => /^(.+\/)CMakeCache\.txt$/.exec(path)?.[1] ?? []);
  const isProduct = (path: string, entry: Entry): boolean =>
    COMPILED.test(path) ||
    builds.some((folder) => `${path}/`.startsWith(folder)) ||
    (!isAside(path) && !/(^|\/)(node_modules|\.deps)\//.test(path) && (PRODUCT.test(path) || isExecutable(entry)));
  return new Map([...source].filter(([path, entry]) => !isProduct(path, entry)));
}

const isExecutable = (entry: Entry): boolean =>
  entry.kind === "file" && entry.executable && entry.bytes.toString("latin1", 0, 4) === "\x7fELF";

async function drafted(path: string, releases: Releases): Promise<Task> {
  const scratch = mkdtempSync(join(tmpdir(), "cofferdam-synth-"));
  try {
    const task = await loadTask(
      (await draftTask(path, { out: join(scratch, "task"), advisories: [] })).folder,
      releases,
    );
    // Every version of a project is one project, when training data is split.
    const lineage = task.lineage && {
      ...task.lineage,
      project: task.lineage.project.replace(/(?<=.)[-_]v?\d+\.\d.*/, ""),
    };
    const source = fileAt(task.source, "package.json") && !task.build ? task.source : withoutProducts(task.source);
    return rewriteTask(task, { lineage, source });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Reads a task, or a project's folder or archive. It writes nothing there. */
export async function loadOrigin(path: string, releases: Releases): Promise<SynthesisSource> {
  if (!isTask(path)) return { task: await drafted(path, releases), drafted: true };
  const task = await loadTask(path, releases);
  const { reference, ...oracle } = task.oracle;
  if (!reference) return { task, drafted: false };
  const source = withChanges(task.source, reference);
  return { task: rewriteTask(task, { source, oracle }), drafted: false, flawed: hashTree(task.source) };
}
