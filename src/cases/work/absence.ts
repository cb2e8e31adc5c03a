import { type Affected, packageKey } from "../../advisories/advisory.js";
import { some } from "../../base/text.js";
import { textFiles } from "../../base/tree.js";
import type { Inventory } from "../../ecosystems/inventory/inventory.js";
import { productKey } from "../../ecosystems/inventory/products.js";
import type { Standing } from "../../ecosystems/match.js";
import type { Patch } from "../../patch/patch.js";
import { remnantsOf } from "../../patch/remnants.js";
import { isAside } from "../../task/editable.js";
import type { Task } from "../../task/task.js";
import type { Reported } from "../findings.js";
import type { CaseSubject } from "./subject.js";
import type { Target } from "./target.js";

/** The ecosystems whose every usual manifest is read, so that a package's absence means something; and the code that uses each. */
const SCANNED_ECOSYSTEMS = new Map([
  ["npm", /\.([cm]?[jt]sx?|vue|svelte)$/],
  ["PyPI", /\.(pyx?|ipynb)$/],
  ["Go", /\.go$/],
  ["Maven", /\.(java|kt|scala|groovy|clj|class)$/],
  ["crates.io", /\.rs$/],
  ["RubyGems", /\.rb$/],
  ["Packagist", /\.php$/],
  ["NuGet", /\.(cs|vb|fs|dll)$/],
]);
const C_CODE = /\.(c|cc|cpp|cxx)$/;
/** Files that may contain or install any package without the scan seeing it. */
const OPAQUE = /\.(zip|tar|t[gx]z|tar\.\w+|7z|whl|deb|rpm)$|(^|\/)(Docker|Container)file[^/]*$/i;
const IMAGE_RECIPE = /(^|\/)(Docker|Container)file[^/]*$/i;
/** What follows a package manager's verb. */
const INSTALL =
  /(?<=\b(?:pip3?|pipx|uv|npm|pnpm|yarn|gem|go|cargo) (?:global |tool )?(?:install|add|get|i) )[^\n;&|]*/g;
/** Here one project can hold several versions of a package, so naming one settles nothing of the others. */
const MULTI_VERSION_ECOSYSTEMS = ["npm", "crates.io"];

const packagesOf = ({ advisory }: CaseSubject): Affected[] =>
  advisory?.affected.filter(({ ecosystem }) => SCANNED_ECOSYSTEMS.has(ecosystem)) ?? [];
const listNames = (entries: Affected[]): string => some([...new Set(entries.map(({ name }) => name))], 3);

const firstFile = ({ tree }: CaseSubject, pattern: RegExp): string | undefined =>
  [...tree].find(([path, { kind }]) => kind === "file" && pattern.test(path) && !isAside(path))?.[0];

/** An advisory on a C library also names the packages that bundle it, and their absence says nothing of the library. */
function unseenLibrary(subject: CaseSubject, found: Target[]): string | false | undefined {
  const named = packagesOf(subject).map(({ name }) => productKey(name));
  const products =
    subject.advisory?.affected.filter(
      ({ ecosystem, name }) =>
        !SCANNED_ECOSYSTEMS.has(ecosystem) && !named.some((key) => productKey(name).includes(key)),
    ) ?? [];
  const isSeen = found.some(({ component }) => !component || !SCANNED_ECOSYSTEMS.has(component.ecosystem));
  const code = named.length > 0 && products.length > 0 && !isSeen && firstFile(subject, C_CODE);
  return code && `The advisory also names ${listNames(products)}, and ${code} may use a copy that the system provides.`;
}

