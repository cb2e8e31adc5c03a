import { escapeRegExp } from "../../base/text.js";
import { quote } from "../../sandbox/transfer.js";
import type { Suite } from "../../task/schema.js";
import type { Expectation } from "../../verifier/suite.js";

/** A test's own name, without those of the groups around it, as a pattern. */
export const titlePattern = (name: string): string => escapeRegExp(name.split(" > ").at(-1) ?? "");

/**
 * The project's suite as held-out tests, all of which must pass. Those that fail on the original too are struck from
 * its report, since no fix could make them pass.
 */
export function asHeldOut({ run, report }: Suite, { mayFail, mustSucceed }: Expectation): Suite {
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
