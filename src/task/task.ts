import type { Tree } from "../base/tree.js";
import type { LanguageName } from "../languages/language.js";
import type { Changes } from "../patch/changes.js";
import type { Toolchain } from "../sandbox/toolchains.js";
import type { Failure, TaskFile, TestSuite } from "./schema.js";

export interface Input {
  /** For reports. A sandbox never sees it. */
  name: string;
  bytes: Buffer;
}

export interface Reproducer {
  run: string;
  input: Input;
  failsWith: Failure;
}

export interface Fuzz {
  /** The command that starts a libFuzzer binary. */
  target: string;
  corpus: Input[];
}

/** What the model may know of a task. */
export interface Brief {
  id: string;
  advisories: string[];
  cwe: string[];
  description: string;
  source: Tree;
  public: Tree;
  editable: string[];
  isEditable(path: string): boolean;
  build?: string;
  reproducer?: Reproducer;
  regression: TestSuite;
}

export interface Oracle {
  variants: Input[];
  /** `files` is the oracle folder without the reference fix. `proves` names the tests in it that show the flaw. */
  heldOut?: TestSuite & { files: Tree; proves?: string[] };
  behaviour?: { run: string; inputs: Input[] };
  reference?: Changes;
}

/** Where a task comes from. It sorts training data, and never affects a verdict. */
export interface Lineage {
  project: string;
  /** Of the source. NOASSERTION where none is stated or recognised. */
  licence: string;
  date: string | null;
  synthetic: boolean;
}

/** One vulnerability in one source tree, read whole into memory, so that it cannot change while it is judged. */
export interface Task extends Brief {
  folder: string;
  lineage?: Lineage;
  /** Covers everything that can affect a verdict. */
  sha256: string;
  environment: { toolchain: Toolchain } | { image: string };
  /**
   * Set where the task is a source's project. Its built tree may be gigabytes, so none is kept: each sandbox builds
   * it again, from warm caches. `enter` is the script that its commands start with.
   */
  project?: { language: LanguageName; enter: string; classpath?: string };
  limits: TaskFile["limits"];
  fuzz?: Fuzz;
  scanner?: TaskFile["scanner"];
  oracle: Oracle;
}

/** The hidden tests that take the place of a reproducer, if the task has any. */
export const provingTests = ({ oracle }: Task): string[] | undefined => oracle.heldOut?.proves;
