import { randomUUID } from "node:crypto";
import { sha256 } from "../base/hash.js";
import type { BackportedPackage } from "./backported-packages.js";
import { decisionOf, findingOf, type Predicate } from "./statement.js";

function product(name: string, dirHash: string): object {
  const purl = `pkg:generic/${encodeURIComponent(name)}?checksum=sha256:${dirHash}`;
  return { "@id": purl, identifiers: { purl }, hashes: { "sha-256": dirHash } };
}

function packageProduct({ purl, bytes }: BackportedPackage): object {
  return { "@id": purl, identifiers: { purl }, hashes: { "sha-256": sha256(Buffer.from(bytes)) } };
}

/** A scanner that reads `fixed` stops reporting the flaw. So without an approval, it needs a patch verified by a task's reproducer or a trusted proof. */
function isFixed({ case: { state }, result: { verdict, grade, test, mayRemain, wasRejected } }: Predicate): boolean {
  if (state === "rejected" || mayRemain) return false;
  return state === "approved"
    ? verdict === "verified" || grade === "C"
    : verdict === "verified" && test?.author !== "analyst" && !wasRejected;
}

function claims(predicate: Predicate, packages: BackportedPackage[]): object[] {
  const { case: about, result } = predicate;
  const { dirHash, patchedDirHash } = result.source;
  const status_notes = `Cofferdam case ${about.id}: ${findingOf(predicate)}; ${decisionOf(predicate)}. ${result.reason}`;
  const original = { products: [product(about.source, dirHash)], status_notes };
  const rejected = about.state === "rejected" || (about.state !== "approved" && result.wasRejected);
  if (!patchedDirHash) {
    const justification = result.components.length > 0 ? "vulnerable_code_not_present" : "component_not_present";
    return [
      rejected
        ? { ...original, status: "under_investigation" }
        : { ...original, status: "not_affected", justification, impact_statement: result.reason },
    ];
  }
  const fixed = isFixed(predicate);
  const action_statement = fixed
    ? "Apply fix.patch."
    : "A patch is proposed, and has not been shown to fix the flaw or has not been accepted.";
  return [
    result.standing === "affected"
      ? { ...original, status: "affected", action_statement }
      : { ...original, status: "under_investigation" },
    {
      products: [product(about.source, patchedDirHash), ...packages.map(packageProduct)],
      status: fixed ? "fixed" : "under_investigation",
      status_notes,
    },
  ];
}

/** OpenVEX 0.2.0: one statement for the registered source and, if there is a patch, one for the patched source. */
export function asVex(predicate: Predicate, packages: BackportedPackage[] = []): object {
  const { advisory, aliases, summary } = predicate.case;
  const vulnerability = {
    name: advisory,
    ...(summary && { description: summary }),
    ...(aliases.length > 0 && { aliases }),
  };
  return {
    "@context": "https://openvex.dev/ns/v0.2.0",
    "@id": `urn:uuid:${randomUUID()}`,
    author: predicate.case.decision?.by ?? "Cofferdam",
    timestamp: predicate.issuedAt,
    version: 1,
    tooling: `Cofferdam ${predicate.cofferdam}`,
    statements: claims(predicate, packages).map((claim) => ({ vulnerability, ...claim })),
  };
}
