import { Unbuilt } from "../../projects/baseline.js";
import type { OpenProject } from "../../projects/open-project.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Need } from "../shapes.js";
import type { FlawTest } from "./flaw-test.js";
import type { Target } from "./target.js";

/** A target's project, built and tested as it is. Undefined where a copy's task builds and tests all of it. */
export type ProjectBuilds = ReadonlyMap<Target, Prepared | Unbuilt | undefined>;

export const AWAITING_BUILD = "No fix can be judged until the project can be built and tested.";

export function preparedIn(builds: ProjectBuilds, target: Target): Prepared | undefined {
  const built = builds.get(target);
  return built instanceof Unbuilt ? undefined : built;
}

/** What a patch can be judged by, besides the reproducers of the targets' own copies. */
export interface ProjectBaselines {
  kind: "ready";
  builds: ProjectBuilds;
  /** What the projects that could not be built need. */
  unbuilt: Need[];
  /** The projects that the flaw touches, or may touch. */
  touched: OpenProject[];
  /** The first project that was built. A test of the flaw runs in this one. */
  project: Prepared | undefined;
  /** The analyst's test, or a model's that a person has confirmed, and the project with it as its reproducer. */
  analysts?: { test: FlawTest; prepared: Prepared; confirmation?: string };
  /** The analyst's test; else the model's, or why it wrote none. The model is asked at the first call only. */
  flawTest(): Promise<FlawTest | string | undefined>;
}
