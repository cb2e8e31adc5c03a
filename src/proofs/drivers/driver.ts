import type { Tree } from "../../base/tree.js";
import type { Manager } from "../../ecosystems/ecosystem.js";
import type { PackageIndex } from "../../ecosystems/package-index.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import type { TestResult } from "../../languages/reports.js";
import type { Changes } from "../../patch/changes.js";
import type { Outcome } from "../../sandbox/sandbox.js";

// A rig is a sandbox that runs a library's own tests on one version of its code after another.

/** For what an install leaves. /src is written anew for each version, but for its node_modules. */
export const RIG_FOLDER = "/tmp/rig";

/** A library at the release that fixes a flaw. */
export interface Library {
  name: string;
  version: string;
  /** Its repository, as seen from the package's folder. */
  files: ProjectFiles;
  /** The same, before the fix. */
  previous: ProjectFiles;
}

/** A file of tests, by its name from the package's folder. Without `functions`, all of it is run. */
export interface TestSelection {
  file: string;
  functions?: string[];
}

export interface LibraryTest extends Omit<TestResult, "section"> {
  /** The function that it is a case of. */
  function: string;
}

export interface FileRun {
  tests: LibraryTest[];
  /** Why the run ended early, where tests run in order and so the first that is missing is to blame. */
  cutShort?: string;
  /** What the runner printed, for a person to see why a test did not run. */
  printed?: string;
}

export interface RigShell {
  library: Library;
  /** What /src holds now. */
  files: ProjectFiles;
  /** Whether that has an installed copy in place of the repository's code. */
  hasCopy: boolean;
  index: PackageIndex;
  /** Runs a script in the package's folder. */
  run(script: string, seconds: number, input?: Buffer): Promise<Outcome>;
  /** What a quick one prints. */
  read(script: string): Promise<string>;
  /** Runs one with the registry in reach. Throws a `ToolFailure` if it fails. */
  install(script: string): Promise<void>;
  write(changes: Changes): Promise<void>;
}

export interface RigDriver {
  /** Gives the rig its runtime and environment. */
  manager: Manager;
  /** The package's folder in its repository. `changed` are the paths that the fix changes. */
  folderOf(tree: Tree, name: string, changed: string[]): string;
  isTest(name: string): boolean;
  /** The functions that differ between two versions of a file, for a runner whose whole files are slow. */
  changedFunctions?(before: string, after: string): string[] | undefined;
  /** Installs what these files of tests need, and no more. */
  install(shell: RigShell, tests: string[]): Promise<void>;
  /** The repository with an installed copy in place of all its own code. */
  withCopy(library: Library, copy: Tree): Tree;
  /** `seconds` is how long a test may hang. */
  run(shell: RigShell, selection: TestSelection, seconds: number): Promise<FileRun>;
}

export const DID_NOT_END = "It did not end within its time.";

/** Replaces the files under the package's folder that `isCode` names with those of the copy. */
export function withCodeOf(files: ProjectFiles, copy: Tree, isCode: (name: string) => boolean): Tree {
  const isReplaced = (path: string): boolean => !files.name(path).startsWith("../") && isCode(files.name(path));
  const kept = [...files.tree].filter(([path, { kind }]) => kind !== "folder" && !isReplaced(path));
  const laid = [...copy].filter(([name, { kind }]) => kind === "file" && isCode(name));
  return new Map([...kept, ...laid.map(([name, entry]) => [files.path(name), entry] as const)]);
}
