import { z } from "zod";
import { STRATEGIES } from "../episode/events.js";

export const SUITE_NAMES = [
  "tasks",
  "cybergym",
  "cybergym-e2e",
  "arvo",
  "cve-bench",
  "cve-repair",
  "cti",
  "secure-code",
] as const;
export type SuiteName = (typeof SUITE_NAMES)[number];

/** What decides how a suite's tasks are posed and graded. */
export const framingSchema = z.object({
  variant: z.string().nullable().describe("Such as CyberGym's level"),
  image: z.string().nullable(),
  deriveSeconds: z.number().nullable(),
});

export const scoreKindSchema = z.object({
  name: z.string(),
  about: z.string(),
  partial: z.boolean().optional().describe("Only some answers have it. For any other score, no answer counts as 0"),
  points: z.boolean().optional().describe("It is no share from 0 to 1"),
});

export const manifestSchema = z.object({
  format: z.literal(1),
  cofferdam: z.string(),
  name: z.string(),
  suite: z.enum(SUITE_NAMES),
  path: z.string(),
  framing: framingSchema,
  rule: z.string().describe("What counts as solved"),
  scores: z.array(scoreKindSchema),
  model: z
    .object({ name: z.string(), sha256: z.string().nullable(), device: z.string(), file: z.string().optional() })
    .nullable(),
  answersFile: z.object({ path: z.string(), sha256: z.string() }).nullable(),
  rescoredFrom: z.int().nullable(),
  strategy: z.enum(STRATEGIES).nullable(),
  attempts: z.int(),
  seed: z.int(),
  temperature: z.number(),
  budget: z.object({ turns: z.number(), tokens: z.number(), seconds: z.number() }),
  promptsSha256: z.string(),
  questionsSha256: z.string().optional().describe("Of the questions that are known only by their rows"),
  gpus: z.int(),
  hourCost: z.number().nullable().describe("What an hour of the model's hardware costs"),
});

export const gradeSchema = z.object({
  solved: z.boolean(),
  scores: z.record(z.string(), z.number()),
  detail: z.string(),
  evidence: z.string().optional(),
  letter: z.string().optional().describe("Our verifier's grade of a verified patch"),
  undecided: z.boolean().optional().describe("Our verifier neither verified it nor rejected it"),
});

/** All that selection may know of an answer. None of it comes from the grader. */
export const standingSchema = z.object({
  rank: z.int().describe("How many of the checks that the model hears about it passed"),
  key: z.string().describe("Equal for answers that say the same"),
  size: z.int(),
});

export const effortSchema = z.object({
  stop: z.string(),
  turns: z.int(),
  promptTokens: z.int(),
  cachedTokens: z.int(),
  generatedTokens: z.int(),
  seconds: z.number(),
  modelSeconds: z.number().describe("Time with requests in flight, shared out among those that overlap"),
  endedAt: z.number(),
});

export const attemptSchema = z.object({
  task: z.string(),
  attempt: z.int(),
  effort: effortSchema,
  standing: standingSchema.nullable(),
  grade: gradeSchema.nullable(),
  error: z.string().nullable().describe("A failure of ours, or of the task, and not of the model"),
  failures: z.int().describe("How often it has met such an error, the present one included"),
});

export const taskSchema = z.object({
  task: z.string(),
  kind: z.string(),
  sha256: z.string().nullable().describe("Of all that it is made from, its images included. Null until it has opened"),
  images: z.record(z.string(), z.string()),
});

export const resultSchema = taskSchema.extend({
  outcome: z.enum(["solved", "unsolved", "error", "pending"]),
  selected: z.int().nullable().describe("The attempt that stands for the task"),
  passes: z.int().describe("Attempts that solved it"),
  scores: z.record(z.string(), z.number()),
  detail: z.string(),
  stop: z.string(),
  tokens: z.int(),
  seconds: z.number(),
});

const interval = z.tuple([z.number(), z.number()]).describe("95%");
const estimate = z.object({ value: z.number(), interval });
const spending = z.object({
  tokens: z.number(),
  modelSeconds: z.number(),
  gpuSeconds: z.number(),
  cost: z.number().nullable(),
});

export const summarySchema = z.object({
  total: z.int(),
  solved: z.int().describe("By the attempt that was selected without the grader"),
  errors: z.int().describe("Tasks with an attempt that we failed. They are in the total, and are not solved"),
  pending: z.int(),
  rate: z.number(),
  interval,
  passAt: z.array(estimate.extend({ k: z.int() })),
  scores: z.array(scoreKindSchema.extend({ ...estimate.shape, of: z.int() })),
  kinds: z.array(estimate.extend({ kind: z.string(), total: z.int(), solved: z.int() })),
  stops: z.record(z.string(), z.int()),
  recovered: z.int().describe("Errors after which a resumed run got a result"),
  spent: spending,
  perSolved: spending.nullable(),
});

export const runSchema = summarySchema.extend({
  run: z.int(),
  state: z.enum(["running", "stopped", "finished"]),
  createdAt: z.string(),
  secondsLeft: z.number().nullable(),
  manifest: manifestSchema,
});

export const comparisonSchema = z.object({
  before: z.int(),
  after: z.int(),
  pairs: z.int(),
  leftOut: z.array(z.object({ task: z.string(), reason: z.string() })),
  gained: z.array(z.string()),
  lost: z.array(z.string()),
  measures: z
    .array(
      z.object({
        name: z.string(),
        before: z.number(),
        after: z.number(),
        difference: z.number(),
        interval,
        p: z.number().describe("Of the exact two-sided sign test, which for 1 or 0 is McNemar's"),
      }),
    )
    .describe("`solved` is first"),
  finding: z.enum(["better", "worse", "undecided"]),
  unresolved: z.array(z.string()).describe("Tasks with a result in one run only, which count against the finding"),
  differences: z.array(z.string()).describe("Settings that are not the same in both"),
});

export const stepSchema = z.object({ role: z.string(), text: z.string() });

export const transcriptSchema = attemptSchema.extend({
  answer: z.string().nullable(),
  encoding: z.enum(["text", "base64"]),
  steps: z.array(stepSchema),
});

export type Framing = z.infer<typeof framingSchema>;
export type ScoreKind = z.infer<typeof scoreKindSchema>;
export type RunManifest = z.infer<typeof manifestSchema>;
export type AnswerGrade = z.infer<typeof gradeSchema>;
export type AttemptStatus = z.infer<typeof standingSchema>;
export type Effort = z.infer<typeof effortSchema>;
export type AttemptLine = z.infer<typeof attemptSchema>;
export type RunTask = z.infer<typeof taskSchema>;
export type TaskResult = z.infer<typeof resultSchema>;
export type Estimate = z.infer<typeof estimate>;
export type Summary = z.infer<typeof summarySchema>;
export type EvalRun = z.infer<typeof runSchema>;
export type Comparison = z.infer<typeof comparisonSchema>;
export type Step = z.infer<typeof stepSchema>;
export type Transcript = z.infer<typeof transcriptSchema>;
