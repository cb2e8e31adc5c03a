import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import type { Failure, TestSuite } from "../../task/schema.js";
import { allowance } from "../../verifier/allowance.js";
import type { Candidate } from "../../verifier/candidate.js";
import { sanitizerCrashIn } from "../../verifier/crashes.js";
import { dataOf } from "../../verifier/derive/sample.js";
import { signatureOf, uncured } from "../../verifier/faults.js";
import type { SuiteRun } from "../../verifier/suite.js";
import { Dropped } from "../dropped.js";
import { titlePattern } from "./held-out.js";
import type { OriginalBuild } from "./original.js";
import { failureIn, symptomOf, type Witness } from "./witness.js";

const FAILED = "The tests failed with status";
const RUN = "sh {input}";

/** A reproducer cannot write in /src, and most suites do. */
function scriptFor({ run, report }: TestSuite): string {
  const path = report.kind === "junit" && `./${quote(report.path)}`;
  return [
    "# Runs the project's tests in a copy of the built tree.",
    "cp -a /src /tmp/tree && cd /tmp/tree || exit 127",
    `CTEST_OUTPUT_ON_FAILURE=1 sh -c ${quote(run.trim())} || printf '\\n%s %s\\n' '${FAILED}' $?`,
    ...(path ? [`cat ${path} ${path}/*.xml 2>/dev/null`] : []),
    "exit 0\n",
  ].join("\n");
}

/** What a report holds when one test fails. */
function failureOf({ report }: TestSuite, name: string): RegExp {
  const title = titlePattern(name);
  if (report.kind === "go") return new RegExp(`--- FAIL: ${title} `, "m");
  if (report.kind !== "junit") return new RegExp(`^\\s*not ok\\b.* ${title}\\s*(#|$)`, "m");
  return new RegExp(`<testcase\\b[^>]* name="${title}"[^>]*(?<!/)>\\s*<(failure|error)`, "m");
}

/** Makes a reproducer of a suite that a mutant fails. It names one failing test where the report allows. */
export async function failingTests(original: OriginalBuild, mutant: Candidate, failed: SuiteRun): Promise<Witness> {
  const { task, build, tests } = original;
  const input = { name: "tests.sh", bytes: Buffer.from(scriptFor(task.regression)) };
  const seconds = allowance(tests.seconds, task.limits.test_seconds);
  const run = (candidate: Candidate): Promise<Outcome> => candidate.feed(RUN, input, false, { seconds });
  const before = await run(build);
  const after = await run(mutant);
  if (after.stopped) throw new Dropped("tests_hang");

  const passing = new Set(tests.mustPass.map(([name]) => name));
  const broken = (failed.report?.tests ?? []).filter(({ name, status }) => status === "failed" && passing.has(name));
  const reported = sanitizerCrashIn(outputOf(after));
  if (reported && !failureIn(after)) throw new Dropped("no_failure", `only ${reported.kind}`);
  const ways: [Failure, string][] = [
    ["sanitizer", symptomOf(after, "sanitizer")],
    ...broken
      .slice(0, 5)
      .map(({ name }): [Failure, string] => [failureOf(task.regression, name), `a failure of "${name}"`]),
    [new RegExp(`^${FAILED}`, "m"), "a failure"],
  ];
  const shown = ways.filter(([failure]) => signatureOf(after, failure) !== undefined);
  const way = shown.find(([failure]) => !uncured(before, failure));
  if (!way) throw new Dropped(shown.length > 0 ? "original_fails" : "no_failure");
  const [failsWith, symptom] = way;
  const script = { name: input.name, data: dataOf(input.bytes), seconds: Math.max(before.seconds, after.seconds) };
  return { by: "tests", run: RUN, failsWith, variants: [], symptom, ...script };
}
