import { type Tree, under } from "../base/tree.js";
import { tarballOf } from "../ecosystems/npm/registry.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { filesOf as indexFilesOf, isWheel, releaseOf } from "../ecosystems/pypi/registry.js";
import { releaseFiles } from "../ecosystems/release-files.js";
import { compareVersions } from "../ecosystems/versions/compare.js";
import { changesBetween } from "../patch/changes.js";
import type { FixHistory } from "./history.js";
import type { ProofOrder } from "./order.js";

async function sourceJars(index: PackageIndex, name: string, version: string): Promise<Tree | undefined> {
  const read = (kind: string): Promise<Tree | undefined> =>
    releaseFiles(index, { name, version, filename: `${name.replace(/.*:/, "")}-${version}-${kind}.jar` });
  const code = await read("sources");
  const tests = code && (await read("test-sources"));
  if (!code) return undefined;
  const resources = new Map([...(tests ?? [])].filter(([path]) => !path.endsWith(".java")));
  return new Map([
    ...under("src/main/java", code),
    ...under("src/test/java", tests ?? new Map()),
    ...under("src/test/resources", resources),
  ]);
}

/** A release's sources, as its registry has them. */
export async function sourcesOf(index: PackageIndex, name: string, version: string): Promise<Tree | undefined> {
  const { ecosystem } = index.protocol;
  if (ecosystem === "Maven") return sourceJars(index, name, version);
  const release = ecosystem === "PyPI" ? await releaseOf(index, name, version) : undefined;
  const sdist =
    release && indexFilesOf(release).find((each) => !isWheel(each) && /\.(tar\.gz|zip)$/.test(each.filename));
  const filename = { npm: tarballOf(name, version), Go: `${version}.zip`, PyPI: sdist?.filename }[ecosystem];
  return filename ? releaseFiles(index, { name, version: release?.version ?? version, filename }) : undefined;
}

/** Where the repository is out of reach, the fixed release and the one before it show which tests are new. */
export async function historyFromArchives(index: PackageIndex, order: ProofOrder): Promise<FixHistory | undefined> {
  const { ecosystem, name, fixed } = order;
  const previous = (await index.versions(name)).findLast(
    (version) =>
      /^v?[\d.]+(Final|RELEASE|\+incompatible)?$/.test(version) &&
      (compareVersions(ecosystem, version, fixed) ?? 0) < 0,
  );
  const tree = await sourcesOf(index, name, fixed);
  const before = tree && previous && (await sourcesOf(index, name, previous));
  if (!tree || !before) return undefined;
  return {
    ecosystem,
    name,
    fixed,
    origin: `the releases ${previous} and ${fixed}`,
    isInRelease: true,
    commits: [],
    tree,
    states: new Map([["previous", changesBetween(tree, before)]]),
  };
}
