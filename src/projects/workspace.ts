import { unpackTree } from "../base/archive.js";
import type { FileEntry } from "../base/file-entry.js";
import { clip, rewritten } from "../base/text.js";
import { file, fileAt, type Tree } from "../base/tree.js";
import { type ManagerWorkspace, type Project, ToolFailure } from "../ecosystems/ecosystem.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { type Changes, effective, withLineEndsOf } from "../patch/changes.js";
import { describeEnd, type Outcome, outputOf, type Sandbox, type Sandboxes, succeeded } from "../sandbox/sandbox.js";
import { quote, writeTree } from "../sandbox/transfer.js";
import type { Registry } from "./registry.js";
import { BUILD_SECONDS, ENTER, ONLINE, PROJECT_LIMITS } from "./sandboxes.js";

/** Of the files that an upgrade wrote, which may include a vendor folder. */
const MOST_WRITTEN_BYTES = 200 * 2 ** 20;

export function toolFailure(what: string, outcome: Outcome): ToolFailure {
  return new ToolFailure(`${what} ${describeEnd(outcome)}`, clip(outputOf(outcome).trim(), 4000));
}

/** A project in a sandbox, where its package manager is run. */
export class ProjectWorkspace implements ManagerWorkspace {
  private constructor(
    readonly project: Project,
    readonly sandbox: Sandbox,
    private readonly registry: Registry,
  ) {}

  static async open(place: {
    project: Project;
    image: string;
    sandboxes: Sandboxes;
    registry: Registry;
  }): Promise<ProjectWorkspace> {
    const { project, image, sandboxes, registry } = place;
    const sandbox = await sandboxes.start({ image, limits: PROJECT_LIMITS });
    await writeTree(sandbox, project.files.tree);
    return new ProjectWorkspace(project, sandbox, registry);
  }

  close(): Promise<void> {
    return this.sandbox.destroy();
  }

  get index(): PackageIndex {
    return this.registry.index(this.project.manager.ecosystem);
  }

  // These are properties, so that a manager can take them out of the workspace.

  readonly run = async (script: string): Promise<string> => {
    const outcome = await this.sandbox.run({ script: `${ENTER}; ${ONLINE}\n${script}`, seconds: BUILD_SECONDS });
    if (!succeeded(outcome)) throw toolFailure(this.project.manager.name, outcome);
    return outcome.stdout.toString();
  };

  readonly edit = async (path: string, change: (text: string) => string): Promise<void> => {
    const { stdout: before } = await this.sandbox.run({
      script: `cat ${quote(`./${path}`)}`,
      seconds: 60,
      outputBytes: MOST_WRITTEN_BYTES,
    });
    const bytes = rewritten(before, change);
    if (!bytes.equals(before))
      await this.sandbox.run({ script: `cat >${quote(`./${path}`)}`, input: { bytes }, seconds: 60 });
  };

  #writablePaths(): string[] {
    const { manifests, manager } = this.project;
    return [...manifests, ...(manager.alsoWrites?.(this.project) ?? [])];
  }

  #within(tree: Tree, places: string[]): Tree {
    const files = new Set(places);
    const folders = places.filter((place) => !fileAt(tree, place)).map((place) => `${place}/`);
    return new Map([...tree].filter(([path]) => files.has(path) || folders.some((folder) => path.startsWith(folder))));
  }

  #runWithPaths(places: string[], command: string): Promise<Outcome> {
    const bytes = Buffer.from(places.map((place) => `./${place}\0`).join(""));
    return this.sandbox.run({ script: command, input: { bytes }, seconds: 300, outputBytes: MOST_WRITTEN_BYTES });
  }

  readonly reset = async (): Promise<void> => {
    this.index.view = undefined;
    await this.#runWithPaths(this.#writablePaths(), "xargs -0 rm -rf");
    await writeTree(this.sandbox, this.#within(this.project.files.tree, this.#writablePaths()), { touch: true });
  };

  /** What has changed in the files that an upgrade may write. A folder counts only if `registered` has it. */
  async changes(registered: Tree): Promise<Changes> {
    const places = this.#writablePaths().filter(
      (place) => place.endsWith(".sum") || this.#within(registered, [place]).size > 0,
    );
    const outcome = await this.#runWithPaths(places, "tar -c -f - --null --ignore-failed-read -T -");
    if (!succeeded(outcome)) throw toolFailure("reading the upgraded files", outcome);
    const now = await unpackTree(outcome.stdout);
    const paths = new Set([...this.#within(registered, places).keys(), ...now.keys()]);
    const entries = [...paths].map((path): [string, FileEntry | null] => {
      const before = fileAt(registered, path);
      const after = fileAt(now, path);
      return [path, after ? withLineEndsOf(before, file(after.bytes, (before ?? after).executable)) : null];
    });
    return effective(registered, new Map(entries));
  }
}
