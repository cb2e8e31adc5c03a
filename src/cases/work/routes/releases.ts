import { readFile } from "node:fs/promises";
import type { Tree } from "../../../base/tree.js";
import type { Component } from "../../../ecosystems/component.js";
import { filesOf } from "../../../ecosystems/identify.js";
import { standingOf } from "../../../ecosystems/match.js";
import { compareVersions } from "../../../ecosystems/versions/compare.js";
import type { PackageStore, StoredPackage } from "../../package-store.js";
import type { Supplied } from "../../shapes.js";
import type { CaseSubject } from "../subject.js";

/** Metadata files, which hold none of a release's code. */
const METADATA_FILE = /\.(pom|module|mod)$/;

export const suppliedAs = ({ filename, sha256, addedBy }: StoredPackage): Supplied => ({
  name: filename,
  sha256,
  by: addedBy,
});

/** The stored releases that the advisory says are fixed, the nearest first; and the component's own release. */
export function releasesFor(
  { advisory }: CaseSubject,
  packages: PackageStore,
  component: Component,
): { fixed: StoredPackage[]; current?: StoredPackage } {
  const { ecosystem, name, version } = component;
  const all = packages.releasesOf(ecosystem, name).filter(({ filename }) => !METADATA_FILE.test(filename));
  const compare = (a: string, b: string): number => compareVersions(ecosystem, a, b) ?? Number.NaN;
  const fixed = all.filter(
    (each) =>
      advisory &&
      standingOf(advisory, each)?.standing === "not_affected" &&
      (version === null || compare(each.version, version) > 0),
  );
  return {
    fixed: fixed.sort((a, b) => compare(a.version, b.version)),
    current: all.find((each) => version !== null && compare(each.version, version) === 0),
  };
}

export async function filesIn(packages: PackageStore, release: StoredPackage): Promise<Tree> {
  const { path } = await packages.open(release);
  return filesOf(release, await readFile(path));
}
