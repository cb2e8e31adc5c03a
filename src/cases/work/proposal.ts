import type { Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import type { Changes } from "../../patch/changes.js";
import type { Resolutions } from "../../projects/resolved.js";
import type { FixRoute, Need, Supplied } from "../shapes.js";

/** Changes to the source that are meant to fix one target. */
export interface Proposal {
  route: FixRoute | "edited";
  changes: Changes;
  /** Whether they are the whole of upstream's fix. */
  upstream: boolean;
  detail: string;
  notes: string[];
  supplied: Supplied[];
  /** The release that replaces a copy. */
  release?: Pick<Component, "ecosystem" | "name" | "version">;
  /** What an upgraded project resolves to with them. */
  resolves?: Resolutions;
  /** They hold a whole release, or a lockfile that names one, though they are no plain upgrade. */
  bringsRelease?: boolean;
  /** The files that the fix changes and the copy does not have. */
  lacking?: string[];
  /** Why the flaw may remain all the same. */
  doubts?: string[];
}

/** Why a route has nothing to propose. */
export interface Unavailable {
  unavailable: string;
  need?: Need;
  /** The model's best patch, which failed the checks that it saw. It is kept for the analyst to edit. */
  best?: Proposal;
}

/** The source with the changes that have been taken so far. */
export interface SourceVersion {
  tree: Tree;
  resolutions: Resolutions;
}
