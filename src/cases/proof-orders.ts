import { distinct } from "../ecosystems/locked.js";
import { markOf, ordersFor, type ProofOrder } from "../proofs/order.js";
import type { CaseStore } from "./case-store.js";

export interface WantedProofs {
  id: number;
  orders: ProofOrder[];
  /** The names that its source may hold as its own. */
  possiblyPrivate: string[];
}

/** The undecided cases that nothing has verified, each with the histories that might. */
export function wantedProofs({ store, records, advisories }: CaseStore): WantedProofs[] {
  const ids = store.db
    .prepare<[], number>(
      "SELECT id FROM cases WHERE state IN ('blocked', 'not_fixed', 'in_review') AND verdict IS NOT 'verified' ORDER BY id",
    )
    .pluck()
    .all();
  return ids.flatMap((id) => {
    const { advisory: name, latest } = records.show(id);
    const advisory = advisories.find(name);
    if (!advisory || !latest.result) return [];
    const { components, needs } = latest.result;
    const suspects = components.filter(({ standing }) => standing !== "not_affected");
    // Until a project has been resolved, any package of the advisory may turn up in it.
    const unresolved = needs
      .flatMap(({ order }) => order?.upgrades ?? [])
      .map(({ ecosystem, name }) => ({ ecosystem, name, version: null }));
    const orders = (suspects.length > 0 ? suspects : unresolved).flatMap((component) => ordersFor(advisory, component));
    return { id, orders: distinct(orders, markOf), possiblyPrivate: needs.flatMap((need) => need.private ?? []) };
  });
}
