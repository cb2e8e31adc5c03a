import type { Usage } from "../shapes.js";
import { type ProjectBaselines, preparedIn } from "./baselines.js";
import { type FixSearch, type Remedy, versionWith } from "./remedy.js";
import { importersOf, ranChangedCode, usageOf } from "./usage.js";

/**
 * Whether the project uses each dependency that was fixed. Finding which of its lines run costs two installs and a run
 * of the tests, so that is done only where upstream's history is at hand.
 */
export async function usageIn(
  search: FixSearch,
  { builds }: ProjectBaselines,
  { changes, taken, claims }: Remedy,
): Promise<Usage[]> {
  const { copies, histories } = search.diagnosis.proving;
  const usage: Usage[] = [];
  for (const { target } of claims) {
    const { component, history, name } = target;
    if (component?.kind !== "dependency") continue;
    const project = preparedIn(builds, target);
    const before = history && project && (await copies.before(target));
    const [after] = before ? await copies.after(target, versionWith(search, changes, taken)) : [];
    const ran =
      before &&
      after &&
      (await ranChangedCode({ project, changes }, component, { before, after }, histories.fixesIn(history)));
    usage.push(usageOf(name, importersOf(search.subject.tree, component, before?.files), ran));
  }
  return usage;
}
