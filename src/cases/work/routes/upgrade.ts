import type { FileEntry } from "../../../base/file-entry.js";
import { some } from "../../../base/text.js";
import { fileAt, type Tree } from "../../../base/tree.js";
import { effective, withLineEndsOf } from "../../../patch/changes.js";
import { copiesOf, moved } from "../../../patch/placement.js";
import { MOST_RELEASES } from "../../../projects/upgrade.js";
import { isProgram } from "../../../task/editable.js";
import type { PackageStore, StoredPackage } from "../../package-store.js";
import type { KnownReleases } from "../other-flaws.js";
import { cleanFirst } from "../other-flaws.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import type { Note } from "../timeline.js";
import { filesIn, releasesFor, suppliedAs } from "./releases.js";
import { dependencyUpgrades } from "./upgrade-dependency.js";

/** Only a copy that is exactly a release can be replaced: another would lose its local changes. */
async function upgradeCopy(
  packages: PackageStore,
  tree: Tree,
  target: Target,
  release: StoredPackage,
  current: StoredPackage,
): Promise<Proposal | Unavailable> {
  const before = await filesIn(packages, current);
  const after = await filesIn(packages, release);
  const inside = new Map([...tree].filter(([path]) => path.startsWith(target.folder ?? "")));
  const [placement] = copiesOf(before, [...before.keys()].filter(isProgram), inside);
  if (!placement) return { unavailable: `The files of ${target.name} were not found in ${current.filename}.` };
  const pathPairs = (from: Tree): [string, string][] =>
    [...from.keys()].flatMap((releasePath) => {
      const sourcePath = fileAt(from, releasePath) && moved(placement, releasePath);
      return sourcePath ? [[releasePath, sourcePath] as [string, string]] : [];
    });
  const text = (entry: FileEntry | undefined): string | undefined =>
    entry?.bytes.toString("latin1").replaceAll("\r\n", "\n");
  const present = pathPairs(before).filter(([, sourcePath]) => fileAt(tree, sourcePath));
  const changed = present.filter(
    ([releasePath, sourcePath]) => text(fileAt(before, releasePath)) !== text(fileAt(tree, sourcePath)),
  );
  const locallyEdited = changed.filter(([releasePath]) => isProgram(releasePath)).map(([, sourcePath]) => sourcePath);
  if (locallyEdited.length > 0)
    return {
      unavailable: `${some(locallyEdited)} ${locallyEdited.length > 1 ? "differ" : "differs"} from ${current.filename}, and an upgrade would lose that.`,
    };
  const isCompleteCopy = pathPairs(before).every(
    ([releasePath, sourcePath]) => !isProgram(releasePath) || tree.has(sourcePath),
  );
  const added = pathPairs(after).filter(
    ([releasePath, sourcePath]) =>
      isCompleteCopy && isProgram(releasePath) && !before.has(releasePath) && !tree.has(sourcePath),
  );
  const replaced = [...present.filter((pair) => !changed.includes(pair)), ...added];
  const entries = replaced.map(([releasePath, sourcePath]): [string, FileEntry | null] => {
    const entry = fileAt(after, releasePath);
    return [sourcePath, entry ? withLineEndsOf(fileAt(tree, sourcePath), entry) : null];
  });
  const changes = effective(tree, new Map(entries));
  if (changes.size === 0) return { unavailable: `${release.filename} changes none of the files that this copy has.` };
  const detail = `Replaced the copy of ${target.name} with ${release.version}.`;
  const { ecosystem, name, version } = release;
  const supplied = [current, release].map(suppliedAs);
  return {
    route: "upgrade",
    changes,
    upstream: true,
    detail,
    notes: [],
    supplied,
    release: { ecosystem, name, version },
  };
}

export async function* upgrades(
  subject: CaseSubject,
  known: KnownReleases,
  version: SourceVersion,
  target: Target,
  note: Note,
): AsyncIterable<Proposal | Unavailable> {
  const { component, fixedIn } = target;
  if (!component) return yield { unavailable: `No imported advisory says which release of ${target.name} is fixed.` };
  if (component.kind === "self")
    return yield { unavailable: `${target.name} is the project itself, not something that it depends on.` };
  if (component.kind === "dependency")
    return yield* dependencyUpgrades(subject, known, version, { ...target, component }, note);
  const { fixed, current } = releasesFor(subject, known.packages, component);
  if (fixed.length === 0 && fixedIn.length === 0)
    return yield { unavailable: `The advisory names no fixed release of ${component.name}.` };
  if (component.version === null) return yield { unavailable: `The version of ${target.name} is not known.` };
  if (!current || fixed.length === 0) {
    const wanted = [!current && component.version, fixed.length === 0 && `${fixedIn[0]} (or a later one)`].filter(
      Boolean,
    );
    const text = `Supply the release ${wanted.join(" and the release ")} of ${component.name} as a package.`;
    return yield { unavailable: text, need: { kind: "package", text } };
  }
  for (const release of cleanFirst(subject, known, fixed).slice(0, MOST_RELEASES))
    yield upgradeCopy(known.packages, version.tree, target, release, current);
}
