import { join } from "node:path";
import { packageKey } from "../advisories/advisory.js";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import type { Tree } from "../base/tree.js";
import { type Outline, type Project, type Resolution, ToolFailure } from "../ecosystems/ecosystem.js";
import { ecosystemNamed } from "../ecosystems/index.js";
import { distinct } from "../ecosystems/locked.js";
import type { Requirement, Runtime } from "../ecosystems/order.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { ProjectFiles } from "../languages/project-files.js";
import type { Sandboxes } from "../sandbox/sandbox.js";
import { toolchainImage } from "../sandbox/toolchains.js";
import type { Preparations } from "../store/preparations.js";
import { taskSchema } from "../task/schema.js";
import type { Task } from "../task/task.js";
import type { Prepared } from "../verifier/prepare.js";
import { commandsFor, measure, noTests, Unbuilt, type WorkingBuild } from "./baseline.js";
import { type BuildSettings, titleOf } from "./find.js";
import { Registry } from "./registry.js";
import { describeRuntime, type ProjectHost, runtimeImage, runtimeOf } from "./runtime.js";
import {
  BUILD_SECONDS,
  ENTER,
  enterScript,
  PROJECT_LIMITS,
  projectSandboxes,
  saveCaches,
  TEST_SECONDS,
} from "./sandboxes.js";
import { ProjectWorkspace } from "./workspace.js";

/** Raise this when the way that projects are built changes; they are then prepared again. */
const RECIPE_VERSION = 1;
const HASH_FAILURE =
  /EINTEGRITY|_INTEGRITY|integrity check|checksum|seems to be corrupted|DO NOT MATCH THE HASHES|hash mismatch|Hash for /i;
const NO_SNAPSHOT = Buffer.alloc(0);
const NO_OUTLINE: Outline = { requirements: [], registries: [], mayBePrivate: () => false };

export interface PreparingHost extends ProjectHost {
  preparations: Preparations;
}

/** The source that a project is in. */
export interface ProjectSource {
  /** Covers its files, and the dependencies that came beside them. */
  hash: string;
  /** What its preparations are filed under. */
  mark: string;
  settings: BuildSettings;
}

export interface ProjectImage {
  image: string;
  /** Set where the runtime is not available, and the language's toolchain image is used instead. */
  isStandIn?: boolean;
}

/** One project of a source, for one job. What it finds out is kept for the source's later cases. */
export class OpenProject {
  readonly title: string;
  readonly outline: Outline;
  readonly runtime: Runtime;
  readonly registry: Registry;
  readonly #enter: string;
  #environment: Promise<ProjectImage | Unbuilt> | undefined;
  #resolution: Promise<Resolution | Unbuilt | undefined> | undefined;
  #recipe: Promise<WorkingBuild | Unbuilt> | undefined;

  constructor(
    private readonly host: PreparingHost,
    readonly project: Project,
    readonly source: ProjectSource,
  ) {
    const { ecosystem } = project.manager;
    const { settings } = source;
    this.title = titleOf(project);
    this.outline = ecosystemNamed(ecosystem)?.outline(project) ?? NO_OUTLINE;
    this.runtime = runtimeOf(project, settings);
    this.registry = new Registry(host, { ecosystem, hosts: this.outline.registries });
    this.#enter = enterScript(project, !!(settings.build || settings.test));
  }

