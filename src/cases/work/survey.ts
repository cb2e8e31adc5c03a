import type { Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import type { Project, Resolution } from "../../ecosystems/ecosystem.js";
import { isSample } from "../../ecosystems/inventory/format.js";
import { type Inventory, inventory } from "../../ecosystems/inventory/inventory.js";
import { distinct } from "../../ecosystems/locked.js";
import { backportOf, standingOf } from "../../ecosystems/match.js";
import { Unbuilt } from "../../projects/baseline.js";
import { type Installed, installedCopies } from "../../projects/installed.js";
import type { OpenProject } from "../../projects/open-project.js";
import { type Resolutions, withResolutions } from "../../projects/resolved.js";
import type { Task } from "../../task/task.js";
import type { SourceVersion } from "./proposal.js";
import type { CaseSubject } from "./subject.js";
import type { Note } from "./timeline.js";

/** What a source holds and depends on, as far as one advisory goes. */
export interface Survey extends Inventory {
  resolutions: Resolutions;
  /** The projects whose package managers could not be asked. */
  unsettled: Map<OpenProject, Unbuilt>;
}

/** Asking a package manager takes seconds or minutes, so it is asked only where its answer could matter. */
function isWorthResolving({ advisory }: CaseSubject, project: Project, scanned: Inventory): boolean {
  const { manager, manifests, files } = project;
  if (!advisory || !manager.resolverFor?.(project)) return false;
  const standings = scanned.components
    .filter(({ kind, name, file }) => kind === "dependency" && name !== "stdlib" && manifests.includes(file))
    .flatMap((component) => standingOf(advisory, component)?.standing ?? []);
  if (isSample(`${files.folder}/`)) return standings.includes("affected");
  if (standings.some((standing) => standing !== "not_affected")) return true;
  if (!advisory.affected.some(({ ecosystem, name }) => ecosystem === manager.ecosystem && name !== "stdlib"))
    return false;
  // On the JVM, a parent or a plugin can overrule any version that a file states.
  return (
    manager.ecosystem === "Maven" ||
    (standings.length === 0 && scanned.unresolved.some(({ file }) => manifests.includes(file)))
  );
}

export async function survey(subject: CaseSubject, note: Note): Promise<Survey> {
  const { projects, advisory } = subject;
  const scanned = inventory(subject.tree);
  const resolutions = new Map<Project, Resolution>();
  const unsettled: Survey["unsettled"] = new Map();
  for (const project of projects.all.filter((each) => isWorthResolving(subject, each, scanned))) {
    const open = projects.open(project);
    const resolution = await open.resolution();
    if (resolution instanceof Unbuilt) {
      unsettled.set(open, resolution);
      const text = `${open.title} could not be resolved, so its files are read as they stand: ${resolution.message}`;
      note({
        kind: "step",
        status: "skipped",
        text: text.replace(/^t/, "T"),
        detail: resolution.output || undefined,
      });
    } else if (resolution) resolutions.set(project, resolution);
  }
  return { ...withResolutions(scanned, resolutions, advisory?.affected ?? []), resolutions, unsettled };
}

/** The dependencies that the advisory does not clear, in a version of the source that resolves as given. */
export function stillAffected(
  { advisory }: CaseSubject,
  { tree, resolutions }: SourceVersion,
): (Component & { isCertain: boolean })[] {
  const { components } = withResolutions(inventory(tree), resolutions, advisory?.affected ?? []);
  return components.flatMap((component) => {
    const standing =
      advisory && component.kind === "dependency" ? standingOf(advisory, component)?.standing : undefined;
    const hasBackport = advisory && backportOf(advisory, component);
    return standing && standing !== "not_affected" && !hasBackport
      ? { ...component, isCertain: standing === "affected" }
      : [];
  });
}

/** The dependencies on which a known task's reproducer may be tried. */
export function dependenciesLike({ advisory }: CaseSubject, { components }: Inventory, known: Task[]): Component[] {
  if (known.length === 0) return [];
  const libraries = known.flatMap(({ source }) => inventory(source).components.filter(({ kind }) => kind === "self"));
  const isLibrary = (component: Component): boolean =>
    libraries.some(
      ({ ecosystem, name }) => ecosystem === component.ecosystem && name.toLowerCase() === component.name.toLowerCase(),
    );
  return components.filter(
    (each) => each.kind === "dependency" && (isLibrary(each) || (advisory && standingOf(advisory, each))),
  );
}

/** A version of the source with these dependencies' code added, as their projects install it. */
export async function withInstalled(
  { projects }: CaseSubject,
  source: Tree,
  dependencies: Component[],
): Promise<Installed> {
  const whole = projects.withDependencies(source);
  if (dependencies.length === 0) return { tree: whole, placed: [] };
  const tree = new Map(whole);
  const placed: Installed["placed"] = [];
  for (const project of new Set(dependencies.flatMap((each) => projects.reading(each) ?? []))) {
    const names = distinct(dependencies.filter((each) => projects.reading(each) === project).map(({ name }) => name));
    const copies = await installedCopies(projects.open(project), whole, names);
    const isReplaced = (path: string): boolean => copies.placed.some(({ folder }) => path.startsWith(`${folder}/`));
    for (const path of [...tree.keys()].filter((each) => !source.has(each) && isReplaced(each))) tree.delete(path);
    for (const [path, entry] of copies.tree) if (!source.has(path)) tree.set(path, entry);
    placed.push(...copies.placed);
  }
  return { tree, placed };
}
