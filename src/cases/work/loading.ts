import { oneLine } from "../../base/text.js";
import type { Changes } from "../../patch/changes.js";
import { LoadWatch } from "../../projects/load-watch.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { withCandidate } from "../../verifier/candidate.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Target } from "./target.js";

// Tests that pass say something about a fix only if they load the code that it changes.

const namesTests = ({ baseline }: Prepared): boolean => baseline.regression.mustPass.length > 0;

export function watchFor(project: Prepared, { component, folder }: Target, changes: Changes): LoadWatch | undefined {
  if (component?.kind === "dependency") return LoadWatch.ofPackage(component.ecosystem, component.name);
  // Named tests may use the source's files through a build, without reading them again, so a watch would miss that.
  if (namesTests(project) || folder === undefined) return undefined;
  const scripts = [...changes.keys()].filter((path) => path.startsWith(folder) && /\.([cm]?js|py)$/.test(path));
  return scripts.length > 0 ? LoadWatch.ofFiles(scripts) : LoadWatch.ofSource();
}

/** Says so if a package that loaded before the patch fails to load after it. */
export async function brokenOnLoad(project: Prepared, watches: LoadWatch[]): Promise<string | undefined> {
  for (const { subject, loadFailure, loadScript } of watches.filter((watch) => watch.loadFailure !== undefined)) {
    const before = await withCandidate(project, project.snapshot, (unpatched) =>
      unpatched.work({ script: loadScript, seconds: project.task.limits.test_seconds }),
    );
    if (succeeded(before))
      return `The new release of ${subject} fails when it is loaded: ${oneLine(loadFailure ?? "", 400)}`;
  }
  return undefined;
}

/** Why the project's tests, which pass, have not tried the fix. Undefined if they may have. */
export function whyUntried(project: Prepared, target: Target, watch: LoadWatch | undefined): string | undefined {
  if (watch?.isLoaded === false) return `The project's test command succeeds, but it never loads ${watch.subject}.`;
  const isUnknown = !watch?.isLoaded && target.component?.kind === "dependency" && !namesTests(project);
  return isUnknown
    ? `The project's test command succeeds, but it reports no test that could have used ${target.component?.name}.`
    : undefined;
}
