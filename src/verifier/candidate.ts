import { posix } from "node:path";
import { Fault } from "../base/errors.js";
import type { Tree } from "../base/tree.js";
import { SEARCH_FOLDER } from "../languages/fast-runner.js";
import { type Changes, withChanges } from "../patch/changes.js";
import {
  type Command,
  describeEnd,
  type Outcome,
  type Sandbox,
  type Sandboxes,
  succeeded,
} from "../sandbox/sandbox.js";
import { restore, snapshot, writeTree } from "../sandbox/transfer.js";
import type { TestSuite } from "../task/schema.js";
import type { Input, Task } from "../task/task.js";
import { SANITIZER_ENVIRONMENT, WITHOUT_LEAKS } from "./faults.js";
import { freshnessScript, includersOf, onlyEditsFiles, STAMP } from "./rebuild.js";
import { runSuite, type SuiteRun } from "./suite.js";

/** Where a task's builds run. */
export interface BuildSite {
  task: Task;
  image: string;
  sandboxes: Sandboxes;
  baseline?: { oldLeaks?: string[] };
  /** Set where the search's builds run: the files that their probes need. */
  support?: Tree;
}

/** Looks at the sandbox in which the tests run. */
export interface TestWatcher {
  before(sandbox: Sandbox): Promise<void>;
  after(sandbox: Sandbox): Promise<void>;
}

/** Every given input has this name, so that patched code cannot tell one from another by it. */
const INPUT_STEM = "input";
const FREEZE = 'find /src /tmp ! -path /tmp -user "$(id -u)" ! -type l -exec chmod u+rX,go+rX,go-w {} +';

export function inputFileName(stem: string, { name }: Input, keepExtension: boolean): string {
  return stem + (keepExtension ? (/^\.\w+$/.exec(posix.extname(name))?.[0] ?? "") : "");
}

export function startSandbox({ task, image, sandboxes, support }: BuildSite, oracle?: Tree): Promise<Sandbox> {
  return sandboxes.start({
    image,
    limits: { memoryMb: task.limits.memory_mb, diskMb: task.limits.disk_mb, processes: task.limits.processes },
    readOnly: {
      "/public": task.public,
      ...(oracle ? { "/oracle": oracle } : {}),
      ...(support ? { [SEARCH_FOLDER]: support } : {}),
    },
    hasFeeder: support !== undefined,
    environment: SANITIZER_ENVIRONMENT,
  });
}

/**
 * One version of the source, and the sandboxes in which it is judged. Tests may write in /src, so a sandbox that
 * has run tests is never used again: what follows starts from a copy of the tree as the build left it.
 */
export class Candidate {
  readonly #started: Sandbox[] = [];
  #pristineSandbox: Sandbox | undefined;
  #built: Buffer | undefined;
  #changes: Changes = new Map();
  /** Whether inputs run with the leak sanitizer off. */
  ignoresLeaks: boolean;

  /** With `built`, the snapshot of an earlier build of the same source, there is no need to call `build`. */
  constructor(
    private readonly site: BuildSite,
    built?: Buffer,
  ) {
    this.#built = built;
    this.ignoresLeaks = !!site.baseline?.oldLeaks?.length;
  }

