import type { FastRunner } from "./fast-runner.js";
import type { ProjectFiles } from "./project-files.js";
import type { TestResult } from "./reports.js";

export const LANGUAGE_NAMES = ["c", "node", "python", "java", "go", "rust"] as const;
export type LanguageName = (typeof LANGUAGE_NAMES)[number];

/** In a project's sandbox: our read-only support files; caches, which outlast a run; and where test reports go. */
export const SUPPORT_FOLDER = "/.project";
export const CACHE_FOLDER = "/tmp/cache";
export const REPORTS_FOLDER = "/tmp/reports";
/** Where a runtime's programs are installed in its image. */
export const RUNTIME_FOLDER = "/opt/runtime";

export interface RuntimeChoice {
  /** As conda-forge names them, such as `nodejs=20`. */
  programs: string[];
  /** Whether the language's toolchain image, which every site has, can be used until `programs` arrive. */
  suitsToolchain: boolean;
}

/** What a run of a project's tests left. */
export interface TestOutput {
  printed: string;
  /** The report files that it wrote. */
  reports: string[];
}

export interface Language {
  name: LanguageName;
  /** The files that hold a program's code. */
  code: RegExp;
  runtimeOf(files: ProjectFiles): RuntimeChoice;
  /** Shell lines that every command of a project starts with. */
  environment: string[];
  /** Without one, the verifier's search starts a process for each try, and has no probes to guide it. */
  runner?: FastRunner;
  readTests(output: TestOutput): TestResult[];
}
