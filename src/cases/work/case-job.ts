import { affectedHash } from "../../advisories/advisory.js";
import { asFault, Fault, isDiskFull, isFault } from "../../base/errors.js";
import { freeBytes } from "../../base/files.js";
import type { Model } from "../../model/model.js";
import type { Upstreams } from "../../net/site-mirrors.js";
import { APPLIANCE } from "../../store/audit.js";
import type { Releases } from "../../task/releases.js";
import type { PreparationContext } from "../../verifier/prepare.js";
import type { CaseStore } from "../case-store.js";
import type { CaseResult } from "../shapes.js";
import { knownTasks } from "./copies.js";
import type { CaseEnding } from "./endings.js";
import { upstreamFixes } from "./fixes.js";
import { Histories } from "./histories.js";
import type { CaseModel } from "./model-access.js";
import { SourceProjects } from "./projects.js";
import { type FlawKnowledge, runCase } from "./run-case.js";
import type { CaseSubject } from "./subject.js";
import { TaskRunner } from "./task-runner.js";
import type { Note } from "./timeline.js";

const WATCH_MS = 500;

/** What the process that runs a case provides for one job. */
export interface CaseServices {
  job: PreparationContext & { id: string; record(event: object): void };
  releases: Releases;
  /** The site's mirrors. */
  upstreams(): Upstreams;
  signal: AbortSignal;
  engineAnswers(): Promise<boolean>;
  /** The model, or why there is none. */
  openModel(): Promise<CaseModel | string>;
}

/** Runs `work` as a job. Aborting `cancelled` must end the job's sandboxes. */
export type StartCaseJob = (
  subject: string,
  cancelled: AbortSignal,
  work: (services: CaseServices) => Promise<boolean>,
) => Promise<boolean>;

/** Reads from the stores all that the latest run of a case needs, and runs it. */
async function loadAndRun(caseStore: CaseStore, id: number, services: CaseServices): Promise<CaseEnding> {
  const { home, records, sources, advisories, packages, supplies, findings, catalogue } = caseStore;
  const { job, signal } = services;
  const { sandboxes, preparations } = job;
  const { advisory: name, source: sourceName, submittedBy, latest } = records.show(id);
  const note: Note = (entry) => records.note(id, entry, job.id);
  const advisory = advisories.find(name);
  const aliases = [advisory?.id ?? name, ...(advisory?.aliases ?? [])].filter((each) => each !== name);
  const source = sources.require(sourceName);
  const { tree, dependencies, bundle } = await sources.read(sourceName);
  const host = {
    home,
    storedPackages: packages,
    upstreams: services.upstreams(),
    sandboxes,
    preparations,
    signal,
    say: (text: string) => note({ kind: "step", text }),
  };
  const projects = new SourceProjects(host, source, tree, dependencies);
  const subject: CaseSubject = { ids: [name, ...aliases], advisory, source, tree, projects };
  const histories = await Histories.open(
    caseStore,
    host,
    name,
    latest.requestedBy === APPLIANCE.name ? submittedBy : latest.requestedBy,
  );
  async function loadKnowledge(): Promise<FlawKnowledge> {
    const tasks = await knownTasks(catalogue, services.releases, subject.ids, note);
    const fixes = await upstreamFixes(subject, tasks, { supplies, advisories, bundle, sandboxes });
    fixes.push(...histories.all.flatMap((history) => histories.fixesIn(history)));
    return { tasks, fixes, findings: findings.about(sourceName, subject.ids), histories };
  }
  const options = latest.wishes;
  const input = { subject, options, givenPatch: records.givenPatch(id, options), loadKnowledge };
  let loadedModel: Model | undefined;
  async function openModel(): Promise<CaseModel | string> {
    const opened = await services.openModel();
    if (typeof opened !== "string") loadedModel = opened.model;
    return opened;
  }
  const ending = await runCase(input, {
    runner: new TaskRunner(job, signal, note, () => loadedModel),
    model: { open: openModel, seed: latest.number, signal, note, record: (event) => job.record(event) },
    releases: { packages, advisories },
    note,
  }).finally(() => histories.close());
  return { ...ending, affectedSha256: affectedHash(advisory) };
}

