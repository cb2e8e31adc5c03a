import { isFault } from "../../base/errors.js";
import type { CaseStore } from "../../cases/case-store.js";
import { framingOf, loadSuite } from "../../eval/plan.js";
import { Runs } from "../../eval/runs.js";
import type { SuiteName } from "../../eval/shapes.js";
import { fromCase, fromJob } from "./from-episodes.js";
import { fromRun, latestOf } from "./from-runs.js";
import { fromItem } from "./from-suites.js";
import type { ExportedTask, SetAside } from "./material.js";
import type { ExportContext } from "./subjects.js";

export interface ExportSources {
  run?: number[];
  tasks?: { suite: SuiteName; path?: string }[];
  episodes?: boolean;
}

/** With no source named, all that the home holds. What cannot be read is set aside, and does not stop the rest. */
export async function gather(
  caseStore: CaseStore,
  context: ExportContext,
  sources: ExportSources,
  setAside: SetAside,
): Promise<ExportedTask[]> {
  const { store, records } = caseStore;
  const runs = new Runs(caseStore.store);
  const everything = !sources.run && !sources.tasks && !sources.episodes;
  const found: ExportedTask[][] = [];
  const take = async (what: string, read: () => Promise<ExportedTask[]>): Promise<void> => {
    context.evalContext.signal.throwIfAborted();
    try {
      found.push(await read());
    } catch (error) {
      if (!isFault(error, "usage", "forbidden", "task_malformed", "input_malformed", "not_set_up")) throw error;
      setAside(what, error.message);
    }
  };
  const chosen = everything
    ? runs
        .latest(-1)
        .map(({ run }) => run)
        .reverse()
    : (sources.run ?? []);
  for (const run of latestOf(runs, chosen)) await take(`run ${run}`, () => fromRun(context, runs, run, setAside));
  if (everything || sources.episodes) {
    for (const job of store.jobs.finished("remediate"))
      await take(job.subject, () => fromJob(context, store.jobs, job));
    for (const { id, verdict } of records.list({ sort: "newest" }).cases.reverse())
      if (verdict === "verified") await take(`case ${id}`, () => fromCase(caseStore, records.show(id)));
  }
  for (const { suite, path } of sources.tasks ?? []) {
    const framing = framingOf(suite, {});
    for (const item of loadSuite(suite, path, framing).items)
      await take(item.id, () => fromItem(context, { suite, item, framing }));
  }
  return found.flat();
}
