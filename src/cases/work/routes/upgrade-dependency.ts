import { packageKey } from "../../../advisories/advisory.js";
import type { Component } from "../../../ecosystems/component.js";
import { type Move, ToolFailure } from "../../../ecosystems/ecosystem.js";
import { SCANNED_ONLY } from "../../../ecosystems/index.js";
import { distinct } from "../../../ecosystems/locked.js";
import { compareVersions } from "../../../ecosystems/versions/compare.js";
import { Unbuilt } from "../../../projects/baseline.js";
import type { OpenProject } from "../../../projects/open-project.js";
import { declaredBy, flawIn, goalsFor, upgradesIn } from "../../../projects/upgrade.js";
import type { Need, Supplied } from "../../shapes.js";
import { needToBuild, withOrder } from "../needs.js";
import type { KnownReleases } from "../other-flaws.js";
import { cleanFirst } from "../other-flaws.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import type { Note } from "../timeline.js";
import { suppliedAs } from "./releases.js";

/** Why no package manager can be asked to upgrade a dependency, if none can. */
export function whyNotUpgradable({ projects }: CaseSubject, { component, fixedIn }: Target): string | undefined {
  if (component?.kind !== "dependency") return undefined;
  const { ecosystem, name, file } = component;
  const goal = fixedIn[0] ? `${fixedIn[0]} or later` : "a fixed release";
  if (ecosystem === "Go" && name === "stdlib")
    return `The flaw is in Go's standard library, so no module's upgrade fixes it. Build with Go ${goal}, and say so in the toolchain line of ${file}.`;
  const manager = SCANNED_ONLY[ecosystem];
  if (manager)
    return `For ${manager} projects, only scanning is supported. Move ${name} to ${goal} with ${manager} itself.`;
  if (!projects.reading(component))
    return `${file} belongs to no project that a package manager installs. Move ${name} to ${goal} by hand.`;
  return undefined;
}

/** Who brought in the releases that an upgrade moves to. */
function suppliersOf({ packages }: KnownReleases, ecosystem: string, moves: Move[]): Supplied[] {
  const files = moves.flatMap(({ name, to }) =>
    packages.releasesOf(ecosystem, name).filter(({ version }) => compareVersions(ecosystem, version, to) === 0),
  );
  return distinct(files.map(suppliedAs));
}

async function noFixedRelease(
  subject: CaseSubject,
  open: OpenProject,
  { name }: Component,
  fixedIn: string[],
): Promise<Unavailable> {
  if (fixedIn.length === 0) return { unavailable: `The advisory names no fixed release of ${name}.` };
  const need: Need = {
    kind: "package",
    text: `Supply the release ${fixedIn[0]} (or a later one) of ${name} as a package.`,
  };
  return { unavailable: need.text, need: (await withOrder(subject, open, need)) ?? need };
}

async function upgradeFailed(
  subject: CaseSubject,
  open: OpenProject,
  { name }: Component,
  failure: ToolFailure,
): Promise<Unavailable> {
  const need = await needToBuild(subject, open, new Unbuilt("install", failure), `moved to a fixed ${name}`);
  return { unavailable: `${open.project.manager.name} could not move ${name}: ${failure.message}.`, need };
}

/** The project's own package manager makes each, the smallest change first. */
export async function* dependencyUpgrades(
  subject: CaseSubject,
  known: KnownReleases,
  { tree, resolutions }: SourceVersion,
  target: Target & { component: Component },
  note: Note,
): AsyncIterable<Proposal | Unavailable> {
  const { component, fixedIn } = target;
  const open = subject.projects.of(target);
  const obstacle = whyNotUpgradable(subject, target);
  if (obstacle || !open?.index)
    return yield { unavailable: `${obstacle}`, need: { kind: "judgement", text: `${obstacle}` } };
  const { project, index } = open;
  const { ecosystem } = component;
  const resolved = resolutions.get(project)?.releases;
  const keyOf = ({ name }: { name: string }): string => packageKey(ecosystem, name);
  const chosen = new Set(resolved?.map(keyOf));
  const current = [
    ...(resolved ?? []),
    ...declaredBy(project, tree).filter((each) => !chosen.has(keyOf(each))),
    component,
  ];
  // A proof may show the flaw in a release that the advisory calls fixed.
  const proved =
    target.trials && component.version
      ? [{ ecosystem, name: component.name, ranges: [], versions: [component.version] }]
      : [];
  const goals = await goalsFor(
    index,
    flawIn([...(subject.advisory?.affected ?? []), ...proved], project, [component]),
    current,
    component.name,
    (versions) =>
      cleanFirst(
        subject,
        known,
        versions.map((version) => ({ ...component, version })),
      ).map(({ version }) => version),
  );
  if (goals.length === 0) return yield noFixedRelease(subject, open, component, fixedIn);
  const environment = await open.environment();
  if (environment instanceof Unbuilt) return yield upgradeFailed(subject, open, component, environment);

  note({ kind: "step", text: `Asking ${project.manager.name} to move ${component.name}` });
  const workspace = await open.openWorkspace(environment, subject.projects.withDependencies(tree));
  try {
    for await (const upgrade of upgradesIn(workspace, { goals, registered: tree, canResolve: !!resolved })) {
      if (upgrade instanceof ToolFailure) return yield upgradeFailed(subject, open, component, upgrade);
      const { changes, moves, resolution } = upgrade;
      const detail = subject.projects.all.length > 1 ? `In ${open.title}: ${upgrade.detail}` : upgrade.detail;
      const resolves = new Map(resolution ? [[project, resolution]] : []);
      yield {
        route: "upgrade",
        changes,
        upstream: true,
        detail,
        notes: [],
        supplied: suppliersOf(known, ecosystem, moves),
        resolves,
      };
    }
  } finally {
    await workspace.close();
  }
}
