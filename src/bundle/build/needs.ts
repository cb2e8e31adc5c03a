import { join } from "node:path";
import { sha256 } from "../../base/hash.js";
import { count } from "../../base/text.js";
import { distinct } from "../../ecosystems/locked.js";
import { connectedUpstreams, siteUpstreams } from "../../net/site-mirrors.js";
import { type Gathered, gather } from "../../projects/gather.js";
import { gatherProof } from "../../proofs/gather.js";
import { ensureImages } from "../../setup/images.js";
import { type CarriedPackages, PACKAGE_FILES } from "../carried-packages.js";
import type { BuildContext } from "./context.js";
import type { BundleRecipe } from "./recipe.js";

type Requested = Pick<BundleRecipe, "needs" | "proofs">;

async function gatherAll(buildContext: BuildContext, { needs: orders, proofs }: Requested): Promise<Gathered[]> {
  const { home, guard, signal, say, offline, packages } = buildContext;
  if (!offline)
    await ensureImages(
      await buildContext.findEngine(),
      buildContext.releases,
      ["c"],
      join(home, "scratch"),
      buildContext,
    );
  const upstreams = await (offline ? siteUpstreams : connectedUpstreams)(home, guard, signal);
  const gathered: Gathered[] = [];
  for (const [at, order] of orders.entries()) {
    say(
      `gathering for project ${at + 1} of ${orders.length}: ${order.manager}, ${count(order.requirements.length, "requirement")}`,
    );
    const one = await buildContext.withSandboxes("request", (sandboxes) =>
      gather({ home, signal, say, sandboxes, upstreams, storedPackages: packages }, order),
    );
    gathered.push(one);
  }
  for (const [at, order] of proofs.entries()) {
    say(`gathering for proof ${at + 1} of ${proofs.length}: ${order.ids[0]} in ${order.name}`);
    const one = await buildContext.withSandboxes("request", (sandboxes) =>
      gatherProof({ home, signal, say, sandboxes, upstreams, storedPackages: packages }, order, { usesGit: !offline }),
    );
    gathered.push(one);
  }
  // Offline, nothing is marked as answered, so that the site can request again what could not be fetched.
  return offline ? gathered.map((one) => ({ ...one, answered: [] })) : gathered;
}

/** Runs each project's real tools on a stand-in for it, and packs all that they fetch. */
export async function addNeeds(buildContext: BuildContext, requested: Requested): Promise<void> {
  if (requested.needs.length + requested.proofs.length === 0) return;
  const { contents, packages } = buildContext;
  const gathered = await gatherAll(buildContext, requested);
  contents.warnings.push(...distinct(gathered.flatMap((each) => each.warnings)));
  if (gathered.every(({ files, answered }) => files.length + answered.length === 0)) return;
  const used = gathered.flatMap((each) => each.files);
  const files = distinct(
    used.map(({ ecosystem, name, version, filename, sha256, integrity }) => ({
      ecosystem,
      name,
      version,
      filename,
      sha256,
      integrity,
    })),
  );
  for (const file of files)
    await contents.addFile(`${PACKAGE_FILES}/${file.sha256}`, (await packages.open(file)).path, {
      sha256: file.sha256,
      executable: false,
    });

  const named = [...files, ...gathered.flatMap((each) => each.described)];
  const releases = distinct(named.map(({ ecosystem, name, version }) => ({ ecosystem, name, version })));
  const records = releases.flatMap((release) => {
    const found = packages
      .recordsOf(release.ecosystem, release.name)
      .find(({ version }) => version === release.version);
    return found ? { ...release, record: found.record } : [];
  });
  const index: CarriedPackages = {
    format: 1,
    files,
    records,
    answered: distinct(gathered.flatMap((each) => each.answered)),
  };
  const text = JSON.stringify(index);
  contents.addText(`registry/index-${sha256(text).slice(0, 16)}.json`, text);
  for (const { name, version, sha256: hash } of files)
    contents.components.push({ type: "library", name, version, sha256: hash });
}
