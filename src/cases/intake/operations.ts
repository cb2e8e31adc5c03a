import type { Actor, Chain } from "../../store/audit.js";
import { exportRequest, type RequestOptions } from "../request.js";
import { prune } from "../retention.js";
import type { IntakeContext, Upload } from "./context.js";
import { addAdvisories, addFindings, scanSource } from "./reports.js";
import { addDependencies, addSource, addTaskSource } from "./sources.js";
import { addFix, addPackages } from "./supplies.js";

/** All the work whose time or memory grows with its input. Arguments and results are plain JSON. */
export const INTAKE_OPERATIONS = {
  addAdvisories,
  addFindings,
  scanSource,
  addSource,
  addTaskSource,
  addDependencies,
  addPackages,
  addFix,
  exportRequest: async ({ caseStore, actor }: IntakeContext, options: RequestOptions) =>
    exportRequest(caseStore, actor, options),
  loadBundle: (intake: IntakeContext, upload: { file: Upload; key?: string }) => intake.loadBundle(intake, upload),
  prune: ({ caseStore }: IntakeContext, _: object) => prune(caseStore),
  verifyAudit: async ({ caseStore }: IntakeContext, _: object): Promise<Chain> => caseStore.store.audit.verify(),
};

type IntakeOperations = typeof INTAKE_OPERATIONS;
export type IntakeInput<K extends keyof IntakeOperations> = Parameters<IntakeOperations[K]>[1];
export type IntakeOutput<K extends keyof IntakeOperations> = Awaited<ReturnType<IntakeOperations[K]>>;
export type RunIntake = <K extends keyof IntakeOperations>(
  actor: Actor,
  kind: K,
  input: IntakeInput<K>,
) => Promise<IntakeOutput<K>>;
