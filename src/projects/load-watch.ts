import { sha256 } from "../base/hash.js";
import { clip } from "../base/text.js";
import { ecosystemNamed } from "../ecosystems/index.js";
import { type Outcome, outputOf, type Sandbox, succeeded } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import type { TestWatcher } from "../verifier/candidate.js";
import { ENTER } from "./sandboxes.js";

// Test runners load code in many ways, but all of them read its files, so access times show what was loaded.

const ATIME_PROBE = "/tmp/watched-canary";
const SECONDS = 120;
const LOAD_SECONDS = 30;
const CODE = ["js", "cjs", "mjs", "node", "wasm", "py", "pyc", "so"]
  .map((ending) => `-name '*.${ending}'`)
  .join(" -o ");
/** Python reads a module's compiled form in its place. */
const LIST_FILES = `while read -r path; do
  find -H "$path" -mindepth 1 -name node_modules -prune -o -type f \\( ${CODE} \\) -print
  for file in "$path" "$(dirname "$path")/__pycache__/$(basename "$path" .py)".*; do [ ! -f "$file" ] || echo "$file"; done
done`;

interface Scripts {
  /** Prints the code's files and folders. */
  locate: string;
  /** Whether it prints the very files to watch. */
  isWholeList?: boolean;
  /** Loads the one at `$path`. */
  load?: string;
  /** For compiled code, whose files a test does not read. */
  isUsed?: string;
}

/** Finds out whether a project's tests load some code. */
export class LoadWatch implements TestWatcher {
  /** Undefined where it cannot be told. */
  isLoaded: boolean | undefined;
  /** What loading it by itself printed, if the tests did not load it and that failed. */
  loadFailure: string | undefined;

  private constructor(
    readonly subject: string,
    private readonly scripts: Scripts,
  ) {}

  static ofPackage(ecosystem: string, name: string): LoadWatch | undefined {
    const { locateInstalled, loadInstalled, isUsedByTests } = ecosystemNamed(ecosystem) ?? {};
    if (!locateInstalled) return undefined;
    const locate = `{ ${locateInstalled(name)}; } | cut -f2`;
    return new LoadWatch(name, { locate, load: loadInstalled, isUsed: isUsedByTests?.(name) });
  }

  static ofFiles(paths: string[]): LoadWatch {
    return new LoadWatch(paths.join(", "), { locate: `printf '/src/%s\\n' ${paths.map(quote).join(" ")}` });
  }

  static ofSource(): LoadWatch {
    return new LoadWatch("any of the source's files", {
      locate: "find /src -name .git -prune -o -type f -print",
      isWholeList: true,
    });
  }

  get #list(): string {
    return `/tmp/watched-${sha256(this.subject)}`;
  }

  /** Loads the code with none of the project's own. */
  get loadScript(): string {
    const each = `while read -r path; do timeout ${LOAD_SECONDS} ${this.scripts.load ?? "true"} </dev/null || exit 1; done`;
    return `${ENTER}; ${this.scripts.locate} | ${each}`;
  }

  async before(sandbox: Sandbox): Promise<void> {
    if (this.scripts.isUsed) return;
    const { locate, isWholeList } = this.scripts;
    const script = `${ENTER}; ${locate} | ${isWholeList ? "cat" : LIST_FILES} | tee ${this.#list} | xargs -r -d '\\n' touch -a -d @1`;
    await sandbox.run({ script, seconds: SECONDS });
  }

  async after(sandbox: Sandbox): Promise<void> {
    const run = (script: string): Promise<Outcome> => sandbox.run({ script, seconds: SECONDS });
    if (this.scripts.isUsed) {
      this.isLoaded = succeeded(await run(`${ENTER}; ${this.scripts.isUsed}`));
      return;
    }
    const keepsTimes = `echo >${ATIME_PROBE} && touch -a -d @1 ${ATIME_PROBE} && cat ${ATIME_PROBE} && [ "$(stat -c %X ${ATIME_PROBE})" != 1 ]`;
    const wasRead = `xargs -d '\\n' stat -c %X <${this.#list} | grep -qvx 1`;
    const { stdout } = await run(
      `${ENTER}; [ -s ${this.#list} ] && { ${keepsTimes}; } >/dev/null && if ${wasRead}; then echo read; else echo unread; fi`,
    );
    const answer = stdout.toString().trim();
    this.isLoaded = answer ? answer === "read" : undefined;
    const alone = this.isLoaded === false && this.scripts.load ? await run(this.loadScript) : undefined;
    if (alone && !succeeded(alone)) this.loadFailure = clip(outputOf(alone), 2000);
  }
}
