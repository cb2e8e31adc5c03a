import { posix } from "node:path";
import { escapeRegExp } from "../../base/text.js";
import { quote } from "../../sandbox/transfer.js";
import type { TestSuite } from "../../task/schema.js";
import type { Expectation } from "../../verifier/suite.js";

/** A test's own name, without those of the groups around it, as a pattern. */
export const titlePattern = (name: string): string => escapeRegExp(name.split(" > ").at(-1) ?? "");

/**
 * The project's suite as held-out tests, all of which must pass. Those that fail on the original too are struck from
 * its report, since no fix could make them pass.
 */
export function asHeldOut({ run, report }: TestSuite, { mayFail, mustSucceed }: Expectation): TestSuite {
  if (mayFail.length === 0) return { run: mustSucceed ? run : `sh -c ${quote(run)}; true`, report };
  const titles = `(${mayFail.map(([name]) => titlePattern(name).replaceAll("/", "\\/")).join("|")})`;
  if (report.kind === "junit") {
    // sed has no lazy match, so one character stands for the closing tag meanwhile.
    const script = `s/<\\/testcase>/\\x01/g; s/<testcase[^>]* name="${titles}"([^>]*[^/>])?>[^\\x01]*\\x01//g; s/\\x01/<\\/testcase>/g`;
    const strike = `find ./${quote(report.path)} -type f -exec sed -i -z -E ${quote(script)} {} +`;
    return { run: `sh -c ${quote(run)}; ${strike}`, report };
  }
  const script =
    report.kind === "go"
      ? `s/--- FAIL: ${titles} /--- SKIP: \\1 /`
      : `s/^(\\s*not ok( +[0-9]+)?( +-)? +${titles})\\s*(#.*)?$/\\1 # TODO/`;
  return { run: `sh -c ${quote(run)} | sed -E ${quote(script)}`, report };
}

/**
 * Held-out tests that first ask for the original's answers to some inputs. The verifier's own check of behaviour cannot,
 * since it compares with the flawed build. Only hashes enter the sandbox.
 */
export function afterAnswers(
  suite: TestSuite | undefined,
  run: string,
  answers: { path: string; stdoutSha256: string }[],
): TestSuite {
  const checks = answers.map(({ path, stdoutSha256 }) => {
    const copy = `/tmp/input${posix.extname(path)}`;
    const answer = `cat ${path} >${copy} && sh -c ${quote(run.trim().replaceAll("{input}", copy))} >/tmp/answer`;
    return `${answer} && sha256sum </tmp/answer | grep -q ^${stdoutSha256} || { echo 'Another answer to ${path}' >&2; exit 1; }`;
  });
  const rest = suite?.run ?? "echo 'ok 1 - valid inputs have their answers'; echo 1..1";
  return { run: [...checks, rest].join("\n"), report: suite?.report ?? { kind: "tap" } };
}
