import { z } from "zod";
import { riskSchema } from "../advisories/advisory.js";
import { componentSchema } from "../ecosystems/component.js";
import { orderSchema } from "../ecosystems/order.js";
import { SOURCE_GRADES } from "../verifier/source-grade.js";

export const ENDINGS = ["in_review", "not_affected", "blocked", "not_fixed", "failed"] as const;
export const STATES = ["queued", "running", ...ENDINGS, "approved", "rejected", "cancelled"] as const;
export const PRIORITIES = ["low", "normal", "high", "urgent"] as const;
export const ROUTES = ["upgrade", "backport", "model"] as const;
export const GRADES = SOURCE_GRADES;

export type CaseState = (typeof STATES)[number];
export type CasePriority = (typeof PRIORITIES)[number];
export type FixRoute = (typeof ROUTES)[number];

const verdict = z.enum(["verified", "rejected", "inconclusive"]).nullable();
const grade = z.enum(GRADES).nullable();
const standing = z.enum(["affected", "not_affected", "unknown"]);

export const caseOptionsSchema = z.strictObject({
  hint: z.string().trim().max(4000).optional().describe("Advice for the model"),
  route: z.enum(ROUTES).optional().describe("Try this route alone"),
  attempts: z.int().min(1).max(64).optional().describe("The model's attempts. 4 unless given"),
  assumeAffected: z
    .boolean()
    .optional()
    .describe("Go on where Cofferdam cannot tell, or finds the source not affected"),
  test: z.string().max(100_000).optional().describe("A script that fails an assertion while the flaw is there"),
  patch: z.string().max(8_000_000).optional().describe("Judge this patch, and try no route"),
  isLatin1: z.boolean().optional().describe("`patch` has one character for each byte, as it is not UTF-8"),
  editOf: z
    .int()
    .min(1)
    .optional()
    .describe(
      "The run whose patch was edited into `patch`, as text. Hunks are counted again, and lines that were left alone keep their bytes",
    ),
});
export type CaseOptions = z.infer<typeof caseOptionsSchema>;

export const needSchema = z.object({
  kind: z.enum(["advisory", "package", "fix", "commands", "dependencies", "model", "test", "judgement", "setup"]),
  text: z.string(),
  output: z.string().optional(),
  order: orderSchema.optional().describe("All that a request would ask for on its behalf"),
  private: z
    .array(z.string())
    .optional()
    .describe("The names in `order` that a request leaves out unless told otherwise"),
});
export type Need = z.infer<typeof needSchema>;

const proofSchema = z.object({
  title: z.string(),
  task: z.object({ id: z.string(), sha256: z.string() }),
  image: z.string().nullable(),
  commands: z.object({ build: z.string().nullable(), test: z.string() }),
  questions: z.array(z.string()).optional().describe("The ids of the questions that its search asked"),
  checks: z.array(
    z.object({
      name: z.string(),
      status: z.enum(["passed", "failed", "inconclusive", "skipped"]),
      seconds: z.number(),
      before: z.string().describe("How the unpatched source fared"),
      beforeOutput: z.string().optional(),
      after: z.string(),
      afterOutput: z.string().optional(),
    }),
  ),
});
export type Proof = z.infer<typeof proofSchema>;

const suppliedSchema = z.object({ name: z.string(), sha256: z.string(), by: z.string().optional() });
export type Supplied = z.infer<typeof suppliedSchema>;

const usageSchema = z.object({
  component: z.string(),
  importedBy: z.array(z.string()),
  ranChangedCode: z.boolean().nullable().describe("Whether the project's tests did. Null where that was not measured"),
  text: z.string(),
});
export type Usage = z.infer<typeof usageSchema>;

