import { packageKey } from "../advisories/advisory.js";
import type { Component } from "../ecosystems/component.js";
import type { Project, Resolution } from "../ecosystems/ecosystem.js";
import type { Inventory } from "../ecosystems/inventory/inventory.js";
import { distinct } from "../ecosystems/locked.js";
import { type AffectedPackages, isAffected } from "./upgrade.js";

export type Resolutions = ReadonlyMap<Project, Resolution>;

/** Whether another install of the project may still use a release that the tool did not choose. */
function mayBeUsedElsewhere({ manager }: Project, { version, conditional }: Component): boolean {
  // A profile that is off here may be on in production, and so may a pin's marker.
  return version !== null && ((manager.name === "maven" && !!conditional) || manager.ecosystem === "PyPI");
}

function withResolution(
  scanned: Inventory,
  project: Project,
  resolution: Resolution,
  flaw: AffectedPackages,
): Inventory {
  const { ecosystem } = project.manager;
  const { isExact, covers = project.manifests } = resolution;
  const keyOf = ({ name }: { name: string }): string => packageKey(ecosystem, name);
  const isOwn = (each: Component): boolean =>
    each.kind === "dependency" &&
    each.ecosystem === ecosystem &&
    (isExact ? covers : project.manifests).includes(each.file);
  const declared = scanned.components.filter(isOwn);
  // With open ranges, an unaffected release today proves nothing: another install may choose an affected one.
  const releases = resolution.releases
    .filter((each) => isExact || isAffected(flaw, ecosystem, each))
    .filter((each) => each.version !== null || !declared.some((one) => one.backports && keyOf(one) === keyOf(each)));
  const resolved = releases.map((release): Component => {
    const naming = declared.find((each) => keyOf(each) === keyOf(release));
    const file = release.file ?? naming?.file ?? covers[0] ?? project.manifests[0] ?? "";
    return { ecosystem, name: naming?.name ?? release.name, version: release.version, kind: "dependency", file };
  });
  const isOverruled = (component: Component): boolean => {
    const chosen = resolved.filter((each) => keyOf(each) === keyOf(component));
    if (chosen.length === 0) return false;
    if (component.version === null || chosen.some(({ version }) => version === component.version)) return true;
    return isExact && !mayBeUsedElsewhere(project, component);
  };
  const overruled = new Set(declared.filter(isOverruled));
  return {
    components: [...scanned.components.filter((each) => !overruled.has(each)), ...distinct(resolved)],
    problems: scanned.problems,
    unresolved: scanned.unresolved.filter(
      (each) => !(isExact && each.ecosystem === ecosystem && covers.includes(each.file)),
    ),
  };
}

/** What the scan read, corrected by what the package managers resolve. */
export function withResolutions(scanned: Inventory, resolutions: Resolutions, flaw: AffectedPackages): Inventory {
  let corrected = scanned;
  for (const [project, resolution] of resolutions) corrected = withResolution(corrected, project, resolution, flaw);
  return corrected;
}
