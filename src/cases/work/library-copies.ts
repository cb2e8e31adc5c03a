import { packageKey } from "../../advisories/advisory.js";
import { sha256 } from "../../base/hash.js";
import { hashTree, type Tree, within } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import { LOCAL_SUFFIX, RECORD } from "../../ecosystems/inventory/backports.js";
import { distinct } from "../../ecosystems/locked.js";
import { releaseFiles } from "../../ecosystems/release-files.js";
import { compareVersions } from "../../ecosystems/versions/compare.js";
import { changesBetween, writeDiff } from "../../patch/changes.js";
import { type Installed, installedCopies } from "../../projects/installed.js";
import type { OpenProject } from "../../projects/open-project.js";
import type { SourceVersion } from "./proposal.js";
import type { CaseSubject } from "./subject.js";
import type { Target } from "./target.js";

/** A library's files, as a version of the source holds or installs them. */
export interface LibraryCopy {
  version: string | null;
  files: Tree;
  hasBackport?: boolean;
}

function copiesIn({ tree, placed }: Installed): LibraryCopy[] {
  const [first] = placed;
  // Python installs one copy of a package, in several folders.
  if (first?.ecosystem === "PyPI")
    return [
      {
        version: first.version.replace(LOCAL_SUFFIX, ""),
        files: within(first.folder.replace(/\/[^/]*$/, ""), tree),
        hasBackport: first.version.includes(LOCAL_SUFFIX),
      },
    ];
  return placed.map(({ version, folder }) => ({
    version,
    files: within(folder, tree),
    hasBackport: tree.has(`${folder}/${RECORD}`),
  }));
}

/** Maven and Gradle use a jar as the package store serves it, so only its version is asked of them. */
async function jarsIn(open: OpenProject, { name }: Component, { resolutions }: SourceVersion): Promise<LibraryCopy[]> {
  const resolved = resolutions.get(open.project)?.releases ?? [];
  const copies: LibraryCopy[] = [];
  for (const version of distinct(resolved.flatMap((each) => (each.name === name && each.version) || []))) {
    const filename = `${name.replace(/.*:/, "")}-${version}.jar`;
    const files = open.index && (await releaseFiles(open.index, { name, version, filename }));
    if (!files) return [];
    copies.push({ version, files });
  }
  return copies;
}

/** Finds the copies of libraries for one run of a case. Each version of the source is installed once. */
export class LibraryCopies {
  readonly #found = new Map<string, Promise<LibraryCopy[]>>();

  constructor(
    private readonly subject: CaseSubject,
    private readonly unpatched: SourceVersion,
  ) {}

  async #all({ component, folder }: Target, version: SourceVersion): Promise<LibraryCopy[]> {
    const { projects, tree } = this.subject;
    if (!component) return [];
    if (folder !== undefined)
      return [{ version: component.version, files: folder ? within(folder.slice(0, -1), version.tree) : version.tree }];
    const open = projects.of({ component });
    if (!open) return [];
    const { ecosystem, name } = component;
    const key = [
      open.title,
      packageKey(ecosystem, name),
      sha256(writeDiff(tree, changesBetween(tree, version.tree))),
    ].join();
    const find = (): Promise<LibraryCopy[]> =>
      ecosystem === "Maven"
        ? jarsIn(open, component, version)
        : installedCopies(open, projects.withDependencies(version.tree), [name]).then(copiesIn);
    if (!this.#found.has(key)) this.#found.set(key, find());
    return this.#found.get(key) ?? [];
  }

  /** The different copies that may be the target's. One at another version, or with a backport that it lacks, is not. */
  async allBefore(target: Target): Promise<LibraryCopy[]> {
    const copies = await this.#all(target, this.unpatched);
    const { component, folder } = target;
    if (!component || folder !== undefined) return copies;
    const isOwn = ({ version, hasBackport }: LibraryCopy): boolean => {
      if (hasBackport && !component.backports) return false;
      if (component.version === null || version === component.version) return true;
      return compareVersions(component.ecosystem, version ?? "", component.version) === 0;
    };
    const own = distinct(copies.filter(isOwn), ({ files }) => hashTree(files));
    const withBackport = own.filter(({ hasBackport }) => hasBackport);
    return withBackport.length > 0 ? withBackport : own;
  }

  async before(target: Target): Promise<LibraryCopy | undefined> {
    return (await this.allBefore(target))[0];
  }

  /** Those that may have taken the target's place. Copies at other versions that were there before are not among them. */
  async after(target: Target, version: SourceVersion): Promise<LibraryCopy[]> {
    const own = await this.before(target);
    const others = (await this.#all(target, this.unpatched)).filter((copy) => copy.version !== own?.version);
    const copies = await this.#all(target, version);
    const moved = copies.filter((copy) => !others.some((other) => other.version === copy.version));
    return moved.length > 0 ? moved : copies;
  }
}
