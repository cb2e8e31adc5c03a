import { affectedHash } from "../../advisories/advisory.js";
import { asFault, Fault, isDiskFull, isFault } from "../../base/errors.js";
import { freeBytes } from "../../base/files.js";
import type { CaseStore } from "../case-store.js";
import type { CaseResult } from "../shapes.js";
import type { CaseEnding } from "./endings.js";
import { SourceProjects } from "./projects.js";
import { runCase } from "./run-case.js";
import type { CaseModel, CaseServices, Work } from "./work.js";

const WATCH_MS = 500;

/** Lends a case what it needs for one job. Aborting `cancelled` must end the job's sandboxes. */
export type Lend = (
  subject: string,
  cancelled: AbortSignal,
  work: (job: string, means: CaseServices) => Promise<boolean>,
) => Promise<boolean>;

async function workOf(caseStore: CaseStore, id: number, job: string, means: CaseServices): Promise<Work> {
  const { advisory: name, source: sourceName, latest } = caseStore.records.show(id);
  const advisory = caseStore.advisories.find(name);
  const source = caseStore.sources.require(sourceName);
  const { tree, dependencies, bundle } = await caseStore.sources.read(sourceName);
  const note: Work["note"] = (entry) => caseStore.records.note(id, entry, job);
  const host = {
    home: caseStore.home,
    storedPackages: caseStore.packages,
    upstreams: means.upstreams(),
    sandboxes: means.job.sandboxes,
    preparations: means.job.preparations,
    signal: means.signal,
    say: (text: string) => note({ kind: "step", text }),
  };
  return {
    ...means,
    caseStore,
    advisory,
    source,
    tree,
    bundle,
    note,
    run: latest.number,
    wishes: latest.wishes,
    givenPatch: caseStore.records.givenPatch(id, latest.wishes),
    ids: [name, ...[advisory?.id ?? name, ...(advisory?.aliases ?? [])].filter((each) => each !== name)],
    projects: new SourceProjects(host, source, tree, dependencies),
  };
}

/** Our own failure is never a finding about the source or the patch. */
function failure(error: unknown): CaseEnding {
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

async function finishCase(caseStore: CaseStore, id: number, job: string, means: CaseServices): Promise<boolean> {
  let opened: Promise<CaseModel | string> | undefined;
  const openModel = (): Promise<CaseModel | string> => (opened ??= means.openModel());
  let ending: CaseEnding;
  try {
    if (caseStore.queue.isPoison(id))
      throw new Error("The worker process died three times on this case. It may have run out of memory.");
    const work = await workOf(caseStore, id, job, { ...means, openModel });
    ending = { ...(await runCase(work)), affectedSha256: affectedHash(work.advisory) };
  } catch (error) {
    // A case that was interrupted, or that met a full disk or no engine, is queued again when this throws.
    means.signal.throwIfAborted();
    ending = failure(error);
    if (ending.state === "failed") await requireWorkingMachine(caseStore, means, error);
    if (isFault(error, "engine_failed") && caseStore.queue.tryAgain(id, job, error.message)) return false;
  }
  means.signal.throwIfAborted();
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
export async function attend(caseStore: CaseStore, id: number, lend: Lend): Promise<boolean> {
  const cancelled = new AbortController();
  const run = async (job: string, means: CaseServices): Promise<boolean> => {
    if (!caseStore.queue.claim(id, job)) return false;
    const watch = setInterval(
      () => caseStore.queue.holds(id, job) || cancelled.abort(new Error("The case was cancelled.")),
      WATCH_MS,
    );
    return finishCase(caseStore, id, job, means).finally(() => clearInterval(watch));
  };
  return lend(`case ${id}`, cancelled.signal, run).catch((error: unknown) =>
    cancelled.signal.aborted ? false : Promise.reject(error),
  );
}
