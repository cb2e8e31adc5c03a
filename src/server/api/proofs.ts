import { z } from "zod";
import { DECISIONS, flawProofSchema } from "../../proofs/shapes.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, param, route } from "../route.js";

export function proofRoutes({ caseStore }: ServerContext): ApiRoute[] {
  const { proofs, advisories } = caseStore;
  const idsOf = (name: string): string[] => {
    const advisory = advisories.line(name);
    return advisory ? [advisory.id, ...advisory.aliases] : [name];
  };
  return [
    route({
      method: "GET",
      path: "/api/proofs",
      least: "viewer",
      summary: "The tests that may show a flaw: all of one advisory, or else the latest 500",
      query: z.object({ advisory: z.string().trim().max(100).optional() }),
      returns: z.object({ proofs: z.array(flawProofSchema) }),
      answer: ({ query: { advisory } }) => ({ proofs: proofs.list(advisory ? idsOf(advisory) : undefined) }),
    }),
    route({
      method: "POST",
      path: "/api/proofs/:proof/decision",
      least: "approver",
      summary: "Confirm that a test shows its advisory's flaw, or withdraw it. That holds for all later runs",
      body: z.object({ decision: z.enum(DECISIONS) }),
      returns: flawProofSchema,
      answer: (call) => proofs.decide(param(call, "proof"), call.body.decision, call.caller),
    }),
  ];
}
