import { MISSING_NAME } from "../languages/missing-names.js";
import type { FileRun } from "./drivers/driver.js";

const ERROR_LINE = /\b\w*(Error|Exception): .{1,200}/;

/** One case of a test, with its place among its file's. */
export interface TestPlace {
  name: string;
  position: number;
}

/** `unfit`: it was skipped, did not compile, or failed for a missing name, and so shows nothing of the code. */
export type TestOutcome = { kind: "passed" } | { kind: "failed" | "unfit"; failure: string };

export const namesIn = ({ tests }: FileRun): string[] => [...new Set(tests.map(({ name }) => name))];

export function outcomeIn(run: FileRun, { name, position }: TestPlace): TestOutcome {
  const results = run.tests.filter((test) => test.name === name);
  const failed = results.find(({ status }) => status === "failed");
  const wasRunning = results.length === 0 && run.cutShort !== undefined && namesIn(run).length === position;
  if (failed || wasRunning) {
    const failure = (failed?.failure ?? run.cutShort ?? "").trim();
    return { kind: MISSING_NAME.test(failure) ? "unfit" : "failed", failure };
  }
  const hasPassed = results.length > 0 && results.every(({ status }) => status === "passed");
  if (hasPassed) return { kind: "passed" };
  const cause = run.printed?.match(ERROR_LINE)?.[0].trim();
  return { kind: "unfit", failure: run.cutShort ?? (cause ? `It did not run: ${cause}` : "It did not run.") };
}

/** The start of a failure, without the places and numbers that differ from one version to the next. */
export function signatureOf(failure: string): string {
  const said = failure
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => /\w/.test(line) && !/^(at |duration_ms|location|Error Trace|\/\S+:\d+$)/.test(line));
  const plain = said
    .slice(0, 3)
    .join(" ")
    .replace(/0x[\da-f]+|\d+|\/[\w./-]+/g, "0");
  return plain.slice(0, 160);
}
