import semver from "semver";
import { quote } from "../../sandbox/transfer.js";
import type { Gathering } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { type PackageOrder, withRole } from "../order.js";
import type { IndexedRelease, PackageIndex } from "../package-index.js";
import { planMoves, viewFor } from "../plan.js";
import { graphOf } from "./managers.js";
import { manifestOf, tarballOf } from "./registry.js";

const INSTALL = "npm install --ignore-scripts --force --no-audit --no-fund";

/** Yarn 1 downloads every platform's packages, and Berry the one that it patches. Of others, their records are enough. */
async function fetchRelease(
  order: PackageOrder,
  index: PackageIndex,
  name: string,
  release: IndexedRelease,
): Promise<void> {
  const { version, record } = release;
  const isDownloaded = order.manager === "yarn" || (order.manager === "yarn-berry" && name === "fsevents");
  if (!isDownloaded && index.protocol.isForeign?.(record)) index.describe(name, release);
  else await index.serveFile({ name, version, filename: tarballOf(name, version) });
}

/** Fetches optional dependencies: a lockfile that is written without them loses the other platforms' packages. */
async function fetchOptionalDependencies(order: PackageOrder, index: PackageIndex): Promise<void> {
  for (const { name, version } of [...index.used.values()]) {
    const release = (await index.releases(name)).find((each) => each.version === version);
    const optional = release ? (await manifestOf(index, release)).optionalDependencies : undefined;
    for (const [dependency, range] of Object.entries(optional ?? {})) {
      const best = (await index.releases(dependency)).findLast((each) => semver.satisfies(each.version, range));
      if (best) await fetchRelease(order, index, dependency, best);
    }
  }
}

export async function gatherNpm(order: PackageOrder, { index, run, goals, rehearse }: Gathering): Promise<void> {
  const locked = withRole(order, "locked").map(({ name, version = "" }) => ({ name, version }));
  await Promise.all(
    locked.map(async ({ name, version }) => {
      const release = (await index.releases(name)).find((each) => each.version === version);
      if (release) await fetchRelease(order, index, name, release);
      else index.miss({ name, version, filename: tarballOf(name, version) });
    }),
  );
  const wanted = withRole(order, "wanted");
  if (wanted.length > 0) {
    const dependencies = Object.fromEntries(wanted.map(({ name, version }) => [name, version]));
    await rehearse({ "package.json": JSON.stringify({ dependencies }, null, 2) }, INSTALL);
  }
  for (const { name, version = "latest" } of withRole(order, "missing"))
    await run(name, `${INSTALL} -- ${quote(`${name}@${version}`)}`);

  const done = new Set<string>();
  for (const goal of await goals(locked)) {
    const { moves } = await planMoves(graphOf(index), goal);
    index.view = viewFor("npm", goal, moves);
    for (const release of distinct(moves.map(({ name, to }) => `${name}@${to}`)).filter((each) => !done.has(each))) {
      done.add(release);
      await run(release, `${INSTALL} -- ${quote(release)}`);
    }
    index.view = undefined;
  }
  await fetchOptionalDependencies(order, index);
}
