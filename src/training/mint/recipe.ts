import type { ProjectFiles } from "../../languages/project-files.js";
import type { Rig } from "../../proofs/rig.js";
import type { Toolchain } from "../../sandbox/toolchains.js";
import type { RegistryRelease } from "../../task/release-schema.js";

/** Ends the minting of one task. Its message says why, after the words "No task was made:". */
export class Unmintable extends Error {}

/** How a task installs, builds and tests a library with no registry in reach. Commands start in /src. */
export interface Recipe {
  toolchain: Toolchain;
  dependencies: (RegistryRelease & { into?: string; as?: string })[];
  /** For npm, in place of `dependencies`. */
  lockfile?: string;
  build?: string;
  /** The command for these files of tests, named from the package's folder in `files`. */
  test(files: ProjectFiles, tests: string[]): string;
  report: string;
}

export interface RecipeInput {
  /** It has installed what the tests need, and so knows their packages. */
  rig: Rig;
  source: ProjectFiles;
  /** The files of the tests that the model may run. */
  regression: string[];
}

export type RecipeMaker = (input: RecipeInput) => Promise<Recipe>;

export const script = (...lines: (string | false)[]): string => `${lines.filter(Boolean).join("\n")}\n`;
