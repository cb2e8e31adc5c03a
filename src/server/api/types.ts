// The shapes that the web UI reads, so that it is checked against the routes' own schemas.
import type { z } from "zod";
import type { auditPageSchema, tokenSchema } from "./admin.js";
import type { caseListSchema } from "./cases.js";
import type { machineSchema } from "./model.js";
import type { runTasksSchema } from "./runs.js";
import type { sessionSchema, siteSchema } from "./session.js";

export type { User } from "../../accounts/users.js";
export type { Advisory, AdvisoryLine, Feed, Imported, Range, Risk } from "../../advisories/advisory.js";
export type { Finding, Report } from "../../cases/findings.js";
export type { LoadedBundle } from "../../cases/intake/context.js";
export type { ImportedReport } from "../../cases/intake/reports.js";
export type { AddedPackages } from "../../cases/intake/supplies.js";
export type { StoredPackage } from "../../cases/package-store.js";
export type { PackageRequest } from "../../cases/request.js";
export type {
  Case,
  CaseEvent,
  CaseLine,
  CaseOptions,
  CasePriority,
  CaseResult,
  CaseRun,
  CaseState,
  FixRoute,
  Need,
  Proof,
  Submitted,
} from "../../cases/shapes.js";
export type { Source, SourceInventory } from "../../cases/sources.js";
export type { StoredFix } from "../../cases/supplies.js";
export type { Comparison, Estimate, EvalRun, TaskResult, Transcript } from "../../eval/shapes.js";
export type { FlawProof } from "../../proofs/shapes.js";
export type { Chain } from "../../store/audit.js";
export type { Question } from "../../store/questions.js";
export type { Role } from "../../store/roles.js";
export type { SiteSettings } from "../../store/settings.js";
export type { TaskLine } from "../../task/catalogue.js";

export type AuditPage = z.infer<typeof auditPageSchema>;
export type CaseList = z.infer<typeof caseListSchema>;
export type Machine = z.infer<typeof machineSchema>;
export type RunTasks = z.infer<typeof runTasksSchema>;
export type SessionInfo = z.infer<typeof sessionSchema>;
export type SiteInfo = z.infer<typeof siteSchema>;
export type TokenInfo = z.infer<typeof tokenSchema>;
