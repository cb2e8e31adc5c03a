import { sha256 } from "../../base/hash.js";
import type { Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import type { Project } from "../../ecosystems/ecosystem.js";
import { type BuildSettings, findProjects, projectHolding } from "../../projects/find.js";
import { OpenProject, type PreparingHost } from "../../projects/open-project.js";
import { type Source, sourceMark } from "../sources.js";

/** The projects of one source, for one run of a case. Each is opened when it is first needed. */
export class SourceProjects {
  readonly all: Project[];
  readonly #opened = new Map<Project, OpenProject>();

  /** `dependencies` are those that came installed, beside the source. */
  constructor(
    private readonly host: PreparingHost,
    private readonly source: Source,
    tree: Tree,
    private readonly dependencies: Tree,
  ) {
    this.all = findProjects(this.withDependencies(tree), source.commands);
  }

  get storedPackages(): PreparingHost["storedPackages"] {
    return this.host.storedPackages;
  }

  withDependencies(tree: Tree): Tree {
    return this.dependencies.size > 0 ? new Map([...this.dependencies, ...tree]) : tree;
  }

  /** A team's own commands are for one language, and say nothing of a project in another. */
  #settingsOf({ manager }: Project): BuildSettings {
    const { commands } = this.source;
    const language = commands.toolchain ?? this.all[0]?.manager.language.name;
    return manager.language.name === language ? commands : { image: commands.image, packages: commands.packages };
  }

  open(project: Project): OpenProject {
    const { name, dirHash, dependencies } = this.source;
    const source = {
      hash: sha256(dirHash + dependencies),
      mark: sourceMark(name),
      settings: this.#settingsOf(project),
    };
    const opened = this.#opened.get(project) ?? new OpenProject(this.host, project, source);
    this.#opened.set(project, opened);
    return opened;
  }

  /** The project whose package manager reads a file. */
  reading({ ecosystem, file }: { ecosystem: string; file: string }): Project | undefined {
    return this.all.find(({ manager, manifests }) => manager.ecosystem === ecosystem && manifests.includes(file));
  }

  /** The project that builds and tests a target. */
  of({ component, folder }: { component?: Component; folder?: string }): OpenProject | undefined {
    const project = component?.kind === "dependency" ? this.reading(component) : projectHolding(this.all, folder ?? "");
    return project && this.open(project);
  }
}
