import { fileAt } from "../../../base/tree.js";
import type { Depot } from "../../component.js";
import { rewrite, textAt } from "../draft.js";
import type { Draft, Laid } from "../outcome.js";
import { isAtLeast, modFileOf, replacementOf, withGo } from "./modfile.js";
import { planVendor, writeVendor } from "./vendor.js";

export async function installGo(draft: Draft, depot: Depot): Promise<Laid> {
  const written = modFileOf(textAt(draft, "go.mod") ?? "");
  if (written.requires.size === 0) return { missing: [], placed: [] };
  if (fileAt(draft, "go.work"))
    return { missing: ["the modules of go.work (supply one module, without that file)"], placed: [] };
  // Go passes over vendor/ below 1.14. With no version stated, it compiles as 1.16.
  if (!isAtLeast(written, 14)) rewrite(draft, "go.mod", (text) => withGo(text, written.go ? "1.14" : "1.16"));
  const plan = await planVendor(draft, depot);
  writeVendor(draft, plan);
  const modules = plan.modules.map((module) => ({ ...module, origin: replacementOf(plan.main, module)?.to ?? module }));
  // What an absent module imports is unknown, so the other absent ones may be needed too.
  const unsure = modules.filter(({ whole, isCurrent, origin }) => !whole && !isCurrent && origin.version);
  return {
    missing:
      plan.missing.length > 0
        ? [...plan.missing, ...unsure.map(({ origin }) => `${origin.path}@${origin.version}`)]
        : [],
    placed: modules
      .filter(({ packages, origin }) => packages.length > 0 && origin.version)
      .map(({ path, origin }) => ({
        ecosystem: "Go",
        name: origin.path,
        version: origin.version,
        folder: `vendor/${path}`,
      })),
  };
}
