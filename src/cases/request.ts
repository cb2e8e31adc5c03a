import picomatch from "picomatch";
import { Document, isMap, visit } from "yaml";
import { z } from "zod";
import { sha256 } from "../base/hash.js";
import { oneLine } from "../base/text.js";
import { distinct } from "../ecosystems/locked.js";
import { orderSchema, type PackageOrder } from "../ecosystems/order.js";
import { isOpen, withoutNames } from "../projects/order.js";
import { markOf, type ProofOrder, proofOrderSchema } from "../proofs/order.js";
import type { Actor } from "../store/audit.js";
import type { CaseStore } from "./case-store.js";
import { wantedProofs } from "./proof-orders.js";
import { waitingCases } from "./waiting.js";

export const requestOptionsSchema = z.object({
  includePrivate: z.boolean().optional().describe("Also name the packages that may be the team's own"),
  proofs: z.boolean().optional().describe("False: leave out the advisories, and so ask for none of upstream's tests"),
  private: z
    .array(z.string().min(1).max(200))
    .max(200)
    .optional()
    .describe("Patterns, such as @acme/*, of more names to leave out"),
});
export type RequestOptions = z.infer<typeof requestOptionsSchema>;

export const requestSchema = z.object({
  needs: z.array(orderSchema).describe("One for each project"),
  proofs: z.array(proofOrderSchema).describe("One for each fix whose history may verify a case"),
  cases: z.array(z.int()).describe("Those that wait for them"),
  withheld: z.array(z.string()).describe("The names that were left out, as they may be private"),
  byHand: z.array(z.string()).describe("What no registry has. Give it to `bundle build --with`"),
  text: z.string().describe("The recipe for `bundle build`"),
});
export type PackageRequest = z.infer<typeof requestSchema>;

export const REQUEST_TITLE = "A request from a Cofferdam site.";
const PREAMBLE = `${REQUEST_TITLE} On a connected machine, run:
  cofferdam bundle build THIS-FILE --key KEY --out FOLDER

It holds the names and versions of packages, and no code, path or name of a source.
Each entry under "needs" is one project:
  runtime       the language and tools that build it
  upgrades      the packages to fix, each with the ranges or versions that are affected
  requirements  what it depends on: "locked" at one version, or "wanted" in a range
  module        the number of the part of the project that has a requirement
  withheld      how many names were left out, as they may be private
  ids           checksums, by which the site knows the answer
Any line under "requirements" may be struck out. That package is then not fetched.
Each entry under "proofs" asks for upstream's fix of one public advisory, with its tests. It too may be struck out.`;

/** Cases on one project differ only in their upgrades, and in what their tools missed. */
function mergeByProject(orders: PackageOrder[]): PackageOrder[] {
  const byProject = new Map<string, PackageOrder>();
  for (const order of orders) {
    const key = JSON.stringify([
      order.manager,
      order.runtime,
      order.own_image,
      order.requirements.filter(({ role }) => role !== "missing"),
    ]);
    const earlier = byProject.get(key) ?? order;
    byProject.set(key, {
      ...order,
      ids: distinct([...earlier.ids, ...order.ids]),
      withheld: earlier.withheld ?? order.withheld,
      upgrades: distinct([...earlier.upgrades, ...order.upgrades]),
      requirements: distinct([...earlier.requirements, ...order.requirements]),
    });
  }
  return [...byProject.values()];
}

function recipeOf(needs: PackageOrder[], proofs: ProofOrder[], byHand: string[]): string {
  const document = new Document(
    { format: 1, name: "request", application: false, needs, ...(proofs.length > 0 && { proofs }) },
    { aliasDuplicateObjects: false },
  );
  // One package to a line, so that a person can read down the list.
  visit(document, {
    Collection(_, node, above) {
      const depth = above.filter(isMap).length;
      if (depth >= 2 && (isMap(node) || !node.items.some(isMap))) node.flow = true;
    },
  });
  const wanted =
    byHand.length > 0 ? ["", "No registry has these. Add them with --with:", ...byHand.map((each) => `  ${each}`)] : [];
  document.commentBefore = [...PREAMBLE.split("\n"), ...wanted].map((line) => ` ${line}`.trimEnd() || " ").join("\n");
  return document.toString({ lineWidth: 0 });
}

/** Builds the request for everything that the waiting cases lack and a bundle could supply. */
export function exportRequest(caseStore: CaseStore, actor: Actor, options: RequestOptions): PackageRequest {
  const patterns = options.private ?? [];
  const isNamedPrivate = patterns.length > 0 ? picomatch(patterns, { bash: true, nocase: true }) : () => false;
  const orders: PackageOrder[] = [];
  const cases = new Set<number>();
  const withheld = new Set<string>();
  const byHand = new Set<string>();
  for (const { id, advisory, needs } of waitingCases(caseStore)) {
    for (const { kind, order: fullOrder, private: possiblyPrivate = [] } of needs) {
      if (kind === "advisory" && !caseStore.advisories.find(advisory))
        byHand.add(`a feed that has ${oneLine(advisory)}`);
      if (kind === "fix") byHand.add(`upstream's fix for ${oneLine(advisory)}, as a patch`);
      if (!fullOrder) continue;
      const filtered = withoutNames(
        fullOrder,
        (name) => isNamedPrivate(name) || (!options.includePrivate && possiblyPrivate.includes(name)),
      );
      for (const name of filtered.withheld) withheld.add(name);
      if (!isOpen(caseStore.packages, filtered.order)) continue;
      orders.push(filtered.order);
      cases.add(id);
    }
  }
  const needs = mergeByProject(orders);
  const wanted: ProofOrder[] = [];
  for (const { id, orders: ofCase, possiblyPrivate } of options.proofs === false ? [] : wantedProofs(caseStore)) {
    const isWithheld = (name: string): boolean =>
      isNamedPrivate(name) || (!options.includePrivate && possiblyPrivate.includes(name));
    const open = ofCase.filter((order) => !isWithheld(order.name) && !caseStore.packages.isAnswered(markOf(order)));
    wanted.push(...open);
    if (open.length > 0) cases.add(id);
  }
  const proofs = distinct(wanted, markOf);
  const text = recipeOf(needs, proofs, [...byHand]);
  caseStore.store.audit.record(actor, "request.export", "request", {
    ...options,
    cases: [...cases],
    sha256: sha256(text),
  });
  return {
    needs,
    proofs,
    cases: [...cases].sort((a, b) => a - b),
    withheld: [...withheld].sort(),
    byHand: [...byHand],
    text,
  };
}
