import { some } from "../../base/text.js";
import { Unbuilt } from "../../projects/baseline.js";
import type { OpenProject } from "../../projects/open-project.js";
import { isOpen, orderFor, withoutNames } from "../../projects/order.js";
import { describeRuntime } from "../../projects/runtime.js";
import { flawIn } from "../../projects/upgrade.js";
import type { Need } from "../shapes.js";
import type { CaseSubject } from "./subject.js";

const EXPORT_ADVICE = "Run `cofferdam request export` to ask for all that it lacks.";

/**
 * Adds the project's package order to a need. Undefined where a bundle could supply nothing new:
 * the site's mirrors have been asked already, or an earlier bundle has answered the same order.
 */
export async function withOrder(subject: CaseSubject, open: OpenProject, need: Need): Promise<Need | undefined> {
  const { project, outline, runtime } = open;
  const storedPackages = subject.projects.storedPackages;
  if (!(await open.lacksRuntime()) && (!open.index || open.index.upstream)) return undefined;
  const ownImage = !!open.source.settings.image;
  const missed = [...(open.index?.missed.values() ?? [])];
  const flaw = flawIn(subject.advisory?.affected ?? [], project);
  const { order, private: possiblyPrivate } = orderFor(storedPackages, {
    project,
    outline,
    runtime,
    ownImage,
    flaw,
    missed,
  });
  if (!isOpen(storedPackages, order)) return undefined;
  const publicOnly = withoutNames(order, (name) => possiblyPrivate.includes(name));
  const privateAdvice = `Requests leave out ${some(publicOnly.withheld, 20)}, which may be private. Bring those in as packages, as installed dependencies or by a mirror; if they are public, export with --include-private.`;
  const advice = [
    ...(isOpen(storedPackages, publicOnly.order) ? [EXPORT_ADVICE] : []),
    ...(publicOnly.withheld.length > 0 ? [privateAdvice] : []),
  ].join(" ");
  return { ...need, text: `${need.text} ${advice}`, order, private: possiblyPrivate };
}

/** What keeps a project from being installed, built or tested, and what would help. */
export async function needToBuild(
  subject: CaseSubject,
  open: OpenProject | undefined,
  unbuilt: Unbuilt,
  what = "built and tested as it is",
): Promise<Need> {
  const title = (open?.title ?? "the project").replace(/^t/, "T");
  const problem = `${title} cannot be ${what}: ${unbuilt.message}.`;
  const output = unbuilt.output || undefined;
  const settings =
    "Set the source's build and test commands, its system packages or its image, as `cofferdam source commands` does.";
  if (!open || unbuilt.stage === "no tests") return { kind: "commands", text: `${problem} ${settings}`, output };

  const refused = open.refusedPackages(unbuilt.output);
  if (refused.length > 0) {
    const text = `${problem} Its lockfile gives another hash for ${some(refused, 20)}, which was refused. Remove the stored file, and supply the right one.`;
    return { kind: "package", text, output };
  }
  const lacking = open.lackingPackages();
  const lacksRuntime = await open.lacksRuntime();
  const lacks = [
    ...(lacksRuntime && unbuilt.stage !== "runtime"
      ? [`Its runtime (${describeRuntime(open.runtime)}) is not here.`]
      : []),
    ...(lacking.length > 0 ? [`The package store lacks ${some(lacking, 20)}.`] : []),
  ];
  const need: Need = { kind: "dependencies", text: [problem, ...lacks].join(" "), output };
  const ordered = lacksRuntime || lacking.length > 0 ? await withOrder(subject, open, need) : undefined;
  // The tool's complaint would only repeat the list, as if it had tried the real registry.
  if (ordered) return { ...ordered, output: undefined };
  const hosts = [...open.registry.refusedHosts];
  const reached = hosts.length > 0 ? [`It tried to reach ${some(hosts)}, and the sandbox has no network.`] : [];
  const advice =
    lacking.length > 0
      ? `No registry had those: supply them as packages, if the project needs them. ${settings}`
      : settings;
  return {
    kind: lacking.length > 0 ? "dependencies" : "commands",
    text: [need.text, ...reached, advice].join(" "),
    output,
  };
}

export const noProject = (): Unbuilt =>
  new Unbuilt("no tests", { message: "no package manager or build system was recognised in it", output: "" });

/** If one project needs a bundle, add the other projects' orders too, to save a second transfer. */
export async function withOtherOrders(subject: CaseSubject, needs: Need[], projects: OpenProject[]): Promise<Need[]> {
  const all = [...needs];
  if (!needs.some(({ order }) => order)) return all;
  for (const open of projects) {
    const need = await withOrder(subject, open, {
      kind: "dependencies",
      text: `The flaw may also touch ${open.title}.`,
    });
    if (need && !all.some(({ order }) => order?.ids[0] === need.order?.ids[0])) all.push(need);
  }
  return all;
}
