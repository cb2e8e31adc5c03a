import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { unpackTree, withoutTopFolder } from "../base/archive.js";
import { Fault, fileProblem } from "../base/errors.js";
import { file, fileAt, readFolder, sizeMeter, type Tree, under } from "../base/tree.js";
import { npmDependencies, packagesIn } from "./dependencies.js";
import { editableMatcher } from "./editable.js";
import { harnessFor, hasEntries } from "./entry.js";
import { lineageOf } from "./lineage.js";
import { loadReference } from "./reference.js";
import type { RegistryRelease } from "./release-schema.js";
import type { Releases } from "./releases.js";
import { withHash } from "./rewrite.js";
import type { Input, Oracle, Task } from "./task.js";
import { type LoadedTaskFile, MalformedTask, readTaskFile } from "./task-file.js";

const MAX_INPUTS = 10_000;
/** The folder under /oracle for `held_out.files`. */
export const RELEASED_TESTS = "files";
/** What file managers and git leave in a folder of inputs. */
const CLUTTER = /(^|\/)(\.DS_Store|\.gitkeep|\.gitattributes|Thumbs\.db|desktop\.ini)$/;

const contains = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/** Git does not keep an empty folder, and a fuzzer needs no corpus. */
const holdsFiles = (path: string): boolean =>
  existsSync(path) && (!statSync(path).isDirectory() || readdirSync(path).some((name) => !CLUTTER.test(name)));

function readLimited(path: string): Buffer {
  sizeMeter()(statSync(path).size);
  return readFileSync(path);
}

