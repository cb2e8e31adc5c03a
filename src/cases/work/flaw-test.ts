import { sha256 } from "../../base/hash.js";
import { clip } from "../../base/text.js";
import { file } from "../../base/tree.js";
import { writeTest } from "../../episode/test-writer.js";
import type { Changes } from "../../patch/changes.js";
import type { FoundProof } from "../../proofs/shapes.js";
import { describeEnd, type Outcome, outputOf, succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { rewriteTask } from "../../task/rewrite.js";
import { type TestKind, testKindOf } from "../../task/test-kinds.js";
import { type Candidate, withCandidate } from "../../verifier/candidate.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { CaseResult } from "../shapes.js";
import type { ModelAccess } from "./model-access.js";
import { narrator } from "./model-access.js";
import type { TaskRunner } from "./task-runner.js";

const SECONDS = 120;
const NO_TESTS_HERE = "A test of the flaw cannot be run in this project's language.";
const FAILED = "THE TEST OF THE FLAW FAILED";

/** A script that fails an assertion while the flaw is there. */
export interface FlawTest {
  author: "model" | "analyst";
  kind: TestKind;
  code: string;
  /** What it printed on the unpatched source. */
  before: string;
}

/** Writes the test outside /src and compiles it. */
const setUp = ({ name, compile }: TestKind, code: string): string =>
  [`mkdir -p /tmp/flaw && printf %s ${quote(code)} >/tmp/flaw/${name}`, compile].filter(Boolean).join(" && ");

export function runTestOn(
  candidate: Candidate,
  { kind, code }: Pick<FlawTest, "kind" | "code">,
  onceCompiled = "true",
): Promise<Outcome> {
  return candidate.work({ script: `${setUp(kind, code)} && ${onceCompiled} && ${kind.run}`, seconds: SECONDS });
}

/** With no changes, on the unpatched build. */
export function runTest(project: Prepared, test: Pick<FlawTest, "kind" | "code">, changes?: Changes): Promise<Outcome> {
  return withCandidate(project, changes ? undefined : project.snapshot, async (candidate) => {
    const built = changes && (await candidate.build(changes, project.task.limits.build_seconds));
    if (built && !succeeded(built)) return built;
    return runTestOn(candidate, test);
  });
}

/** A test that cannot start fails too, and shows nothing. */
async function tryTest(project: Prepared, kind: TestKind, code: string): Promise<{ output: string; problem?: string }> {
  const outcome = await runTest(project, { kind, code });
  const output = clip(outputOf(outcome), 4000);
  if (succeeded(outcome)) return { output, problem: "it passes on the unfixed code" };
  if (outcome.stopped || !kind.assertion.test(outputOf(outcome)))
    return { output, problem: `it ${describeEnd(outcome)} without failing an assertion` };
  return { output };
}

export async function analystsTest(
  project: Prepared,
  code: string,
): Promise<FlawTest | { problem: string; output: string }> {
  const kind = testKindOf(project.task);
  if (!kind) return { problem: NO_TESTS_HERE, output: "" };
  const { output, problem } = await tryTest(project, kind, code);
  return problem
    ? { problem: `${problem}. ${kind.advice}`, output }
    : { author: "analyst", kind, code, before: output };
}

/** The test, or why there is none. */
export async function modelsTest(
  model: ModelAccess,
  project: Prepared,
  description: string,
  isEditable: (path: string) => boolean,
): Promise<FlawTest | string> {
  const kind = testKindOf(project.task);
  if (!kind) return NO_TESTS_HERE;
  const opened = await model.open();
  if (typeof opened === "string") return opened;
  model.note({
    kind: "step",
    text: "There is no reproducer, so the model tries to write a test that fails before the fix",
  });
  const written = await writeTest({
    task: { ...project.task, description, isEditable },
    kind,
    model: opened.model,
    seed: model.seed,
    emit: narrator(model),
    signal: model.signal,
    async tryOut(code) {
      const tried = await tryTest(project, kind, code);
      model.note({
        kind: "check",
        status: tried.problem ? "failed" : "passed",
        text: `the model's test: ${tried.problem ?? "it fails on the unfixed code"}`,
        detail: tried.output || undefined,
      });
      return tried;
    },
  });
  return typeof written === "string" ? written : { author: "model", kind, ...written };
}

/** The project with the test as its reproducer. Any failure of the test counts as the flaw. */
export function withTest(
  runner: TaskRunner,
  advisory: string,
  project: Prepared,
  { kind, code }: FlawTest,
): Promise<Prepared | string> {
  const { build, folder, limits } = project.task;
  const input = { name: kind.name, bytes: Buffer.from(code) };
  const tested = rewriteTask(project.task, {
    folder: `${folder}test ${sha256(advisory)}`,
    limits: { ...limits, input_seconds: SECONDS },
    public: new Map([[kind.name, file(code)]]),
    build: [build && `{ ${build}\n}`, setUp(kind, code)].filter(Boolean).join(" && "),
    reproducer: {
      run: `: {input}; { ${kind.run}; } || { echo; echo ${FAILED}; exit 1; }`,
      input,
      failsWith: new RegExp(`^${FAILED}`, "m"),
    },
  });
  return runner.prepare(tested, "the test of the flaw", project.sandboxes);
}

/** How the test fares after `changes` to the source. */
export async function outcomeOf(
  project: Prepared,
  test: FlawTest,
  changes: Changes,
): Promise<Pick<CaseResult, "test" | "notProved">> {
  const outcome = await runTest(project, test, changes);
  const { author, kind, code, before } = test;
  const after = succeeded(outcome) ? "passed" : `failed:\n${clip(outputOf(outcome), 4000)}`;
  const doubt = succeeded(outcome)
    ? "The model's own test fails before the patch and passes after it. Nothing shows that it tests this flaw."
    : "The model's test still fails after the patch. Either the test is wrong or the fix is incomplete.";
  return { test: { author, name: kind.name, code, before, after }, notProved: author === "model" ? [doubt] : [] };
}

export function asProof({ kind, code, before }: FlawTest, source: string): FoundProof {
  return {
    author: "model",
    ecosystem: "",
    package: source,
    fixed: "",
    origin: `a case on ${source}`,
    file: kind.name,
    function: kind.name,
    seconds: SECONDS,
    cases: [{ name: kind.name, position: 0, failure: before }],
    code,
    commit: null,
    isTied: false,
    reason: "It fails before a patch and passes after it. Only a reader can tell that it is about this flaw.",
  };
}
