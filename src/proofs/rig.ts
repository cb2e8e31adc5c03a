import { join } from "node:path";
import { hashTree, type Tree } from "../base/tree.js";
import type { Package } from "../ecosystems/component.js";
import type { Project } from "../ecosystems/ecosystem.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { ProjectFiles } from "../languages/project-files.js";
import { type Changes, withChanges } from "../patch/changes.js";
import { Registry } from "../projects/registry.js";
import { type ProjectHost, runtimeImage, runtimeOf } from "../projects/runtime.js";
import {
  BUILD_SECONDS,
  ENTER,
  enterScript,
  ONLINE,
  PROJECT_LIMITS,
  projectSandboxes,
  saveCaches,
} from "../projects/sandboxes.js";
import { toolFailure } from "../projects/workspace.js";
import { type Sandbox, succeeded } from "../sandbox/sandbox.js";
import { writeTree } from "../sandbox/transfer.js";
import { isAside } from "../task/editable.js";
import { type FileRun, RIG_FOLDER, type RigDriver, type RigShell, type TestSelection } from "./drivers/driver.js";
import type { FixHistory } from "./history.js";
import { filesIn, type Selection, selectTests } from "./selection.js";

const CLEAR =
  "chmod -R u+w /src/*; find /src -mindepth 1 -maxdepth 1 ! -name node_modules ! -name .git -exec rm -rf {} +";
/** The tests' runner and their dependencies stay those of the fixed release. */
const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|conftest\.py)$/;

/** A version of the library's code: its repository with some changes, or a copy that something installs. */
export type Code = { changes: Changes } | { copy: Tree };

export const FIXED: Code = { changes: new Map() };

/** Runs the fixed release's tests on other versions of the library. */
export class Rig {
  readonly #runs = new Map<string, FileRun>();
  #laid = "";

  private constructor(
    readonly driver: RigDriver,
    readonly selection: Selection,
    private readonly place: { sandbox: Sandbox; shell: RigShell; caches?: string },
    readonly image: string,
    /** The packages that went into it. */
    readonly used: () => Package[],
  ) {}

  /**
   * Throws a `ToolFailure` if what the tests need cannot be installed. The caller closes it. `hash` names its caches.
   * Without them every package is asked for, so only then is `used` whole.
   */
  static async open(host: ProjectHost, driver: RigDriver, history: FixHistory, hash?: string): Promise<Rig> {
    const selection = selectTests(history, driver);
    const { library } = selection;
    const project: Project = { manager: driver.manager, files: library.files, manifests: [] };
    const runtime = await runtimeImage(host, runtimeOf(project, {}));
    const registry = new Registry(host);
    const caches = hash === undefined ? undefined : join(host.home, "caches", `rig-${hash}.tar`);
    const sandboxes = projectSandboxes(host.sandboxes, registry, enterScript(project), caches);
    const sandbox = await sandboxes.start({ image: runtime.image, limits: PROJECT_LIMITS });
    const shell: RigShell = {
      library,
      files: library.files,
      hasCopy: false,
      index: registry.index(history.ecosystem),
      run: (script, seconds, bytes) =>
        sandbox.run({ script: `${ENTER}\n${script}`, seconds, input: bytes && { bytes } }),
      read: async (script) => (await shell.run(script, 60)).stdout.toString(),
      async install(script) {
        const outcome = await shell.run(`${ONLINE}\n${script}`, BUILD_SECONDS);
        if (!succeeded(outcome)) throw toolFailure("installing what its tests need", outcome);
      },
      async write(changes) {
        await writeTree(sandbox, withChanges(new Map(), changes), { touch: true });
        shell.files = new ProjectFiles(withChanges(shell.files.tree, changes), library.files.folder);
      },
    };
    try {
      await writeTree(sandbox, history.tree);
      await shell.run(`mkdir ${RIG_FOLDER}`, 60);
      await driver.install(shell, filesIn(selection));
    } catch (error) {
      await sandbox.destroy();
      throw error;
    }
    const used = (): Package[] => [...runtime.files, ...registry.indexes.flatMap((index) => [...index.used.values()])];
    return new Rig(driver, selection, { sandbox, shell, caches }, runtime.image, used);
  }

  get index(): PackageIndex {
    return this.place.shell.index;
  }

  /** What a command prints in the package's folder. */
  readonly read = (script: string): Promise<string> => this.place.shell.read(script);

  #treeOf(code: Code): Tree {
    const { library } = this.selection;
    if ("copy" in code) return this.driver.withCopy(library, code.copy);
    const isCode = (path: string): boolean =>
      !isAside(path) && !MANIFEST.test(path) && !this.driver.isTest(library.files.name(path));
    return withChanges(library.files.tree, new Map([...code.changes].filter(([path]) => isCode(path))));
  }

  /** A run is made once for the same code and tests, unless `round` differs. */
  async run(code: Code, tests: TestSelection, seconds: number, round = 0): Promise<FileRun> {
    const { sandbox, shell } = this.place;
    const tree = this.#treeOf(code);
    const hash = hashTree(tree) + ("copy" in code);
    const key = JSON.stringify([hash, tests, round]);
    const known = this.#runs.get(key);
    if (known) return known;
    if (hash !== this.#laid) {
      await sandbox.run({ script: CLEAR, seconds: 300 });
      await writeTree(sandbox, tree);
      this.#laid = hash;
      shell.files = new ProjectFiles(tree, shell.library.files.folder);
      shell.hasCopy = "copy" in code;
    }
    const run = await this.driver.run(shell, tests, seconds);
    this.#runs.set(key, run);
    return run;
  }

  /** Call only while nothing but upstream's own code has run. */
  async saveCaches(): Promise<void> {
    const { sandbox, caches } = this.place;
    if (caches) await saveCaches(sandbox, caches);
  }

  close(): Promise<void> {
    return this.place.sandbox.destroy();
  }
}