/** A folder, or an archive without its top folder. */
export async function readSource(path: string): Promise<Tree> {
  if (statSync(path).isDirectory()) return readFolder(path);
  const bytes = readLimited(path);
  if (/^# v\d git bundle\n/.test(bytes.toString("latin1", 0, 20)))
    throw new Error("it is a git bundle; clone it, and give the folder");
  return withoutTopFolder(await unpackTree(bytes));
}

/** Reads the files that task.yaml names. Each failure is reported against the key that named the file. */
class TaskFolder {
  readonly root: string;

  constructor(
    readonly file: LoadedTaskFile,
    readonly releases: Releases,
  ) {
    this.root = realpathSync(file.folder);
  }

  async at<T>(key: string, what: unknown, read: () => T | Promise<T>): Promise<T> {
    try {
      return await read();
    } catch (error) {
      if (error instanceof Fault && error.exitStatus === 3) throw error;
      const cause = `${typeof what === "string" ? `${what}: ` : ""}${fileProblem(error).replace(/\.$/, "")}`;
      throw new MalformedTask([this.file.problem(key, cause)]);
    }
  }

  /** A task may come from anyone, so it must not pull other files of this machine into a sandbox or a prompt. */
  inside(path: string): string {
    // Inside a sandbox these two folders are at the root, and people write them that way here too.
    const real = realpathSync(resolve(this.root, path.replace(/^\/(?=(public|oracle)\/)/, "")));
    if (!contains(this.root, real)) throw new Error("it lies outside the task's folder");
    return real;
  }

  optionalTree(name: string): Promise<Tree> {
    return this.at(name, name, () => (existsSync(join(this.root, name)) ? readFolder(this.inside(name)) : new Map()));
  }

  inputs(key: string, path: string): Promise<Input[]> {
    return this.at(key, path, () => {
      const real = this.inside(path);
      const names = statSync(real).isDirectory()
        ? [...readFolder(real)]
            .filter(([name, { kind }]) => kind !== "folder" && !CLUTTER.test(name))
            .map(([name]) => name)
        : [""];
      if (names.length === 0) throw new Error("it holds no input");
      if (names.length > MAX_INPUTS) throw new Error(`it holds more than ${MAX_INPUTS} inputs`);
      return names.map((name) => ({ name: join(path, name), bytes: readLimited(this.inside(join(real, name))) }));
    });
  }

  async wantedFiles(release: RegistryRelease & { only?: string[] }): Promise<Tree> {
    const files = await this.releases.files(release);
    const isWanted = release.only && editableMatcher(release.only);
    return isWanted ? new Map([...files].filter(([path]) => isWanted(path))) : files;
  }

  async source(): Promise<Tree> {
    const { source, dependencies } = this.file.values;
    const tree = await this.at("source", source, async () => {
      if (typeof source !== "string") return this.wantedFiles(source);
      const real = realpathSync(resolve(this.root, source));
      if (contains(real, join(this.root, "oracle")))
        throw new Error("it holds the oracle folder, which the model may never see");
      return readSource(real);
    });
    const installed = [...tree];
    for (const item of dependencies) {
      const files = await this.at("dependencies", item, async (): Promise<Tree> => {
        if (typeof item === "string") return npmDependencies(readLimited(this.inside(item)), this.releases);
        return item.as ? new Map([[item.as, file(await this.releases.archive(item))]]) : this.releases.files(item);
      });
      for (const entry of files) installed.push(entry);
    }
    return new Map(installed);
  }
}

async function loadOracle(folder: TaskFolder, source: Tree, isEditable: Task["isEditable"]): Promise<Oracle> {
  const { reproducer, held_out, behaviour, reference, source: sourcePath } = folder.file.values;
  const oracle: Oracle = {
    variants: reproducer?.variants ? await folder.inputs("reproducer.variants", reproducer.variants) : [],
  };
  if (behaviour)
    oracle.behaviour = { run: behaviour.run, inputs: await folder.inputs("behaviour.inputs", behaviour.inputs) };
  let referenceFile: Buffer | undefined;
  if (reference) {
    oracle.reference = await folder.at("reference", reference, () => {
      if (typeof reference !== "string") return loadReference(reference, source, isEditable, folder.releases);
      const path = folder.inside(reference);
      const seen = ["public", sourcePath].some(
        (name) => typeof name === "string" && contains(resolve(folder.root, name), path),
      );
      if (seen) throw new Error("the model could read it there; move it to oracle/");
      referenceFile = readLimited(path);
      return loadReference(path, source, isEditable, folder.releases);
    });
  }
  if (held_out) {
    const { files: release, ...suite } = held_out;
    const upstream = await folder.at("held_out.files", release, () =>
      typeof release === "object" ? folder.wantedFiles(release) : new Map(),
    );
    const all = new Map([...(await folder.optionalTree("oracle")), ...under(RELEASED_TESTS, upstream)]);
    const isReference = (path: string): boolean =>
      Boolean(referenceFile && fileAt(all, path)?.bytes.equals(referenceFile));
    oracle.heldOut = { ...suite, files: new Map([...all].filter(([path]) => !isReference(path))) };
  }
  return oracle;
}

/** Fetches what a task names and unpacks nothing, so it is quick when all is here. */
export async function fetchTask(path: string, releases: Releases): Promise<string[]> {
  const folder = new TaskFolder(readTaskFile(path), releases);
  const { source, reference, dependencies, held_out } = folder.file.values;
  const locked = dependencies.flatMap((item) =>
    typeof item === "string" ? packagesIn(readLimited(folder.inside(item))) : [],
  );
  const named = [source, reference, held_out?.files, ...dependencies].filter((item) => typeof item === "object");
  return releases.fetchAll([...named, ...locked.map(({ release }) => release)]);
}

export async function loadTask(path: string, releases: Releases): Promise<Task> {
  const folder = new TaskFolder(readTaskFile(path), releases);
  const {
    id,
    advisories,
    cwe,
    scanner,
    description,
    toolchain,
    image,
    editable,
    build,
    reproducer,
    regression,
    limits,
    fuzz,
  } = folder.file.values;
  const source = await folder.source();
  const isEditable = await folder.at("editable", null, () => {
    const matcher = editableMatcher(editable);
    if ([...source.keys()].some((name) => fileAt(source, name) && matcher(name))) return matcher;
    throw new Error("no file of the source matches; a whole folder is written `lib/**`");
  });
  const ownHarness = reproducer?.entry && hasEntries(toolchain) ? harnessFor(reproducer.entry, toolchain) : undefined;
  const task: Omit<Task, "sha256"> = {
    id,
    advisories,
    cwe,
    description,
    source,
    editable,
    isEditable,
    build,
    regression,
    limits,
    scanner,
    fuzz: fuzz && {
      target: fuzz.target.replace(/^(?=[\w.-]+$)/, "./"),
      corpus:
        fuzz.corpus && holdsFiles(resolve(folder.root, fuzz.corpus))
          ? await folder.inputs("fuzz.corpus", fuzz.corpus)
          : [],
    },
    folder: folder.root,
    lineage: lineageOf(folder.file.values, source),
    environment: toolchain ? { toolchain } : { image: image as string },
    public: new Map([...(await folder.optionalTree("public")), ...(ownHarness?.files ?? [])]),
    reproducer: reproducer && {
      run: reproducer.run ?? (ownHarness?.run as string),
      failsWith: reproducer.fails_with,
      input: await folder.at("reproducer.input", reproducer.input, () => ({
        name: reproducer.input,
        bytes: readLimited(folder.inside(reproducer.input)),
      })),
    },
    oracle: await loadOracle(folder, source, isEditable),
  };
  return withHash(task);
}
