import type { Tree } from "../base/tree.js";
import type { Language } from "../languages/language.js";
import type { ProjectFiles } from "../languages/project-files.js";
import type { NameAndVersion } from "./inventory/format.js";
import type { PackageOrder, Requirement } from "./order.js";
import type { PackageIndex, RegistryProtocol } from "./package-index.js";

/** What one package manager installs in one go: a folder, with the members of its workspace. */
export interface Project {
  manager: Manager;
  files: ProjectFiles;
  /** Its manifests and lockfiles, by their paths in the source. */
  manifests: string[];
}

/** A release that a project uses. */
export interface Resolved extends NameAndVersion {
  /** The manifest that it was resolved for, where the project has several. */
  file?: string;
  /** The project's own dependency that brings it in. */
  via?: string;
}

export interface Resolution {
  releases: Resolved[];
  /** False where ranges leave the choice open, so that another day's install may hold other releases. */
  isExact: boolean;
  /** The manifests that were resolved, if not all. */
  covers?: string[];
}

/** A sandbox that holds a project, and whose only network is our registry. */
export interface ManagerWorkspace {
  project: Project;
  index: PackageIndex;
  /** Runs a script in the project's folder, and returns what it printed. Throws a `ToolFailure` if it fails. */
  run(script: string): Promise<string>;
  /** Changes the text of a file, by its path in the source. Its encoding and line ends stay. */
  edit(path: string, change: (text: string) => string): Promise<void>;
  /** Puts the project's manifests back as they were. */
  reset(): Promise<void>;
}

/** Asks the package manager which releases it would install. It needs no install first. */
export type Resolver = (workspace: ManagerWorkspace) => Promise<Resolution>;

export interface Move {
  name: string;
  /** Null where no file settles the version. */
  from: string | null;
  to: string;
}

/** What an upgrade must reach. */
export interface Goal {
  /** One for each affected version of one package. */
  moves: Move[];
  /** Whether the moves end on the first fixed releases, and not on later ones. */
  isNearest: boolean;
  /** All that the project uses now. */
  current: Resolved[];
  isAffected(name: string, version: string): boolean;
}

/** One way to reach a goal. The caller finds out whether it did. */
export interface UpgradeOption {
  detail: string;
  /** If tests fail with it, they may pass with a later attempt at the same release. */
  movesParents?: boolean;
  apply(): Promise<void>;
}

export interface ProjectCommands {
  build?: string;
  /** Absent for a project with no tests. */
  test?: string;
}

/** Drives one real package manager, which does all the installing, resolving and writing of lockfiles. */
export interface Manager {
  name: string;
  /** OSV's name for it. Empty for a build system that installs nothing. */
  ecosystem: string;
  language: Language;
  /** Whether it is in the language's toolchain image. */
  isInToolchain: boolean;
  /** What its runtime needs besides the language's: `conda SPEC`, `npm SPEC` or `pypi SPEC`. */
  tools(project: Project): string[];
  /** Shell lines, after the language's. */
  environment(project: Project): string[];
  /** Tried in order on the project as it is. The first that works is used for every patch. */
  installs(project: Project): string[];
  /** Tried in order, as `installs` are. */
  commands(project: Project): ProjectCommands[];
  /** Undefined where the project's own files say which releases it uses. */
  resolverFor?(project: Project): Resolver | undefined;
  /** The smallest change comes first. */
  upgrade(workspace: ManagerWorkspace, goal: Goal): AsyncIterable<UpgradeOption>;
  /** On the JVM: a script that prints the built project's class path. */
  classpath?: string;
  /** Files and folders that an upgrade may write, besides the manifests. */
  alsoWrites?(project: Project): string[];
}

/** What a project needs of its registry, with none of its code. */
export interface Outline {
  requirements: Requirement[];
  /** Other hosts that its files name as registries. */
  registries: string[];
  /** Whether a name may be the team's own. */
  mayBePrivate(name: string): boolean;
}

/** What the connected side fetches with. Whatever passes through its index goes into the bundle. */
export interface Gathering {
  index: PackageIndex;
  /** Runs a script in an empty folder, with the order's runtime. A failure becomes a warning about `what`. */
  run(what: string, script: string): Promise<void>;
  /** The goals that the order's upgrades give for a project that uses these releases. */
  goals(current: Resolved[]): Promise<Goal[]>;
  /**
   * Takes a stand-in for the project through its upgrades, running `script` before and after each. `quickScript` takes its
   * place after an upgrade that moves no parent, and so no plugin.
   */
  rehearse(standIn: Record<string, string>, script: string, quickScript?: string): Promise<void>;
  warn(text: string): void;
}

export interface Ecosystem {
  /** OSV's name for it. */
  name: string;
  protocol: RegistryProtocol;
  findProjects(tree: Tree): Project[];
  outline(project: Project): Outline;
  gather(order: PackageOrder, gathering: Gathering): Promise<void>;
  /**
   * A script that prints where the installed copies of a package lie. Each line has a name for the place that an
   * upgrade leaves as it is, the real path and the version, separated by tabs.
   */
  locateInstalled?(name: string): string;
  /** For compiled code: a command that succeeds if the package is built into some test. */
  isUsedByTests?(name: string): string;
  /** A command that loads the installed copy at `$path`. */
  loadInstalled?: string;
}

/** A package manager refused, which is no failure of ours. */
export class ToolFailure extends Error {
  constructor(
    message: string,
    readonly output = "",
  ) {
    super(message);
  }
}
