import { some } from "../../../base/text.js";
import type { Tree } from "../../../base/tree.js";
import { changesBetween, writeDiff } from "../../../patch/changes.js";
import { parsePatch } from "../../../patch/parse.js";
import { isProgram } from "../../../task/editable.js";
import type { PackageStore } from "../../package-store.js";
import { fit, type UpstreamFix, whyUnusable } from "../fixes.js";
import type { Proposal, Unavailable } from "../proposal.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import { filesIn, releasesFor, suppliedAs } from "./releases.js";

/** All that the program's code gained between the target's release and the first fixed one. */
async function betweenReleases(
  subject: CaseSubject,
  packages: PackageStore,
  { component }: Target,
): Promise<UpstreamFix[]> {
  if (!component) return [];
  const { current, fixed } = releasesFor(subject, packages, component);
  const [next] = fixed;
  if (!current || !next) return [];
  const before = await filesIn(packages, current);
  const changes = [...changesBetween(before, await filesIn(packages, next))].filter(([path]) => isProgram(path));
  const origin = `the changes from ${current.version} to ${next.version}`;
  return [
    {
      origin,
      parts: [
        { patch: parsePatch(writeDiff(before, new Map(changes)), origin), supplied: [current, next].map(suppliedAs) },
      ],
    },
  ];
}

export async function* backports(
  subject: CaseSubject,
  packages: PackageStore,
  tree: Tree,
  target: Target,
  fixes: UpstreamFix[],
  holds: (path: string) => boolean,
): AsyncIterable<Proposal | Unavailable> {
  const all = [...fixes, ...(await betweenReleases(subject, packages, target))];
  const links = subject.advisory?.references.filter(({ type }) => type === "FIX").map(({ url }) => url) ?? [];
  const text = `Supply upstream's fix for ${subject.ids[0]} as a patch that fits ${target.name}.${links.length > 0 ? ` The advisory links to ${some(links, 3)}` : ""}`;
  const need = { kind: "fix", text } as const;
  if (all.length === 0) yield { unavailable: "No upstream fix has been supplied.", need };
  for (const fix of all) {
    const fitted = fit(fix, tree, holds);
    yield fitted.outcome === "applies" ? fitted.proposal : { unavailable: whyUnusable(fix, fitted), need };
  }
}
