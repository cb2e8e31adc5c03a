import type { PlaceEvidence } from "../../verifier/source-grade.js";
import type { CaseResult, Proof } from "../shapes.js";
import type { Proposal } from "./proposal.js";
import type { Target } from "./target.js";

/** What is claimed for one target. */
export interface Claim extends Pick<Proposal, "route" | "upstream" | "bringsRelease"> {
  target: Target;
}

/** What some runs of the verifier showed. With a `refusal`, the patch has failed. */
export interface VerifierResults {
  proofs: Proof[];
  notProved: string[];
  places: PlaceEvidence[];
  refusal?: Pick<CaseResult, "verdict" | "reason">;
}
