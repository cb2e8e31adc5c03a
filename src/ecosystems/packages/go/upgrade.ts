import { fileAt } from "../../../base/tree.js";
import type { Depot, Package } from "../../component.js";
import { compareVersions } from "../../versions/compare.js";
import { rewrite, spliced, textAt } from "../draft.js";
import { filesOf } from "../identify.js";
import { type Draft, type Move, Refusal, toSupply } from "../outcome.js";
import { isAtLeast, type ModFile, type Module, modFileOf, replacementOf, withGo, withRequire } from "./modfile.js";
import { MODULES_TXT, spelt, vendoredIn } from "./modules-txt.js";
import { isNewer, modHash, type Sum, sumsIn, withSums, zipHash } from "./sums.js";
import { buildList, planVendor, writeVendor } from "./vendor.js";

interface Step {
  mod: ModFile;
  own: Sum[];
  /** The hashes of go.mod files further down, which Go needs to load the graph. */
  below: Sum[];
}

async function stepTo(release: Package, depot: Depot): Promise<Step> {
  const { name: path, version } = release;
  const archive = await depot.read(release);
  const files = await filesOf(release, archive);
  return {
    mod: modFileOf(textAt(files, "go.mod") ?? ""),
    own: [
      { path, version, hash: await zipHash(archive) },
      { path, version: `${version}/go.mod`, hash: modHash(path, files) },
    ],
    below: sumsIn(textAt(files, "go.sum") ?? "").filter((sum) => sum.version.endsWith("/go.mod")),
  };
}

/** Edits the line that decides the module's version, which is its `replace` if it has one. */
function moveItself(draft: Draft, main: ModFile, selected: Map<string, string>, { component, release }: Move): void {
  const { name: path, version } = release;
  const replacements = [...selected].flatMap(([path, version]) => replacementOf(main, { path, version }) ?? []);
  const [replaced, standIn] = [
    replacements.find(({ from }) => from.path === path),
    replacements.find(({ to }) => to.path === path),
  ];
  const old = standIn?.to.version ?? selected.get(path);
  if (replaced && !standIn)
    throw new Refusal(`go.mod replaces ${path} with ${spelt(replaced.to)}. Upgrade that, or remove the replacement.`);
  if (!old || (component.version && compareVersions("Go", old, component.version) !== 0))
    throw new Refusal(
      `go.mod does not select ${path} ${component.version ?? "at all"}. Check the finding against this source.`,
    );
  if (!isNewer(version, old)) throw new Refusal(`go.mod already has ${path} ${old}. Supply a later release.`);
  if (main.excludes.some((it) => spelt(it) === spelt({ path, version })))
    throw new Refusal(`go.mod excludes ${path} ${version}. Supply another release.`);
  const at = standIn?.versionAt;
  rewrite(draft, "go.mod", (text) =>
    at ? spliced(text, [{ ...at, text: version }]) : withRequire(text, { path, version }),
  );
}

function record(draft: Draft, steps: Step[]): string[] {
  const [known, own] = [sumsIn(textAt(draft, "go.sum") ?? ""), steps.flatMap((step) => step.own)];
  const clash = own.find((sum) => known.some((it) => spelt(it) === spelt(sum) && it.hash !== sum.hash));
  if (clash)
    throw new Refusal(`go.sum has another hash for ${spelt(clash)}. Supply the zip that the module proxy serves.`);
  rewrite(draft, "go.sum", (text) => withSums(text, [...own, ...steps.flatMap(({ below }) => below)]));
  const needed = steps.flatMap(({ mod }) => (isAtLeast(mod, 21) && mod.go ? mod.go : []));
  return needed.flatMap((go) => {
    const old = modFileOf(textAt(draft, "go.mod") ?? "").go ?? "1.16";
    if (go.localeCompare(old, "en", { numeric: true }) <= 0) return [];
    rewrite(draft, "go.mod", (text) => withGo(text, go));
    return `The go line rises from ${old} to ${go}, which a new release demands. Older toolchains may refuse it.`;
  });
}

export async function upgradeGo(draft: Draft, move: Move): Promise<string[]> {
  const { release, depot } = move;
  if (!fileAt(draft, "go.mod")) throw new Refusal(`${move.component.file} has no go.mod. Supply the whole project.`);
  const main = modFileOf(textAt(draft, "go.mod") ?? "");
  const selected = buildList(
    main,
    sumsIn(textAt(draft, "go.sum") ?? ""),
    vendoredIn(textAt(draft, MODULES_TXT) ?? "").values(),
  );
  const lackedBefore = (await planVendor(draft, depot)).missing;
  moveItself(draft, main, selected, move);

  // Minimal version selection: each module rises to the highest version that any other asks for.
  const [steps, raised, offered] = [
    [await stepTo(release, depot)],
    new Map<string, string>(),
    new Map<string, string>(),
  ];
  const carried = ({ path, version }: Module): Package | undefined =>
    depot.releasesOf("Go", path).find((it) => it.version === version);
  const reached = new Map<string, Step>();
  for (const { mod } of steps) {
    for (const [path, version] of mod.requires) {
      const table = selected.has(path) ? raised : offered;
      const current = table.get(path) ?? selected.get(path);
      if (path === main.path || path === release.name || (current && !isNewer(version, current))) continue;
      table.set(path, version);
      const next = carried({ path, version });
      const step = next && (await stepTo(next, depot));
      if (step) steps.push(step) && reached.set(spelt({ path, version }), step);
    }
  }
  const isAbsent = (module: Module): boolean =>
    !reached.has(spelt(module)) && replacementOf(main, module)?.from.version !== "";
  const rising = [...raised].map(([path, version]) => ({ path, version }));
  for (const module of rising) rewrite(draft, "go.mod", (text) => withRequire(text, module));
  const plan = await planVendor(draft, depot, offered);
  const fresh = plan.modules.filter(({ path, packages }) => offered.has(path) && packages.length > 0);
  const lacking = [
    ...rising.filter(isAbsent).map(({ path, version }) => `${path}@${version}`),
    ...plan.missing.filter(
      (it) => !lackedBefore.includes(it) && (draft.has(MODULES_TXT) || !selected.has(it.split("@")[0] ?? "")),
    ),
  ];
  if (lacking.length > 0) throw toSupply(release, lacking);
  for (const module of fresh) rewrite(draft, "go.mod", (text) => withRequire(text, module));
  const notes = record(draft, steps);
  if (draft.has(MODULES_TXT)) writeVendor(draft, await planVendor(draft, depot));
  return [
    ...rising.map(
      ({ path, version }) => `${path} goes from ${selected.get(path)} to ${version}, as the new release needs.`,
    ),
    ...fresh.map(({ path, version }) => `New dependency: ${path}@${version}.`),
    ...notes,
  ];
}
