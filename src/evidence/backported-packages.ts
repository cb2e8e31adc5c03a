import { within } from "../base/tree.js";
import type { CaseStore } from "../cases/case-store.js";
import { backportsIn } from "../ecosystems/inventory/backports.js";
import { vendoringFor } from "../ecosystems/vendorings.js";
import { applyPatch } from "../patch/apply.js";
import { withChanges } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";

export interface BackportedPackage {
  filename: string;
  purl: string;
  bytes: Uint8Array;
}

/** Each dependency that a patch backports a fix into, as a package for the site's registry. */
export async function backportedPackages(
  { sources }: CaseStore,
  source: string,
  diff: Buffer | null,
): Promise<BackportedPackage[]> {
  if (!diff?.includes("/backports/release.json")) return [];
  const { tree } = await sources.read(source);
  const applied = applyPatch(tree, parsePatch(diff, "the patch"), { isEditable: () => true });
  if ("refusal" in applied) return [];
  const patched = withChanges(tree, applied.changes);
  const packages: BackportedPackage[] = [];
  for (const backport of backportsIn(patched)) {
    const { folder, ecosystem, fixes } = backport;
    const isChanged = [...applied.changes.keys()].some((path) => path.startsWith(`${folder}/`));
    const vendoring = isChanged && vendoringFor(ecosystem);
    if (vendoring) packages.push(await vendoring.pack(within(folder, patched), backport, fixes.length));
  }
  return packages;
}
