import { some } from "../base/text.js";
import { type ProjectCommands, ToolFailure } from "../ecosystems/ecosystem.js";
import { type Outcome, outputOf, succeeded } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import type { TestSuite } from "../task/schema.js";
import type { Baseline } from "../verifier/baseline/record.js";
import { testsSetAside, unendedSuites } from "../verifier/baseline/suites.js";
import { compareSuite, expectLike, runSuite, type SuiteRun } from "../verifier/suite.js";
import type { BuildSettings } from "./find.js";
import { BUILD_SECONDS, ENTER, ONLINE, TEST_SECONDS } from "./sandboxes.js";
import { type ProjectWorkspace, toolFailure } from "./workspace.js";

/** How a project was found to build and pass its tests. Every patch is held to the same. */
export interface WorkingBuild {
  build: string;
  regression: TestSuite;
  baseline: Baseline;
}

/** Why a project's tests cannot judge a patch. */
export class Unbuilt extends ToolFailure {
  constructor(
    readonly stage: "runtime" | "install" | "build" | "tests" | "no tests",
    { message, output }: Pick<ToolFailure, "message" | "output">,
  ) {
    super(message, output);
  }
}

export const noTests = (): Unbuilt => new Unbuilt("no tests", { message: "no tests were found in it", output: "" });

/** A source's own commands start at its root, wherever the project lies. */
export function commandsFor(recognised: ProjectCommands[], { build, test }: BuildSettings): ProjectCommands[] {
  const atRoot = (command: string | undefined): string | undefined => command && `cd /src && {\n${command}\n}`;
  if (!build && !test) return recognised;
  // Also try with no build, so that a guessed build command that fails does not block the team's own test command.
  const fallBack = test && !build ? [{}] : [];
  const all: ProjectCommands[] = [...recognised, ...fallBack, ...(recognised.length === 0 ? [{}] : [])];
  const merged = all.map((each) => ({ build: atRoot(build) || each.build, test: atRoot(test) || each.test }));
  return [...new Map(merged.map((each) => [JSON.stringify(each), each])).values()];
}

/** What runners print when they find nothing to run, and succeed. */
const NONE_RAN = /^1\.\.0\b|^\W*(tests 0|0 passing)\b|^No test(s| files) (were )?found/im;
const EXIT_STATUS_ALONE =
  "The test command reports no single test, so only its exit status counts. It may test nothing.";

const inProject = (script: string): string => `${ENTER}; ${ONLINE}\n${script}`;

/** Fails if the package manager writes to the project's own files, as it would for a lockfile that is out of date. */
function failIfManifestsChange(manifests: string[], install: string): string {
  const sums = `cat ${manifests.map((path) => quote(`/src/${path}`)).join(" ")} | sha256sum`;
  const complaint = "The install changed the project's manifests or lockfile.";
  return `before=$(${sums}) && { ${install}; } && { [ "$before" = "$(${sums})" ] || { echo "${complaint}" >&2; false; }; }`;
}

async function firstInstall(workspace: ProjectWorkspace, run: (script: string) => Promise<Outcome>) {
  const { project } = workspace;
  const installs = project.manager.installs(project);
  let failure: ToolFailure | undefined;
  for (const install of installs) {
    const outcome = await run(install);
    if (!succeeded(outcome)) {
      failure ??= toolFailure("the install", outcome);
      continue;
    }
    const changed = [...(await workspace.changes(project.files.tree)).keys()].filter((path) =>
      project.manifests.includes(path),
    );
    const warnings = [
      ...(failure ? [`The project does not install in the usual way, so it was installed by: ${install}`] : []),
      ...(changed.length > 0 ? [`Installing the project changes ${some(changed)}, even before the patch.`] : []),
    ];
    const isFrozen = changed.length === 0 && project.manifests.length > 0;
    return {
      install: isFrozen ? failIfManifestsChange(project.manifests, install) : install,
      seconds: outcome.seconds,
      warnings,
    };
  }
  throw new Unbuilt("install", failure as ToolFailure);
}

/** A second run shows the tests that flake, and those whose names change. */
async function runTestsTwice(run: () => Promise<SuiteRun>, isExitCodeEnough: boolean): Promise<SuiteRun[]> {
  const first = await run();
  const { outcome, report } = first;
  if (!report && succeeded(outcome) && (!isExitCodeEnough || NONE_RAN.test(outputOf(outcome)))) throw noTests();
  const hasPassed = report ? report.tests.some(({ status }) => status === "passed") : succeeded(outcome);
  if (outcome.stopped || !hasPassed) {
    const { message, output } = toolFailure("the test command", outcome);
    throw new Unbuilt("tests", { message: outcome.stopped ? message : `no test passed, and ${message}`, output });
  }
  const second = await run();
  const both = expectLike([first, second]);
  // Some suites cannot run twice in one tree.
  const isRepeatable =
    !second.outcome.stopped &&
    (report ? both.mustPass.length > 0 : compareSuite(second, expectLike([first])).status !== "failed");
  return isRepeatable ? [first, second] : [first];
}

/** Installs, builds and tests the project as it is. Throws `Unbuilt` if that shows nothing to hold a patch to. */
export async function measure(
  workspace: ProjectWorkspace,
  { build, test }: ProjectCommands,
  { hasOwnTest, say }: { hasOwnTest: boolean; say(step: string): void },
): Promise<WorkingBuild> {
  const { sandbox, project } = workspace;
  const { language } = project.manager;
  const run = (script: string): Promise<Outcome> => sandbox.run({ script: inProject(script), seconds: BUILD_SECONDS });
  say("installing its dependencies");
  const { install, seconds, warnings } = await firstInstall(workspace, run);
  if (build) say("building it");
  const built = build ? await run(build) : undefined;
  if (built && !succeeded(built)) throw new Unbuilt("build", toolFailure("the build", built));

  say("running its tests");
  const regression: TestSuite = { run: `${ENTER}\n${test}`, report: { kind: "language", language: language.name } };
  const isExitCodeEnough = hasOwnTest || language.name === "node" || language.name === "c";
  const expected = expectLike(await runTestsTwice(() => runSuite(sandbox, regression, TEST_SECONDS), isExitCodeEnough));
  const baseline: Baseline = {
    buildSeconds: seconds + (built?.seconds ?? 0),
    rebuildable: false,
    keepExtension: true,
    controls: [],
    variants: [],
    behaviour: [],
    regression: expected,
    warnings: [
      ...warnings,
      ...(expected.mustPass.length === 0 ? [EXIT_STATUS_ALONE] : []),
      ...testsSetAside(expected),
      ...unendedSuites({ test: expected }),
    ],
  };
  return {
    build: inProject([`{ ${install}; }`, ...(build ? [`{ ${build}; }`] : [])].join(" &&\n")),
    regression,
    baseline,
  };
}
