import { CACHE_FOLDER, type Language, type RuntimeChoice } from "../language.js";
import type { ProjectFiles } from "../project-files.js";
import type { TestResult } from "../reports.js";

const CURRENT_MINOR = 96;
/** The first whose Cargo reads a registry over plain HTTP requests. */
const OLDEST_MINOR = 68;
const STATUS = { ok: "passed", FAILED: "failed", ignored: "skipped" } as const;

function runtimeOf(files: ProjectFiles): RuntimeChoice {
  const file = files.nearest("rust-toolchain.toml") || files.nearest("rust-toolchain");
  const named = /^(?:channel *= *["'])?1\.(\d+)/m.exec(file)?.[1] ?? files.toolVersion("rust")?.split(".")[1];
  const version = `1.${named ? Math.max(Number(named), OLDEST_MINOR) : CURRENT_MINOR}`;
  return { programs: [`rust=${version}`, `rust-std-x86_64-unknown-linux-gnu=${version}`], suitsToolchain: false };
}

function parseCargoTest(text: string): TestResult[] {
  return [...text.matchAll(/^test (.+) \.\.\. (ok|FAILED|ignored)\b/gm)].map(([, name = "", status]) => ({
    // A documentation test is named by its line, which a patch may move.
    name: name.replace(/ \(line \d+\)/, ""),
    status: STATUS[status as keyof typeof STATUS],
  }));
}

export const RUST: Language = {
  name: "rust",
  code: /\.rs$/,
  runtimeOf,
  environment: [
    `export CARGO_HOME=${CACHE_FOLDER}/cargo CARGO_TARGET_DIR=${CACHE_FOLDER}/target`,
    // Debug information is most of a build's size, and no test reads it.
    "export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0",
    "export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=gcc",
  ],
  readTests: ({ printed }) => parseCargoTest(printed),
};