  async #start(saved: Buffer | undefined, oracle?: Tree): Promise<Sandbox> {
    const sandbox = await startSandbox(this.site, oracle);
    this.#started.push(sandbox);
    if (saved) await restore(sandbox, saved);
    return sandbox;
  }

  /** Builds the changed source: on top of `warm`, the unpatched build, where that is safe, else from scratch. */
  async build(changes: Changes, seconds: number, warm?: Buffer): Promise<Outcome> {
    const { source, build, project, reproducer } = this.site.task;
    this.#changes = changes;
    const incremental = warm !== undefined && onlyEditsFiles(source, changes);
    const patched = withChanges(source, changes);
    const stale = new Set(incremental ? [...changes.keys(), ...includersOf(source, changes)] : []);
    const starting = this.#start(incremental ? warm : undefined);
    await writeTree(starting, incremental ? new Map([...patched].filter(([path]) => stale.has(path))) : patched, {
      touch: incremental,
    });
    const sandbox = await starting;
    // A project's caches are warm, and some tools know a changed file only by its time.
    if (project) await writeTree(sandbox, new Map([...patched].filter(([path]) => changes.has(path))), { touch: true });
    // File times advance by clock ticks, and what the build writes must be newer than the stamp.
    if (incremental) await sandbox.run({ script: `: >${STAMP}; sleep 0.02`, seconds });

    const outcome = await sandbox.run({ script: build ?? "true", seconds });
    if (!succeeded(outcome)) return outcome;
    if (incremental && changes.size > 0) {
      const fresh = succeeded(await sandbox.run({ script: freshnessScript(stale), seconds }));
      if (!fresh) return sandbox.destroy().then(() => this.build(changes, seconds));
    }
    const frozen = project && !reproducer ? outcome : await sandbox.run({ script: FREEZE, seconds: 300 });
    if (!succeeded(frozen)) return frozen;
    this.#pristineSandbox = sandbox;
    return outcome;
  }

  /** Saves the built tree. Call it before the first tests, if anything is to run after them. */
  async keep(): Promise<Buffer> {
    this.#built ??= this.site.task.project ? Buffer.alloc(0) : await snapshot(await this.pristine());
    return this.#built;
  }

  #saved(): Buffer {
    if (!this.#built) throw new Error("the built tree was not kept");
    return this.#built;
  }

  /** A sandbox with the tree as the build left it. A builder's command must leave it so. */
  async pristine(): Promise<Sandbox> {
    const { project, limits } = this.site.task;
    if (project && !this.#pristineSandbox) {
      const outcome = await this.build(this.#changes, limits.build_seconds);
      if (!succeeded(outcome))
        throw new Fault("task_flaky", `The project built once, and the next build ${describeEnd(outcome)}.`);
    }
    this.#pristineSandbox ??= await this.#start(this.#saved());
    return this.#pristineSandbox;
  }

  /** Runs one input in a fresh process. */
  feed(
    run: string,
    input: Input,
    keepExtension: boolean,
    { stem = INPUT_STEM, seconds = this.site.task.limits.input_seconds, ignoresLeaks = this.ignoresLeaks } = {},
  ): Promise<Outcome> {
    const path = `/tmp/${inputFileName(stem, input, keepExtension)}`;
    return this.probe(
      { script: run.replaceAll("{input}", path), input: { path, bytes: input.bytes }, seconds },
      ignoresLeaks,
    );
  }

  /** Runs a command as a user who cannot change the build. */
  async probe(command: Command, ignoresLeaks = this.ignoresLeaks): Promise<Outcome> {
    const sandbox = await this.pristine();
    const script = (ignoresLeaks ? WITHOUT_LEAKS : "") + command.script;
    const outcome = await sandbox.run({ ...command, script, as: "runner" });
    if ((outcome.stopped === "tampering" || outcome.stopped === "memory") && this.#built) {
      // Its driver may be dead.
      this.#pristineSandbox = undefined;
      await sandbox.destroy();
    }
    return outcome;
  }

  async #takePristine(): Promise<Sandbox> {
    const sandbox = await this.pristine();
    this.#pristineSandbox = undefined;
    return sandbox;
  }

  /** Runs a command that may write in /src. */
  async work(command: Command): Promise<Outcome> {
    return (await this.#takePristine()).run(command);
  }

  /** A suite with `files` gets them at /oracle, in a sandbox of its own. `again` repeats it in the same sandbox. */
  async test(
    suite: TestSuite & { files?: Tree },
    seconds: number,
    watchers: TestWatcher[] = [],
  ): Promise<SuiteRun & { again(): Promise<SuiteRun> }> {
    const sandbox = suite.files ? await this.#start(this.#saved(), suite.files) : await this.#takePristine();
    for (const watcher of watchers) await watcher.before(sandbox);
    const run = await runSuite(sandbox, suite, seconds);
    if (!run.outcome.stopped) {
      for (const watcher of watchers) await watcher.after(sandbox);
    }
    return { ...run, again: () => runSuite(sandbox, suite, seconds) };
  }

  async close(): Promise<void> {
    await Promise.all(this.#started.map((sandbox) => sandbox.destroy()));
  }
}

export async function withCandidate<T>(
  site: BuildSite,
  built: Buffer | undefined,
  use: (candidate: Candidate) => Promise<T>,
): Promise<T> {
  const candidate = new Candidate(site, built);
  try {
    return await use(candidate);
  } finally {
    await candidate.close();
  }
}
