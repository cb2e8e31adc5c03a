import type { PackageOrder } from "../ecosystems/order.js";
import { marksOf } from "../projects/order.js";
import { storedHistories } from "../proofs/history.js";
import { markOf, type ProofOrder } from "../proofs/order.js";
import type { CaseStore } from "./case-store.js";
import { wantedProofs } from "./proof-orders.js";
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
  /** The ecosystems that have gained packages. */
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

function isHelped(caseStore: CaseStore, { advisory, state, needs }: Waiting, additions: BundleAdditions): boolean {
  const isAnswered = (order: PackageOrder): boolean => marksOf(order).some((mark) => additions.answered.has(mark));
  if (needs.some(({ order }) => order && isAnswered(order))) return true;
  // Someone may be reviewing the patch, so run the case again only if the bundle answers its own order.
  if (state === "in_review") return false;
  return needs.some(({ kind, order }) => {
    if (kind === "advisory") return additions.hasFixesOrTasks || caseStore.advisories.find(advisory) !== undefined;
    if (kind === "fix") return additions.hasFixesOrTasks;
    if (order) return additions.ecosystems.has(order.ecosystem);
    return (kind === "package" || kind === "dependencies") && additions.ecosystems.size > 0;
  });
}

/** Queues again the cases that were waiting for something that the bundle added. */
export function resumeWaiting(caseStore: CaseStore, additions: BundleAdditions): number[] {
  return caseStore.store.audit.atomically(() => {
    const helped = waitingCases(caseStore).filter((waiting) => isHelped(caseStore, waiting, additions));
    const hasArrived = (order: ProofOrder): boolean =>
      additions.answered.has(markOf(order)) && storedHistories(caseStore.packages, order.ids).length > 0;
    const provable = wantedProofs(caseStore).filter(({ orders }) => orders.some(hasArrived));
    const ids = [...new Set([...helped, ...provable].map(({ id }) => id))].sort((a, b) => a - b);
    for (const id of ids) caseStore.cases.resume(id);
    return ids;
  });
}
