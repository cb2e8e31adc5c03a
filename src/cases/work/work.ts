import type { Advisory } from "../../advisories/advisory.js";
import { isFault } from "../../base/errors.js";
import type { FileEntry, Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import type { Model } from "../../model/model.js";
import type { Upstreams } from "../../net/site-mirrors.js";
import type { Changes } from "../../patch/changes.js";
import type { Resolutions } from "../../projects/resolved.js";
import type { Releases } from "../../task/releases.js";
import type { Task } from "../../task/task.js";
import { type PreparationContext, type Prepared, prepare } from "../../verifier/prepare.js";
import type { CaseStore } from "../case-store.js";
import type { CaseOptions, FixRoute, Need, Supplied, TimelineEntry } from "../shapes.js";
import type { Source } from "../sources.js";
import type { Copy } from "./copies.js";
import type { SourceProjects } from "./projects.js";

export interface CaseModel {
  model: Model;
  /** Of the weights. Null behind another server, where we cannot see them. */
  sha256: string | null;
}

/** What the process that runs a case lends it. */
export interface CaseServices {
  job: PreparationContext & { record(event: object): void };
  releases: Releases;
  /** The site's mirrors. */
  upstreams(): Upstreams;
  signal: AbortSignal;
  engineAnswers(): Promise<boolean>;
  /** The same model each time, or why there is none. */
  openModel(): Promise<CaseModel | string>;
}

/** One run of one case. */
export interface Work extends CaseServices {
  caseStore: CaseStore;
  run: number;
  wishes: CaseOptions;
  /** The bytes of `wishes.patch`. */
  givenPatch: Buffer | undefined;
  /** The case's id for the flaw first, then its aliases. */
  ids: [string, ...string[]];
  advisory: Advisory | undefined;
  source: Source;
  /** The registered files, which the patch is against. */
  tree: Tree;
  projects: SourceProjects;
  bundle(): FileEntry | undefined;
  note(entry: TimelineEntry): void;
}

/** One place where the flaw is. A case is fixed when each of its targets is. */
export interface Target {
  name: string;
  component?: Component;
  /** The folder of its code in the source, with its last slash. Undefined for a dependency, which can only be upgraded. */
  folder?: string;
  /** The copies of its code on which a known task's reproducer shows the flaw. */
  copies: Copy[];
  fixedIn: string[];
}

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
}

/** Why a route has nothing to propose. */
export interface Unavailable {
  unavailable: string;
  need?: Need;
}

/** A task that cannot be used gives the reason, since analysts' sources often cannot be built as they come. */
export async function tryPreparing(
  work: Work,
  task: Task,
  title: string,
  sandboxes = work.job.sandboxes,
): Promise<Prepared | string> {
  const preparationContext = { sandboxes, preparations: work.job.preparations };
  try {
    return await prepare(task, preparationContext, (step) =>
      work.note({ kind: "step", text: `Preparing ${title}: ${step}` }),
    );
  } catch (error) {
    if (!isFault(error, "task_unsound", "task_flaky")) throw error;
    return error.message.replace(/^In the task \S+, /, "");
  }
}
