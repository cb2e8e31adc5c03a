import type { Actor, Chain } from "../../store/audit.js";
import { exportRequest, type RequestOptions } from "../request.js";
import { prune } from "../retention.js";
import type { Clerk, Upload } from "./clerk.js";
import { addAdvisories, addFindings, scanSource } from "./reports.js";
import { addDependencies, addSource, addTaskSource } from "./sources.js";
import { addFix, addPackages } from "./supplies.js";

/** All the work whose time or memory grows with its input. Arguments and results are plain JSON. */
export const ERRANDS = {
  addAdvisories,
  addFindings,
  scanSource,
  addSource,
  addTaskSource,
  addDependencies,
  addPackages,
  addFix,
  exportRequest: async ({ desk, actor }: Clerk, options: RequestOptions) => exportRequest(desk, actor, options),
  loadBundle: (clerk: Clerk, upload: { file: Upload; key?: string }) => clerk.loadBundle(clerk, upload),
  prune: ({ desk }: Clerk, _: object) => prune(desk),
  verifyAudit: async ({ desk }: Clerk, _: object): Promise<Chain> => desk.store.audit.verify(),
};

type Errands = typeof ERRANDS;
export type Input<K extends keyof Errands> = Parameters<Errands[K]>[1];
export type Output<K extends keyof Errands> = Awaited<ReturnType<Errands[K]>>;
export type RunErrand = <K extends keyof Errands>(actor: Actor, kind: K, input: Input<K>) => Promise<Output<K>>;
