import type { Tree } from "../base/tree.js";
import type { ManagerWorkspace, Resolved } from "./ecosystem.js";
import type { PackageIndex } from "./package-index.js";

export interface VendoredRelease {
  name: string;
  version: string;
}

/** How a project keeps a changed copy of a dependency in its own tree, so that a plain install takes it. */
export interface Vendoring {
  ecosystem: string;
  /** The release's files, as the folder holds them. Throws a `ToolFailure` if a patch cannot carry them. */
  filesOf(index: PackageIndex, release: VendoredRelease): Promise<Tree>;
  /** The files that users may load in place of the changed ones, and that do not have the change. */
  otherBuilds?(files: Tree, changed: string[]): string[];
  /** Points the project's manifests and lockfile at `folder`, which is named from the project's own. */
  adopt(workspace: ManagerWorkspace, release: VendoredRelease, folder: string, current: Resolved[]): Promise<void>;
  /** The folder as a package for a registry. `number` counts its fixes. */
  pack(
    files: Tree,
    release: VendoredRelease,
    number: number,
  ): Promise<{ filename: string; purl: string; bytes: Uint8Array }>;
}
