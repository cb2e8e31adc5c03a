import type { Advisory } from "../../advisories/advisory.js";
import type { Tree } from "../../base/tree.js";
import type { Source } from "../sources.js";
import type { SourceProjects } from "./projects.js";

/** What a case is about: one flaw, and one source. */
export interface CaseSubject {
  /** The case's id for the flaw first, then its aliases. */
  ids: [string, ...string[]];
  advisory: Advisory | undefined;
  source: Source;
  /** The registered files, which the patch is against. */
  tree: Tree;
  projects: SourceProjects;
}
