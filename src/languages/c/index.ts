import type { Language } from "../language.js";
import { parseJunit, type TestResult, tapTestsIn } from "../reports.js";
import { C_RUNNER } from "./runner.js";

const AUTOMAKE_STATUS: Record<string, TestResult["status"]> = { PASS: "passed", SKIP: "skipped", XFAIL: "skipped" };

function parseAutomake(text: string): TestResult[] {
  return [...text.matchAll(/^(PASS|FAIL|ERROR|SKIP|XFAIL|XPASS): (.+)$/gm)].map(([, status = "", name = ""]) => ({
    name,
    status: AUTOMAKE_STATUS[status] ?? "failed",
  }));
}

export const C: Language = {
  name: "c",
  runner: C_RUNNER,
  code: /\.(c|cc|cpp|cxx|h|hpp)$/,
  runtimeOf: () => ({ programs: [], suitsToolchain: true }),
  environment: [],
  readTests: ({ printed, reports }) => [
    ...reports.flatMap((report) => parseJunit(report).tests),
    ...parseAutomake(printed),
    ...tapTestsIn(printed),
  ],
};
