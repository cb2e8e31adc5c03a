import { z } from "zod";
import { caseLineSchema, resultSchema } from "../cases/shapes.js";

export const PAYLOAD_TYPE = "application/vnd.in-toto+json";
export const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
export const PREDICATE_TYPE = "urn:cofferdam:remediation:v1";

export const FILES = {
  envelope: "attestation.dsse.json",
  signer: "signer.pem",
  mail: "fix.patch",
  diff: "fix.diff",
  report: "report.html",
  vex: "openvex.json",
} as const;

/** Evidence that is already out there must stay readable: add only optional fields. */
export const predicateSchema = z.object({
  cofferdam: z.string(),
  issuedAt: z.string(),
  classification: z.string(),
  case: caseLineSchema.pick({
    id: true,
    advisory: true,
    aliases: true,
    summary: true,
    source: true,
    state: true,
    run: true,
    submittedBy: true,
    createdAt: true,
    decision: true,
  }),
  authors: z.array(z.string()),
  result: resultSchema,
  patchSha256: z.string().nullable(),
  auditHead: z.string().describe("SEQ:HASH of the audit log when the evidence was issued"),
});
export type Predicate = z.infer<typeof predicateSchema>;

export const statementSchema = z.object({
  _type: z.literal(STATEMENT_TYPE),
  subject: z
    .array(
      z.object({
        name: z.string(),
        digest: z.union([z.object({ sha256: z.string() }), z.object({ dirHash: z.string() })]),
      }),
    )
    .min(1),
  predicateType: z.literal(PREDICATE_TYPE),
  predicate: predicateSchema,
});
export type Statement = z.infer<typeof statementSchema>;

/** Such as "verified, grade A". A grade never stands without its verdict. */
export function findingOf({ result }: Predicate): string {
  return result.grade ? `${result.verdict}, grade ${result.grade}` : "not affected";
}

export function decisionOf({ case: { decision } }: Predicate): string {
  return decision
    ? `${decision.approved ? "approved" : "rejected"} by ${decision.by} at ${decision.at}`
    : "not yet approved";
}