export const resultSchema = z.object({
  state: z.enum(ENDINGS),
  reason: z.string(),
  standing,
  components: z
    .array(componentSchema.extend({ standing, reason: z.string() }))
    .describe("Those that the advisory concerns"),
  routes: z.array(
    z.object({
      route: z.enum(ROUTES),
      component: z.string(),
      outcome: z.enum(["taken", "rejected", "unavailable"]),
      detail: z.string(),
    }),
  ),
  needs: z.array(needSchema).describe("What to supply so that the case can go on"),
  verdict,
  grade,
  route: z.enum([...ROUTES, "edited"]).nullable(),
  proofs: z.array(proofSchema),
  notProved: z.array(z.string()),
  test: z
    .object({
      author: z.enum(["model", "analyst"]),
      name: z.string(),
      code: z.string(),
      before: z.string(),
      after: z.string(),
    })
    .nullable(),
  model: z.object({ name: z.string(), sha256: z.string().nullable() }).nullable(),
  supplied: z.array(suppliedSchema).describe("What people brought in that the result rests on"),
  mayRemain: z.boolean().optional().describe("The flaw may still be in some place that the patch left as it was"),
  introduced: z
    .array(componentSchema.pick({ ecosystem: true, name: true, version: true }))
    .optional()
    .describe("The releases that the patched source uses and the source does not"),
  usage: z.array(usageSchema).optional().describe("How the project uses each dependency. It clears nothing"),
  wasRejected: z.boolean().optional().describe("An approver rejected an earlier run with the same patch"),
  affectedSha256: z.string().optional().describe("Of what the advisory said was affected, when the run began"),
  source: z.object({ dirHash: z.string(), patchedDirHash: z.string().nullable(), revision: z.string().nullable() }),
});
export type CaseResult = z.infer<typeof resultSchema>;

export const timelineEntrySchema = z.object({
  kind: z.enum(["action", "step", "check", "prompt", "reply", "candidate", "end"]),
  text: z.string(),
  status: z.string().optional(),
  detail: z.string().optional(),
});
export type TimelineEntry = z.infer<typeof timelineEntrySchema>;
export const eventSchema = timelineEntrySchema.extend({ id: z.int(), run: z.int(), at: z.string() });
export type CaseEvent = z.infer<typeof eventSchema>;

export const aboutSchema = riskSchema.extend({
  summary: z.string(),
  aliases: z.array(z.string()),
  withdrawn: z.boolean(),
});
export type CaseDetails = z.infer<typeof aboutSchema>;

export const caseLineSchema = aboutSchema.extend({
  id: z.int(),
  advisory: z.string(),
  source: z.string(),
  state: z.enum(STATES),
  priority: z.enum(PRIORITIES),
  run: z.int().describe("The number of its latest run"),
  verdict,
  grade,
  route: resultSchema.shape.route,
  submittedBy: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  decision: z.object({ approved: z.boolean(), by: z.string(), at: z.string(), comment: z.string() }).nullable(),
});
export type CaseLine = z.infer<typeof caseLineSchema>;

export const runSchema = z.object({
  number: z.int(),
  requestedBy: z.string(),
  requestedAt: z.string(),
  endedAt: z.string().nullable(),
  wishes: caseOptionsSchema,
  result: resultSchema.nullable(),
  patch: z.string().nullable(),
});
export type CaseRun = z.infer<typeof runSchema>;

export const caseSchema = caseLineSchema.extend({
  authors: z.array(z.string()).describe("Those who had a hand in it, and so cannot decide it"),
  latest: runSchema,
});
export type Case = z.infer<typeof caseSchema>;

export const filterSchema = z.object({
  q: z.string().max(200).optional().describe("Words in the advisory's ids or summary, the source or the submitter"),
  state: z.enum(STATES).optional(),
  grade: z.enum(GRADES).optional(),
  source: z.string().optional(),
  kev: z.stringbool().optional(),
  sort: z.enum(["rank", "newest", "updated"]).default("rank"),
});
export type Filter = z.infer<typeof filterSchema>;

export const RETRIED_STATES = ["failed", "blocked", "not_fixed"] as const;
export const retryFilterSchema = z.strictObject({ state: z.enum(RETRIED_STATES), source: z.string().optional() });
export type RetryFilter = z.infer<typeof retryFilterSchema>;

export const MAX_SUBMITTED = 1000;
export const submittedSchema = z.object({
  cases: z.array(
    z.object({
      id: z.int(),
      advisory: z.string(),
      created: z.boolean().describe("False if the source had this case already"),
    }),
  ),
  skipped: z.array(z.object({ advisory: z.string(), reason: z.string() })),
});
export type Submitted = z.infer<typeof submittedSchema>;
