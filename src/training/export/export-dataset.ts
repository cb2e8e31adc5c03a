import type { Advisories } from "../../advisories/advisories.js";
import { productVersion } from "../../base/files.js";
import { oneLine } from "../../base/text.js";
import type { CaseStore } from "../../cases/case-store.js";
import { chooseItems, type Subset } from "../../eval/selection.js";
import type { EvalContext } from "../../eval/suite.js";
import type { Actor } from "../../store/audit.js";
import { TrainingLedger } from "../ledger.js";
import type { HeldOut } from "../overlap.js";
import { type DataFile, Dataset } from "./dataset.js";
import { type Exported, writeRows } from "./export.js";
import { type ExportSources, gather } from "./gather.js";
import type { HintModel } from "./hinted.js";
import { passRate, type SetAside } from "./material.js";
import { type Filters, sift } from "./sift.js";
import type { SplitRule } from "./split.js";

export interface ExportRequest extends ExportSources, Filters, Subset {
  out: string;
  testAfter?: string;
  testShare?: number;
}

export interface DatasetContext {
  caseStore: CaseStore;
  advisories: Advisories;
  actor: Actor;
  heldOut: HeldOut;
  /** Runs `work` as a job, with sandboxes. */
  inJob(folder: string, work: (context: EvalContext) => Promise<void>): Promise<void>;
  /** Gives `use` the model that writes hinted traces, if they were asked for. */
  withHintModel(use: (model?: HintModel) => Promise<Exported[]>): Promise<Exported[]>;
  onTask(done: number, total: number, task: string): void;
}

export interface DatasetSummary {
  /** Null where there was nothing to export. */
  folder: string | null;
  files: DataFile[];
  tasks: number;
  setAside: { reason: string; tasks: string[] }[];
}

const TEST_SHARE = 0.1;

const splitRuleOf = ({ testAfter, testShare }: ExportRequest): SplitRule => ({
  after: testAfter,
  share: testShare ?? (testAfter ? 0 : TEST_SHARE),
});

async function fill(
  context: DatasetContext,
  request: ExportRequest,
  dataset: Dataset,
  setAside: SetAside,
): Promise<Exported[]> {
  const { caseStore, advisories, heldOut, onTask } = context;
  let exported: Exported[] = [];
  await context.inJob(dataset.folder, async (evalContext) => {
    const found = await gather(caseStore, { advisories, evalContext }, request, setAside);
    const ids = [...new Set(found.map(({ id }) => id))].map((id) => ({ id }));
    const chosen = new Set(chooseItems(ids, request).map(({ id }) => id));
    const wanted = found.filter(({ id }) => chosen.has(id));
    const tasks = sift(wanted, heldOut, request, setAside);
    const { passRate, gradeA } = request;
    const job = { dataset, rule: splitRuleOf(request), passRate, gradeA, setAside, onTask, signal: evalContext.signal };
    exported = await context.withHintModel((hintModel) => writeRows(tasks, { ...job, hintModel }));
  });
  return exported;
}

/** The folder appears only together with the record of what it hands out for training. */
function publish(
  { caseStore: { store }, actor }: DatasetContext,
  request: ExportRequest,
  dataset: Dataset,
  exported: Exported[],
  { files, setAside }: DatasetSummary,
): void {
  const tasks = exported.map(({ subject, side, rows }) => {
    const { id, suite, project, licence, date, synthetic } = subject;
    return { task: id, suite, project, licence, date, synthetic, side, rows, passRate: passRate(subject) ?? null };
  });
  const { out: _, ...options } = request;
  const split = splitRuleOf(request);
  const trained = exported.flatMap(({ subject, side }) => (side === "train" ? subject.marks : []));
  store.audit.atomically(() => {
    new TrainingLedger(store).note(trained, "export");
    store.audit.record(actor, "export", dataset.folder, { files, includeRemote: !!request.includeRemote });
    dataset.finish({ format: 1, cofferdam: productVersion(), options, split, files, tasks, setAside });
  });
}

/** Writes verified work as training data. */
export async function exportDataset(context: DatasetContext, request: ExportRequest): Promise<DatasetSummary> {
  const reasons = new Map<string, Set<string>>();
  const setAside: SetAside = (what, reason) => {
    const key = oneLine(reason, 300);
    reasons.set(key, (reasons.get(key) ?? new Set<string>()).add(what));
  };
  const dataset = new Dataset(request.out);
  try {
    const exported = await fill(context, request, dataset, setAside);
    const files = await dataset.files();
    const summary = {
      folder: files.length > 0 ? dataset.folder : null,
      files,
      tasks: exported.length,
      setAside: [...reasons].map(([reason, tasks]) => ({ reason, tasks: [...tasks] })),
    };
    if (summary.folder) publish(context, request, dataset, exported, summary);
    return summary;
  } finally {
    dataset.discard();
  }
}
