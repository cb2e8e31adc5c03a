import { posix } from "node:path";
import { fileAt, type Tree } from "../../../base/tree.js";
import type { Format, Reading } from "../../inventory/format.js";
import { PYTHON } from "../../inventory/python.js";
import { parsedAt, textAt } from "../draft.js";
import { keyOf, pinOf, type Requirement, requirementIn, requirementsIn } from "./requirement.js";

/** A file in which a project names what it needs. */
export interface Listing {
  path: string;
  role: Format["role"];
  text: string;
  reading: Reading;
}

const FORMATS = PYTHON.filter(({ role }) => role !== "record");
const formatOf = (path: string): Format | undefined => FORMATS.find((format) => format.path.test(path));

export const projectOf = (path: string): string => posix.dirname(path).replace(/(^|\/)requirements$/, "") || ".";

/** The listings of the project in a folder ("." for the root) and the files they include, the main ones first. */
export function listingsIn(tree: Tree, folder: string, also: string[] = []): Listing[] {
  const rank = (path: string): number =>
    formatOf(path)?.role === "lockfile" ? 0 : /(^|\/)(requirements|base|prod\w*)\.txt$/.test(path) ? 1 : 2;
  const own = [...tree.keys()].filter((path) => projectOf(path) === folder && formatOf(path));
  const paths = new Set([...own.sort().sort((a, b) => rank(a) - rank(b)), ...also]);
  const listings: Listing[] = [];
  for (const path of paths) {
    const format = formatOf(path) ?? formatOf("requirements.txt");
    if (!format || !fileAt(tree, path)) continue;
    const reading = parsedAt(tree, path, (text) => format.read(text.replace(/\r\n?/g, "\n"), path, tree));
    listings.push({ path, role: format.role, text: textAt(tree, path) ?? "", reading });
    for (const included of reading.includes ?? []) paths.add(included);
  }
  return listings;
}

export interface Wanted extends Requirement {
  /** Whether the project can be built and tested without it, as far as this listing says. */
  optional: boolean;
  /** Whether an archive with this SHA-256 is one that the listing allows. */
  vouches(sha256: string): boolean;
}

function wantedBy({ path, role, text, reading }: Listing, isConstraint: boolean): Wanted[] {
  const written = role === "lockfile" ? [] : requirementsIn(path, text);
  if (role === "pins") {
    const optional = isConstraint || /(^|[/_.-])(docs?|lint\w*|release|typing)[/_.-]/i.test(path);
    return written.map((it) => ({
      ...it,
      optional,
      vouches: (sha256) => it.hashes.length === 0 || it.hashes.some(({ digest }) => digest === sha256),
    }));
  }
  const isHashed = role === "lockfile" && text.includes("sha256");
  return (reading.dependencies ?? []).flatMap(({ name, version, optional = false }) => {
    const same = written.filter((it) => it.key === keyOf(name) && (pinOf(it) ?? null) === version);
    return (same.length > 0 ? same : requirementIn(version ? `${name}==${version}` : name)).map((it) => ({
      ...it,
      // A lockfile also lists what only other platforms need.
      optional: optional || role === "lockfile",
      vouches: (sha256: string) => !isHashed || text.includes(sha256),
    }));
  });
}

export function wantedIn(listings: Listing[]): Wanted[] {
  const constraints = listings.flatMap(({ path, text }) =>
    [...text.matchAll(/^(?:-c|--constraint)[ \t=]*(\S+)/gm)].map(([, name = ""]) => posix.join(path, "..", name)),
  );
  const own = listings.flatMap(({ reading }) => (reading.self ? keyOf(reading.self.name) : []));
  return listings
    .flatMap((listing) => wantedBy(listing, constraints.includes(listing.path)))
    .filter(({ key }) => !own.includes(key));
}
