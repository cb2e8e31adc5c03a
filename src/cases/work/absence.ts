import type { Affected } from "../../advisories/advisory.js";
import { some } from "../../base/text.js";
import type { Inventory } from "../../ecosystems/inventory/inventory.js";
import type { Standing } from "../../ecosystems/match.js";
import type { Task } from "../../task/task.js";
import type { Target, Work } from "./work.js";

/** The ecosystems whose every usual manifest is read, so that a package's absence means something. */
const READ = ["npm", "PyPI", "Go", "Maven", "crates.io", "RubyGems", "Packagist", "NuGet"];
/** Here one project can hold several versions of a package, so naming one settles nothing of the others. */
const NESTING = ["npm", "crates.io"];

const packagesOf = ({ advisory }: Work): Affected[] =>
  advisory?.affected.filter(({ ecosystem }) => READ.includes(ecosystem)) ?? [];
const names = (entries: Affected[]): string => some([...new Set(entries.map(({ name }) => name))], 3);

/** Why the flaw may be in the source besides the places that were found. */
export function doubtsAbout(work: Work, { unresolved }: Inventory, found: Target[]): string[] {
  const [named, components] = [packagesOf(work), found.flatMap(({ component }) => component ?? [])];
  const settles = (ecosystem: string, file: string): boolean =>
    components.some((each) => each.file === file && (each.kind !== "dependency" || !NESTING.includes(ecosystem)));
  const open = unresolved.filter(
    ({ ecosystem, file }) => named.some((entry) => entry.ecosystem === ecosystem) && !settles(ecosystem, file),
  );
  const isFound = (version: string | null): boolean =>
    components.some((each) => each.version?.replace(/^v/, "") === version?.replace(/^v/, ""));
  const reported = work.desk.findings
    .about(work.source.name, work.ids)
    .find(({ version }) => found.length === 0 || (version && components.length > 0 && !isFound(version)));
  return [
    reported &&
      `A scanner reported it in ${[reported.package ?? "this source", reported.version].filter(Boolean).join(" ")}, but no file of the source holds or names that.`,
    open.length > 0 &&
      `No lockfile settles what ${some(
        open.map(({ file }) => file),
        3,
      )} brings in, which may be an affected ${names(named)}.`,
  ].filter((doubt) => typeof doubt === "string");
}

/** What it means that no place was found at all. */
export function byAbsence(work: Work, known: Task[]): { standing: Standing; reason: string } {
  const [{ advisory, ids }, named] = [work, packagesOf(work)];
  if (!advisory && known.length === 0) return { standing: "unknown", reason: `No imported feed has ${ids[0]}.` };
  if (named.length > 0)
    return {
      standing: "not_affected",
      reason: `No lockfile, manifest or vendored copy in the source names ${names(named)}.`,
    };
  const what = advisory?.affected.length ? names(advisory.affected) : "the code that has the flaw";
  return {
    standing: "unknown",
    reason: `No copy of ${what} was found in the source. It may still use one that the system provides.`,
  };
}
