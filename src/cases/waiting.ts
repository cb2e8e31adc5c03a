import type { PackageOrder } from "../ecosystems/order.js";
import { marksOf } from "../projects/order.js";
import type { CaseStore } from "./case-store.js";
import type { Case, Need } from "./shapes.js";

export interface Waiting {
  id: number;
  advisory: string;
  state: Case["state"];
  needs: Need[];
}

/** What a bundle has added to a home. */
export interface BundleAdditions {
  /** The parts of requests that had not been answered before. */
  answered: Set<string>;
  /** Those that have gained packages. */
  ecosystems: Set<string>;
  hasFixesOrTasks: boolean;
}

/** The undecided cases whose latest run lacked something. */
export function waitingCases({ store, records }: CaseStore): Waiting[] {
  const ids = store.db
    .prepare<[], number>("SELECT id FROM cases WHERE state IN ('blocked', 'not_fixed', 'in_review') ORDER BY id")
    .pluck()
    .all();
  return ids.flatMap((id) => {
    const { advisory, state, latest } = records.show(id);
    const needs = latest.result?.needs ?? [];
    return needs.length > 0 ? { id, advisory, state, needs } : [];
  });
}

function isHelped(caseStore: CaseStore, { advisory, state, needs }: Waiting, arrivals: BundleAdditions): boolean {
  const isAnswered = (order: PackageOrder): boolean => marksOf(order).some((mark) => arrivals.answered.has(mark));
  if (needs.some(({ order }) => order && isAnswered(order))) return true;
  // A patch that a person may be reading stays, unless the bundle was made for it.
  if (state === "in_review") return false;
  return needs.some(({ kind, order }) => {
    if (kind === "advisory") return arrivals.hasFixesOrTasks || caseStore.advisories.find(advisory) !== undefined;
    if (kind === "fix") return arrivals.hasFixesOrTasks;
    if (order) return arrivals.ecosystems.has(order.ecosystem);
    return (kind === "package" || kind === "dependencies") && arrivals.ecosystems.size > 0;
  });
}

/** Queues again the cases that waited for what has come. */
export function resumeWaiting(caseStore: CaseStore, arrivals: BundleAdditions): number[] {
  return caseStore.store.audit.atomically(() => {
    const helped = waitingCases(caseStore).filter((waiting) => isHelped(caseStore, waiting, arrivals));
    for (const { id } of helped) caseStore.cases.resume(id);
    return helped.map(({ id }) => id);
  });
}
