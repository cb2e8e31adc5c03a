import semver from "semver";
import { admits, allEdges, rangeIn } from "./graph.js";
import { aliasIn, type Edge, keyOf, type Locked, nameOf, type Places } from "./lockfile.js";

type Overrides = Record<string, unknown>;

/** A range that starts at the release, in the style of the old one. A range with several parts stays if it can. */
export function raised(spec: string, version: string): string {
  const [alias, range] = [aliasIn(spec), rangeIn(spec)];
  const operator = /^(\^|~|>=|=|)v?\d+\.\d+\.\d+[\w.+-]*$/.exec(range)?.[1] ?? /^(\^|~|>=)[\d.x]+$/.exec(range)?.[1];
  if (operator === undefined && admits(range, version)) return spec;
  return `${alias ? `npm:${alias.name}@` : ""}${operator ?? "^"}${version}`;
}

/** Moves the overrides that hold `key` at an old version. Returns whether there were any. */
function moveOverrides(overrides: Overrides, key: string, olds: string[], version: string, own = false): boolean {
  const moved = Object.entries(overrides).map(([selector, value]) => {
    const selects = selector === key || selector.startsWith(`${key}@`) || (own && selector === ".");
    if (typeof value === "object" && value) return moveOverrides(value as Overrides, key, olds, version, selects);
    if (!selects || typeof value !== "string" || !olds.some((old) => admits(value, old))) return false;
    overrides[selector] = raised(value, version);
    return true;
  });
  return moved.includes(true);
}

/** npm refuses a lockfile in which a parent's range is not met, unless the root package.json overrides that range. */
export function override(root: Locked, places: Places, targets: string[], olds: string[], version: string): string[] {
  const overrides = { ...(root.overrides as Overrides | undefined) };
  const edges = allEdges(places);
  const isTarget = ({ to = "" }: Edge): boolean => targets.includes(to);
  const notes = [...new Set(edges.filter(isTarget).map(({ key }) => key))].flatMap((key) => {
    const named = edges.filter((edge) => edge.key === key && edge.to !== undefined);
    const excluding = named.filter((edge) => isTarget(edge) && keyOf(edge.from) && !admits(edge.spec, version));
    const held = moveOverrides(overrides, key, olds, version);
    return excluding.map(({ from, spec }) => {
      const parent = places.get(from) ?? {};
      const pin = raised(aliasIn(spec) ? `npm:${aliasIn(spec)?.name}@${version}` : version, version);
      const range = rangeIn(spec);
      const catches = (other: Edge): boolean =>
        (!isTarget(other) || other.from === "") &&
        (!semver.validRange(other.spec) || semver.intersects(other.spec, range, true));
      // The widest form that leaves every other copy alone, since npm applies narrow ones unevenly to a shared copy.
      if (!held) {
        if (named.every(isTarget)) overrides[key] = named.some((edge) => edge.from === "") ? `$${key}` : pin;
        else if (!named.some(catches)) overrides[`${key}@${range}`] = pin;
        else {
          const selector = `${keyOf(from)}@${parent.version}`;
          const existing = overrides[selector];
          overrides[selector] = {
            ...(typeof existing === "string" ? { ".": existing } : (existing ?? {})),
            [key]: pin,
          };
        }
      }
      return `${nameOf(from, parent)} ${parent.version} asks for ${key}@${spec}, which excludes ${version}. \`overrides\` in package.json forces it, and needs npm 8.3 or later.`;
    });
  });
  if (Object.keys(overrides).length > 0) root.overrides = overrides;
  return notes;
}
