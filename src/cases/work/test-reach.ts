import { diffArrays } from "diff";
import type { FileEntry } from "../../base/file-entry.js";
import { file, fileAt, type Tree } from "../../base/tree.js";
import { type Changes, changesBetween, effective, withChanges } from "../../patch/changes.js";
import type { Installed } from "../../projects/installed.js";
import { ENTER } from "../../projects/sandboxes.js";
import { type Outcome, outputOf, succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { C_CODE } from "../../task/editable.js";
import { withCandidate } from "../../verifier/candidate.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type FlawTest, runTestOn } from "./flaw-test.js";
import type { CaseSubject } from "./subject.js";
import { withInstalled } from "./survey.js";
import type { Target } from "./target.js";

// A test that fails before a patch and passes after it may only be reading a version number. It is a proof if it fails
// again with the old code under the new numbers, and also when the changed code cannot be loaded. Compiled code
// must instead pass with its source files gone.

const OTHER_CODE = /\.([cm]?[jt]sx?|py|go|java)$/;
const DIFF_MS = 5000;
const FAIL_ON_LOAD: [path: RegExp, line: string][] = [
  [/\.[cm]?js$/, '\n;throw new Error("loaded");\n'],
  [/\.py$/, '\nraise SystemExit("loaded")\n'],
];

const withoutNumbers = (line: string): string => line.replace(/\d[\w.+-]*(, *\d+)*/g, "0");
/** Such a file may hold a commit's hash too. */
const VERSION_FILE = /(^|\/)_*(version|about)_*\.\w+$/i;

/** The old file, but for the lines in which only numbers changed. */
function oldCodeNewNumbers(before: FileEntry, after: FileEntry): FileEntry {
  const oldLines = before.bytes.toString("latin1").split("\n");
  const newLines = after.bytes.toString("latin1").split("\n");
  const comparator = (a: string, b: string): boolean => withoutNumbers(a) === withoutNumbers(b);
  const parts = diffArrays(oldLines, newLines, { comparator, timeout: DIFF_MS });
  const lines = parts?.flatMap(({ added, value }) => (added ? [] : value)) ?? oldLines;
  return file(Buffer.from(lines.join("\n"), "latin1"), after.executable);
}

/** Two sets of changes to the patched tree: one reverts its code, and one makes that code fail when loaded. */
function controlChangesOf(before: Tree, after: Tree): { reverted: Changes; broken: Changes } {
  const code = [...changesBetween(before, after)].filter(
    ([path]) => (C_CODE.test(path) || OTHER_CODE.test(path)) && !VERSION_FILE.test(path),
  );
  const restored = code.flatMap(([path, entry]): [string, FileEntry][] => {
    const old = fileAt(before, path);
    return old ? [[path, entry ? oldCodeNewNumbers(old, entry) : old]] : [];
  });
  const reverted = effective(after, new Map(restored));
  const broken = code.flatMap(([path, entry]): [string, FileEntry][] => {
    const line = FAIL_ON_LOAD.find(([pattern]) => pattern.test(path))?.[1];
    return line && entry && reverted.has(path)
      ? [[path, file(Buffer.concat([entry.bytes, Buffer.from(line)]), entry.executable)]]
      : [];
  });
  return { reverted, broken: new Map(broken) };
}

/** Where a file of an installed package really lies. */
function realPathOf(path: string, { placed }: Installed): string | undefined {
  const holder = placed.findLast(({ folder }) => path === folder || path.startsWith(`${folder}/`));
  return holder && holder.path + path.slice(holder.folder.length);
}

/** Why a test that passes with `changes` does not show that it runs what they change. Undefined if it does. */
export async function whyNoProof(
  subject: CaseSubject,
  project: Prepared,
  test: FlawTest,
  { component }: Target,
  changes: Changes,
): Promise<string | undefined> {
  const dependencies = component?.kind === "dependency" ? [component] : [];
  const before = await withInstalled(subject, subject.tree, dependencies);
  const after = await withInstalled(subject, withChanges(subject.tree, changes), dependencies);
  if (dependencies.length > 0 && after.placed.length === 0)
    return `the installed code of ${component?.name} could not be examined`;
  const { reverted, broken } = controlChangesOf(before.tree, after.tree);
  if (reverted.size === 0) return "the patch changes no code, but for numbers";

  const runWith = (controlChanges: Changes, onceCompiled?: string): Promise<Outcome> =>
    withCandidate(project, undefined, async (candidate) => {
      const inSource = [...controlChanges].filter(([path]) => !realPathOf(path, after));
      const built = await candidate.build(new Map([...changes, ...inSource]), project.task.limits.build_seconds);
      if (!succeeded(built)) return built;
      const sandbox = await candidate.pristine();
      for (const [path, entry] of controlChanges) {
        const real = realPathOf(path, after);
        if (!real || !entry) continue;
        // It may be a hard link into a package manager's store.
        const script = `${ENTER}; path=${quote(real)}; mkdir -p "$(dirname "$path")"; rm -f "$path"; cat >"$path"`;
        await sandbox.run({ script, input: { bytes: entry.bytes }, seconds: 60 });
      }
      return runTestOn(candidate, test, onceCompiled);
    });
  const withOldCode = await runWith(reverted);
  if (succeeded(withOldCode)) return "it also passes on the old code, once that has the new version's number";
  if (!test.kind.assertion.test(outputOf(withOldCode)))
    return "it could not be run on the old code within the new release";
  if (broken.size > 0)
    return succeeded(await runWith(broken)) ? "it never loads the code that the patch changes" : undefined;
  const sources = [...reverted.keys()].map((path) => quote(realPathOf(path, after) ?? `/src/${path}`));
  const withoutSources = await runWith(new Map(), `(${ENTER}; rm -f ${sources.join(" ")})`);
  return succeeded(withoutSources) ? undefined : "it reads the text of the code that the patch changes";
}
