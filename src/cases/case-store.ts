import type { Advisories } from "../advisories/advisories.js";
import { ProofStore } from "../proofs/proof-store.js";
import type { Store } from "../store/store.js";
import { TaskCatalogue } from "../task/catalogue.js";
import { Cases } from "./cases.js";
import { Findings } from "./findings.js";
import { PackageStore } from "./package-store.js";
import { CaseQueue } from "./queue.js";
import { Records } from "./records.js";
import { Sources } from "./sources.js";
import { Supplies } from "./supplies.js";

/** All that analysts keep in one home. */
export interface CaseStore {
  home: string;
  store: Store;
  advisories: Advisories;
  catalogue: TaskCatalogue;
  sources: Sources;
  packages: PackageStore;
  supplies: Supplies;
  findings: Findings;
  proofs: ProofStore;
  records: Records;
  cases: Cases;
  queue: CaseQueue;
}

export function openCaseStore(home: string, store: Store, advisories: Advisories): CaseStore {
  const catalogue = new TaskCatalogue(home);
  const sources = new Sources(store);
  const records = new Records(store.db);
  const packages = new PackageStore(store);
  return {
    home,
    store,
    advisories,
    catalogue,
    sources,
    records,
    packages,
    supplies: new Supplies(store, packages),
    proofs: new ProofStore(store),
    findings: new Findings(store, advisories),
    cases: new Cases(store, records, sources, advisories, catalogue),
    queue: new CaseQueue(store, records),
  };
}