/** A Dockerfile may install a package by name, bypassing every lockfile. */
function installedByImage(subject: CaseSubject): string | undefined {
  const recipes = textFiles(subject.tree, (path) => IMAGE_RECIPE.test(path) && !isAside(path));
  for (const [path, bytes] of recipes) {
    const words = new Set(
      (
        bytes
          .toString()
          .replace(/\\\r?\n/g, " ")
          .match(INSTALL) ?? []
      ).flatMap((command) => command.split(/[\s"'=<>~[]+|(?<=\w)@/)),
    );
    const installed = packagesOf(subject).filter(({ ecosystem, name }) =>
      [...words].some((word) => packageKey(ecosystem, word) === packageKey(ecosystem, name)),
    );
    if (installed.length > 0)
      return `${path} installs ${listNames(installed)} by itself, at a version that was not checked.`;
  }
  return undefined;
}

/** Reports places that still have the unfixed form of the code that these patches change. */
export function remnantDoubts(
  { tree }: Pick<CaseSubject, "tree">,
  patches: Patch[],
  isSettled: (path: string) => boolean,
): string[] {
  const own = patches.map((patch) => ({ ...patch, files: patch.files.filter(({ from }) => from && !isAside(from)) }));
  const left = remnantsOf(own, tree, (path) => !isAside(path) && !isSettled(path));
  return left.length > 0 ? [`The code that the fix changes stands unfixed in ${some(left)}.`] : [];
}

/** Why the flaw may be in the source besides the places that were found. */
export function doubtsAbout(
  subject: CaseSubject,
  { unresolved }: Inventory,
  found: Target[],
  findings: Reported[],
): string[] {
  const named = packagesOf(subject);
  const components = found.flatMap(({ component }) => component ?? []);
  const settles = (ecosystem: string, file: string): boolean =>
    components.some(
      (each) => each.file === file && (each.kind !== "dependency" || !MULTI_VERSION_ECOSYSTEMS.includes(ecosystem)),
    );
  const open = unresolved.filter(
    ({ ecosystem, file }) => named.some((entry) => entry.ecosystem === ecosystem) && !settles(ecosystem, file),
  );
  const isFound = (version: string | null): boolean =>
    components.some((each) => each.version?.replace(/^v/, "") === version?.replace(/^v/, ""));
  const reported = findings.find(
    ({ version }) => found.length === 0 || (version && components.length > 0 && !isFound(version)),
  );
  return [
    unseenLibrary(subject, found),
    installedByImage(subject),
    reported &&
      `A scanner reported it in ${[reported.package ?? "this source", reported.version].filter(Boolean).join(" ")}, but no file of the source holds or names that.`,
    open.length > 0 &&
      `No lockfile settles what ${some(
        open.map(({ file }) => file),
        3,
      )} brings in, which may be an affected ${listNames(named)}.`,
  ].filter((doubt) => typeof doubt === "string");
}

/** What it means that no place was found at all. */
export function byAbsence(
  subject: CaseSubject,
  { components }: Inventory,
  known: Task[],
): { standing: Standing; reason: string } {
  const { advisory, ids } = subject;
  const named = packagesOf(subject);
  if (!advisory && known.length === 0) return { standing: "unknown", reason: `No imported feed has ${ids[0]}.` };
  for (const [ecosystem, code] of SCANNED_ECOSYSTEMS) {
    const own = named.filter((entry) => entry.ecosystem === ecosystem);
    const unsettled =
      own.length > 0 && !components.some((each) => each.ecosystem === ecosystem && each.kind !== "vendored");
    const possibleUser = unsettled && (firstFile(subject, code) ?? firstFile(subject, OPAQUE));
    if (possibleUser)
      return {
        standing: "unknown",
        reason: `The source has no ${ecosystem} lockfile or manifest, and ${possibleUser} may use ${listNames(own)}.`,
      };
  }
  if (named.length > 0)
    return {
      standing: "not_affected",
      reason: `No lockfile, manifest or vendored copy in the source names ${listNames(named)}.`,
    };
  const what = advisory?.affected.length ? listNames(advisory.affected) : "the code that has the flaw";
  return {
    standing: "unknown",
    reason: `No copy of ${what} was found in the source. It may still use one that the system provides.`,
  };
}