/** Our own failure is never a finding about the source or the patch. */
function endingForError(error: unknown): CaseEnding {
  const { code, message } = asFault(error);
  if (code === "hash_mismatch")
    return { state: "blocked", reason: message, needs: [{ kind: "package", text: message }] };
  if (code === "not_set_up" || code === "download_failed")
    return { state: "blocked", reason: message, needs: [{ kind: "setup", text: message }] };
  return {
    state: "failed",
    reason: message,
    needs: [
      {
        kind: "setup",
        text: "This is a failure of the appliance, not of the patch. Retry; if it happens again, run `cofferdam doctor`.",
      },
    ],
  };
}

/** Below this, the disk is the likeliest cause of any failure. */
const LEAST_FREE_BYTES = 8 * 2 ** 20;

async function requireWorkingMachine(
  { home }: CaseStore,
  { engineAnswers }: CaseServices,
  error: unknown,
): Promise<void> {
  if (isDiskFull(error) || isDiskFull(asFault(error).cause)) throw error;
  if (isFault(error, "engine_failed") && !(await engineAnswers()))
    throw new Fault("engine_failed", `${error.message} Cases wait until the engine answers again.`);
  if ((await freeBytes(home)) < LEAST_FREE_BYTES)
    throw new Fault(
      "store_failed",
      `The disk is full: ${asFault(error).message} Cases wait until there is room in ${home}.`,
    );
}

async function finishCase(caseStore: CaseStore, id: number, services: CaseServices): Promise<boolean> {
  const job = services.job.id;
  let opened: Promise<CaseModel | string> | undefined;
  const openModel = (): Promise<CaseModel | string> => (opened ??= services.openModel());
  let ending: CaseEnding;
  try {
    if (caseStore.queue.keepsKillingWorkers(id))
      throw new Error("The worker process died three times on this case. It may have run out of memory.");
    ending = await loadAndRun(caseStore, id, { ...services, openModel });
  } catch (error) {
    // A case that was interrupted, or that met a full disk or no engine, is queued again when this throws.
    services.signal.throwIfAborted();
    ending = endingForError(error);
    if (ending.state === "failed") await requireWorkingMachine(caseStore, services, error);
    if (isFault(error, "engine_failed") && caseStore.queue.tryAgain(id, job, error.message)) return false;
  }
  services.signal.throwIfAborted();
  const used = await opened?.catch(() => undefined);
  const { dirHash, revision } = caseStore.sources.require(caseStore.records.line(id).source);
  const { patch = null, route = null, ...found } = ending;
  const result: CaseResult = {
    standing: "unknown",
    components: [],
    routes: [],
    needs: [],
    verdict: null,
    grade: null,
    proofs: [],
    notProved: [],
    test: null,
    supplied: [],
    model: typeof used === "object" ? { name: used.model.name, sha256: used.sha256 } : null,
    source: { dirHash, patchedDirHash: null, revision },
    route,
    ...found,
  };
  return caseStore.queue.finish(id, job, result, patch);
}

/** Runs one waiting case to its end. False if another worker took it, or it was cancelled meanwhile. */
async function runQueuedCase(caseStore: CaseStore, id: number, startJob: StartCaseJob): Promise<boolean> {
  const cancelled = new AbortController();
  const run = async (services: CaseServices): Promise<boolean> => {
    const job = services.job.id;
    if (!caseStore.queue.claim(id, job)) return false;
    const watch = setInterval(() => {
      if (!caseStore.queue.holds(id, job)) cancelled.abort(new Error("The case was cancelled."));
    }, WATCH_MS);
    return finishCase(caseStore, id, services).finally(() => clearInterval(watch));
  };
  return startJob(`case ${id}`, cancelled.signal, run).catch((error: unknown) =>
    cancelled.signal.aborted ? false : Promise.reject(error),
  );
}

/** Runs the waiting cases that `next` names until it names none, and returns those that it finished. */
export async function runQueuedCases(
  caseStore: CaseStore,
  next: () => number | undefined,
  startJob: StartCaseJob,
  onEnd?: (id: number) => void,
): Promise<number[]> {
  const finished: number[] = [];
  try {
    caseStore.queue.recover();
    for (let id = next(); id !== undefined; id = next()) {
      if (!(await runQueuedCase(caseStore, id, startJob))) continue;
      finished.push(id);
      onEnd?.(id);
    }
    return finished;
  } catch (error) {
    // Queue the case again so that it shows as waiting. On a full disk that write would fail, so the next worker does it.
    if (isFault(error, "engine_failed")) caseStore.queue.recover();
    throw error;
  }
}
