import { z } from "zod";

/** A test that fails while a flaw is there, as it was found. */
export const foundProofSchema = z.object({
  author: z.enum(["upstream", "model"]),
  ecosystem: z.string(),
  package: z.string().describe("For a model's test, the source that it was written for"),
  fixed: z.string().describe("The release that the advisory names as fixed"),
  origin: z.string(),
  file: z.string(),
  function: z.string(),
  seconds: z.number().describe("How long it may run before it counts as hanging"),
  cases: z.array(z.object({ name: z.string(), position: z.int(), failure: z.string().describe("On the old code") })),
  code: z.string(),
  commit: z.object({ hash: z.string(), subject: z.string() }).nullable(),
  isTied: z.boolean().describe("Whether the sieve tied it to this advisory's fix"),
  reason: z.string(),
});
export type FoundProof = z.infer<typeof foundProofSchema>;

export const DECISIONS = ["confirmed", "withdrawn"] as const;

export const flawProofSchema = foundProofSchema.extend({
  id: z.string(),
  advisory: z.string(),
  tests: z.array(z.string()).describe("As their runner names them"),
  trusted: z.boolean(),
  requestedBy: z.string().describe("Who asked for the work that found it"),
  decision: z.object({ kind: z.enum(DECISIONS), by: z.string(), at: z.string() }).nullable(),
});
export type FlawProof = z.infer<typeof flawProofSchema>;