  async #ownImage(name: string): Promise<ProjectImage> {
    if (this.source.settings.packages?.length)
      throw new Fault(
        "not_set_up",
        `The source names both the image ${name} and system packages. Install those in the image.`,
      );
    const image = await this.host.sandboxes.imageId(name);
    if (image) return { image };
    throw new Fault(
      "not_set_up",
      `The engine has no image ${name}, which the source names. Load it first; Cofferdam pulls nothing.`,
    );
  }

  async #findEnvironment(): Promise<ProjectImage | Unbuilt> {
    const { manager, files } = this.project;
    const { image: own, toolchain } = this.source.settings;
    if (own) return this.#ownImage(own);
    try {
      return await runtimeImage(this.host, this.runtime);
    } catch (error) {
      if (!(error instanceof ToolFailure)) throw error;
      const { name, runtimeOf: choose } = manager.language;
      const maySuit = toolchain === name || (manager.isInToolchain && choose(files).suitsToolchain);
      const image =
        maySuit &&
        name !== "rust" &&
        this.runtime.system.length === 0 &&
        (await this.host.sandboxes.imageId(toolchainImage(name)));
      if (image) return { image, isStandIn: true };
      return new Unbuilt("runtime", {
        message: `its runtime (${describeRuntime(this.runtime)}) is not here`,
        output: error.output,
      });
    }
  }

  environment(): Promise<ProjectImage | Unbuilt> {
    this.#environment ??= this.#findEnvironment();
    return this.#environment;
  }

  async lacksRuntime(): Promise<boolean> {
    const environment = await this.environment();
    return !this.host.upstreams.conda && (environment instanceof Unbuilt || !!environment.isStandIn);
  }

  /** Undefined for a project that installs nothing. */
  get index(): PackageIndex | undefined {
    const { ecosystem } = this.project.manager;
    return ecosystem ? this.registry.index(ecosystem) : undefined;
  }

  /** The packages that its tools asked for and did not get. A tool stops at the first, so the lockfile's other missing ones are added. */
  lackingPackages(): string[] {
    const { ecosystem } = this.project.manager;
    const missed = [...(this.index?.missed.values() ?? [])];
    if (missed.length === 0) return [];
    const { storedPackages } = this.host;
    const isKnown = ({ name, version }: Requirement): boolean =>
      [...storedPackages.releasesOf(ecosystem, name), ...storedPackages.recordsOf(ecosystem, name)].some(
        (each) => each.version === version,
      );
    const locked = this.index?.upstream
      ? []
      : this.outline.requirements.filter((each) => each.role === "locked" && !each.with && !isKnown(each));
    const others = missed.filter(
      (miss) => !locked.some(({ name }) => packageKey(ecosystem, name) === packageKey(ecosystem, miss.name)),
    );
    return distinct([...locked, ...others].map(({ name, version }) => `${name} ${version ?? ""}`.trim()));
  }

  /** The stored packages that a tool refused, by what it printed, as they fail the hashes in its lockfile. */
  refusedPackages(output: string): string[] {
    const used = HASH_FAILURE.test(output) ? [...(this.index?.used.values() ?? [])] : [];
    const byHash = used.filter(({ sha256: hash, integrity }) => output.includes(hash) || output.includes(integrity));
    const complaints = output.split("\n").filter((line) => HASH_FAILURE.test(line));
    const byName = used.filter(({ name }) => complaints.some((line) => line.split(/[\s"'`]|(?<=\w)@/).includes(name)));
    return distinct((byHash.length > 0 ? byHash : byName).map(({ name, version }) => `${name} ${version}`));
  }

  #key(image: string, ...more: unknown[]): string {
    const { hash, settings } = this.source;
    return sha256(JSON.stringify([RECIPE_VERSION, hash, settings, this.title, this.#enter, image, ...more]));
  }

  #cachesPath(): string {
    return join(this.host.home, "caches", `${sha256(this.source.mark + this.title)}.tar`);
  }

  #sandboxes(isWarm: boolean): Sandboxes {
    return projectSandboxes(this.host.sandboxes, this.registry, this.#enter, isWarm ? this.#cachesPath() : undefined);
  }

  /** A sandbox with a version of the source in it. The caller closes it. */
  openWorkspace({ image }: ProjectImage, tree: Tree, isWarm = true): Promise<ProjectWorkspace> {
    const project = { ...this.project, files: new ProjectFiles(tree, this.project.files.folder) };
    return ProjectWorkspace.open({ project, image, sandboxes: this.#sandboxes(isWarm), registry: this.registry });
  }

  /** Caches a result. One that was made while packages were missing is valid only until the package store changes size. */
  async #cached<T>(key: string, kind: string, make: () => Promise<T>, isKept: (value: T) => boolean): Promise<T> {
    const { preparations, storedPackages } = this.host;
    const size = storedPackages.size(this.project.manager.ecosystem);
    const known = preparations.baseline(key) as { value: T; storeSize?: number } | undefined;
    if (known && (known.storeSize ?? size) === size) return known.value;
    const value = await make();
    const storeSize = this.registry.misses.packages > 0 && !this.index?.upstream ? size : undefined;
    const folder = `${this.source.mark}${kind} ${this.title}`;
    if (isKept(value)) await preparations.save(key, folder, { baseline: { value, storeSize }, snapshot: NO_SNAPSHOT });
    return value;
  }

  async #resolve(): Promise<Resolution | Unbuilt | undefined> {
    const resolver = this.project.manager.resolverFor?.(this.project);
    if (!resolver) return undefined;
    const environment = await this.environment();
    if (environment instanceof Unbuilt) return environment;
    const ask = async (): Promise<Resolution> => {
      this.host.say(`Asking ${this.project.manager.name} what ${this.title} resolves to`);
      const workspace = await this.openWorkspace(environment, this.project.files.tree);
      return resolver(workspace).finally(() => workspace.close());
    };
    return this.#cached(this.#key(environment.image, "resolution"), "resolution", ask, ({ isExact }) => isExact).catch(
      (error: unknown) => {
        if (!(error instanceof ToolFailure)) throw error;
        return new Unbuilt("install", error);
      },
    );
  }

  /** What the package manager resolves. Undefined where the project's own files say it all. */
  resolution(): Promise<Resolution | Unbuilt | undefined> {
    this.#resolution ??= this.#resolve();
    return this.#resolution;
  }

  async #measure(environment: ProjectImage): Promise<WorkingBuild> {
    const { project, source, host } = this;
    const tried = commandsFor(project.manager.commands(project), source.settings).filter(({ test }) => test);
    const say = (step: string): void => host.say(`Preparing ${this.title}: ${step}`);
    let failure: Unbuilt | undefined;
    for (const commands of tried) {
      const workspace = await this.openWorkspace(environment, project.files.tree, false);
      try {
        const recipe = await measure(workspace, commands, { hasOwnTest: !!source.settings.test, say });
        if (failure?.stage === "build" && !commands.build)
          recipe.baseline.warnings.push(
            `The project's build fails before the patch, so only its tests were run: ${failure.message}.`,
          );
        if (environment.isStandIn && this.runtime.programs.length > 0)
          recipe.baseline.warnings.push(
            `The project's runtime (${describeRuntime(this.runtime)}) is not here, so it was built and tested in the ${project.manager.language.name} toolchain image.`,
          );
        await saveCaches(workspace.sandbox, this.#cachesPath());
        return recipe;
      } catch (error) {
        if (!(error instanceof Unbuilt)) throw error;
        failure ??= error;
        if (error.stage === "install") break;
      } finally {
        await workspace.close();
      }
    }
    throw failure ?? noTests();
  }

  async #findRecipe(): Promise<WorkingBuild | Unbuilt> {
    const { project, source } = this;
    if (!commandsFor(project.manager.commands(project), source.settings).some(({ test }) => test)) return noTests();
    const environment = await this.environment();
    if (environment instanceof Unbuilt) return environment;
    // Where ranges leave the choice open, another day's install may hold other releases.
    const resolution = await this.resolution();
    const key = this.#key(environment.image, resolution instanceof Unbuilt ? undefined : resolution?.releases);
    return this.#cached(
      key,
      "recipe",
      () => this.#measure(environment),
      () => true,
    ).catch((error: unknown) => {
      if (!(error instanceof Unbuilt)) throw error;
      return error;
    });
  }

  recipe(): Promise<WorkingBuild | Unbuilt> {
    this.#recipe ??= this.#findRecipe();
    return this.#recipe;
  }

  /** The project as a task with no reproducer, ready for the verifier; or why it cannot be one. */
  async prepare(): Promise<Prepared | Unbuilt> {
    const recipe = await this.recipe();
    if (recipe instanceof Unbuilt) return recipe;
    const { image } = (await this.environment()) as ProjectImage;
    const { build, regression, baseline } = recipe;
    const { manager, files } = this.project;
    const { memoryMb, diskMb, processes } = PROJECT_LIMITS;
    const limits = {
      derive_seconds: 0,
      build_seconds: BUILD_SECONDS,
      test_seconds: TEST_SECONDS,
      memory_mb: memoryMb,
      disk_mb: diskMb,
      processes,
    };
    const task: Task = {
      id: "project",
      sha256: this.#key(image, build, regression),
      description: this.title,
      advisories: [],
      cwe: [],
      folder: `${this.source.mark}${this.title} `,
      environment: { image },
      project: { language: manager.language.name, enter: ENTER, classpath: manager.classpath },
      source: files.tree,
      public: new Map(),
      editable: ["**"],
      isEditable: () => true,
      build,
      regression,
      limits: taskSchema.shape.limits.parse(limits),
      oracle: { variants: [] },
    };
    return { task, image, sandboxes: this.#sandboxes(true), baseline, snapshot: NO_SNAPSHOT };
  }
}
