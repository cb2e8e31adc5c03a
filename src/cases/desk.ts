import type { Advisories } from "../advisories/advisories.js";
import type { Store } from "../store/store.js";
import { Catalogue } from "../task/catalogue.js";
import { Cases } from "./cases.js";
import { Findings } from "./findings.js";
import { PackageStore } from "./package-store.js";
import { Queue } from "./queue.js";
import { Records } from "./records.js";
import { Sources } from "./sources.js";
import { Supplies } from "./supplies.js";

/** All that analysts keep in one home. */
export interface Desk {
  home: string;
  store: Store;
  advisories: Advisories;
  catalogue: Catalogue;
  sources: Sources;
  packages: PackageStore;
  supplies: Supplies;
  findings: Findings;
  records: Records;
  cases: Cases;
  queue: Queue;
}

export function openDesk(home: string, store: Store, advisories: Advisories): Desk {
  const catalogue = new Catalogue(home);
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
    findings: new Findings(store, advisories),
    cases: new Cases(store, records, sources, advisories, catalogue),
    queue: new Queue(store, records),
  };
}
