import type { FastRunner } from "../../languages/fast-runner.js";
import type { Changes } from "../../patch/changes.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { isProgram } from "../../task/editable.js";
import { type BuildSite, Candidate, withCandidate } from "../candidate.js";
import type { SearchStart } from "../derive/derived.js";
import { dataOf } from "../derive/sample.js";
import { type Aim, aimOf } from "./aim.js";
import { NO_PROBES, type Probed, probedSite, probeFiles, probePatch, runnerOf } from "./probed-source.js";

/** The search's built trees. They stay outside every sandbox that runs a patch. */
export interface ProbedSnapshots {
  unpatched: Buffer;
  fixed?: Buffer;
}

export interface PatchedBuild {
  candidate: Candidate;
  probed: Probed;
  aim: Aim;
  /** False if the patched files do not build with probes in them, or are in another language. */
  hasProbes: boolean;
}

/** Makes the builds with probes that a search runs on, and removes their sandboxes when it is closed. */
export class ProbedBuilds {
  readonly runner: FastRunner | undefined;
  readonly probed: Probed;
  readonly #site: BuildSite;
  readonly #made: Candidate[] = [];

  constructor(
    private readonly plain: BuildSite,
    readonly plan: SearchStart["plan"],
  ) {
    this.runner = runnerOf(plain.task);
    this.probed = this.runner ? probeFiles(this.runner, plain.task.source, plan.files) : NO_PROBES;
    this.#site = probedSite(plain, this.runner, this.probed, plan.compiled);
  }

  /** With `built`, a snapshot, it needs no building. */
  candidate(built?: Buffer, site = this.#site): Candidate {
    const candidate = new Candidate(site, built);
    this.#made.push(candidate);
    return candidate;
  }

  /** Undefined if the source does not build with these probes. `warm` is the plain build, if it can be built on. */
  async buildUnpatched(warm?: Buffer): Promise<Candidate | undefined> {
    const { task } = this.plain;
    const candidate = this.candidate(undefined, { ...this.#site, task: { ...this.#site.task, source: task.source } });
    const outcome = await candidate.build(this.probed.changes, task.limits.build_seconds, warm);
    return succeeded(outcome) ? candidate : undefined;
  }

  /** Undefined if it does not build at all. `warm` is the unpatched build with probes, if it can be built on. */
  async buildPatched(changes: Changes, seconds: number, warm?: Buffer): Promise<PatchedBuild | undefined> {
    const { task } = this.plain;
    const probed = probePatch(task, this.runner, this.probed, changes);
    const aim = aimOf(task.source, changes, probed.probes);
    const candidate = this.candidate();
    const hasProbes = [...changes].every(
      ([path, entry]) => !entry || this.runner?.files.test(path) || !isProgram(path),
    );
    if (succeeded(await candidate.build(probed.changes, seconds, warm))) return { candidate, probed, aim, hasProbes };
    const bare = this.candidate();
    if (!succeeded(await bare.build(changes, seconds, warm))) return undefined;
    return {
      candidate: bare,
      probed: { ...probed, probes: [] },
      aim: { ...aim, written: [], functions: [] },
      hasProbes: false,
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.#made.map((candidate) => candidate.close()));
  }
}

/** Empty if the runner needs none, or if the image cannot compile it. The harness then runs in fresh processes. */
export async function compileSupport(site: BuildSite): Promise<string> {
  const runner = runnerOf(site.task);
  const script = runner?.compiled?.script;
  if (!script) return "";
  return withCandidate(probedSite(site, runner, NO_PROBES), Buffer.alloc(1024), async (empty) => {
    const outcome = await empty.work({ script, seconds: 120 });
    return succeeded(outcome) ? dataOf(outcome.stdout) : "";
  });
}
