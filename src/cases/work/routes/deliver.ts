import { some } from "../../../base/text.js";
import { file, type Tree, under, within } from "../../../base/tree.js";
import type { Component } from "../../../ecosystems/component.js";
import { ToolFailure } from "../../../ecosystems/ecosystem.js";
import { BACKPORTS_FOLDER, type BackportRecord, backportsIn, RECORD } from "../../../ecosystems/inventory/backports.js";
import { distinct } from "../../../ecosystems/locked.js";
import type { Vendoring } from "../../../ecosystems/vendoring.js";
import { changesBetween, withChanges, writeDiff } from "../../../patch/changes.js";
import { parsePatch } from "../../../patch/parse.js";
import { remnantsOf } from "../../../patch/remnants.js";
import { Unbuilt } from "../../../projects/baseline.js";
import type { OpenProject } from "../../../projects/open-project.js";
import { declaredBy } from "../../../projects/upgrade.js";
import { isAside } from "../../../task/editable.js";
import type { Proposal, SourceVersion } from "../proposal.js";
import type { CaseSubject } from "../subject.js";

/** A dependency's release, on its way into the project's tree. */
export interface Delivery {
  open: OpenProject;
  vendoring: Vendoring;
  /** From the source's root. */
  folder: string;
  files: Tree;
  record: BackportRecord;
}

/** A release that has a backport already gains the next one in the same folder. Throws a `ToolFailure`. */
export async function deliveryFor(
  open: OpenProject,
  vendoring: Vendoring,
  component: Component,
  tree: Tree,
): Promise<Delivery> {
  const { ecosystem, name, version } = component;
  if (version === null || !open.index) throw new ToolFailure("no file settles its version");
  const slug = name
    .replace(/^@|^[\w.]+\.\w+\//g, "")
    .replace(/[^\w.-]+/g, "-")
    .toLowerCase();
  const folder = open.project.files.path(`third-party/${slug}-${version.replace("+", "-")}`);
  const earlier = backportsIn(tree).find((each) => each.folder === folder);
  if (!earlier && within(folder, tree).size > 0) throw new ToolFailure(`${folder} is there already`);
  const files = earlier ? within(folder, tree) : await vendoring.filesOf(open.index, { name, version });
  return {
    open,
    vendoring,
    folder,
    files,
    record: { format: 1, ecosystem, name, version, fixes: earlier?.recorded ?? [] },
  };
}

/** Why the release may still have the flaw once it has the changes. */
function doubtsAbout({ files, vendoring, record: { name } }: Delivery, { changes, lacking = [] }: Proposal): string[] {
  const after = withChanges(files, changes);
  const isOther = (path: string): boolean => !changes.has(path) && !isAside(path);
  const remnants = remnantsOf([parsePatch(writeDiff(files, changes), "the backport")], after, isOther);
  const unfixed = distinct([...remnants, ...(vendoring.otherBuilds?.(after, [...changes.keys()]) ?? [])]);
  // A repository also has tools, in folders that no release ships.
  const tops = new Set(["", "src/", "lib/", ...[...files.keys()].map(topFolderOf)]);
  const unplaced = lacking.filter((path) => tops.has(topFolderOf(path)));
  return [
    ...(unfixed.length > 0
      ? [`The flaw may remain in ${some(unfixed)} of ${name}, which the fix does not change.`]
      : []),
    ...(unplaced.length > 0
      ? [`The flaw may remain where this release of ${name} keeps the code of ${some(unplaced)}.`]
      : []),
  ];
}

const topFolderOf = (path: string): string => /^[^/]+\//.exec(path)?.[0] ?? "";

/** Turns changes to the release's files into changes to the source. Throws a `ToolFailure`. */
export async function deliver(
  subject: CaseSubject,
  { tree, resolutions }: SourceVersion,
  delivery: Delivery,
  proposal: Proposal,
): Promise<Proposal> {
  const { open, vendoring, folder, files, record } = delivery;
  const { project } = open;
  const doubts = doubtsAbout(delivery, proposal);
  const patch = `${subject.ids[0].replace(/[^\w.-]/g, "-")}.patch`;
  const fix = { ids: subject.ids, patch, isWhole: proposal.upstream && doubts.length === 0 };
  const fixes = [...record.fixes.filter((each) => each.patch !== patch), fix];
  const patched = new Map(withChanges(files, proposal.changes))
    .set(`${BACKPORTS_FOLDER}/${patch}`, file(writeDiff(files, proposal.changes)))
    .set(RECORD, file(`${JSON.stringify({ ...record, fixes }, null, 2)}\n`));
  const outside = [...tree].filter(([path]) => !path.startsWith(`${folder}/`));
  const withFolder = new Map([...outside, ...under(folder, patched)]);

  const environment = await open.environment();
  if (environment instanceof Unbuilt) throw environment;
  const workspace = await open.openWorkspace(environment, subject.projects.withDependencies(withFolder));
  try {
    const resolved = resolutions.get(project)?.releases;
    workspace.index.isLocking = true;
    await vendoring.adopt(workspace, record, project.files.name(folder), [
      ...(resolved ?? []),
      ...declaredBy(project, tree),
    ]);
    workspace.index.isLocking = false;
    const adopted = await workspace.changes(tree);
    const resolution = resolved && (await project.manager.resolverFor?.(project)?.(workspace));
    return {
      ...proposal,
      changes: new Map([...changesBetween(tree, withFolder), ...adopted]),
      detail: `${proposal.detail} The fixed ${record.name} ${record.version} is in ${folder}, and its change in ${BACKPORTS_FOLDER}/${patch} there.`,
      doubts,
      resolves: new Map(resolution ? [[project, resolution]] : []),
      bringsRelease: true,
    };
  } finally {
    workspace.index.isLocking = false;
    await workspace.close();
  }
}
