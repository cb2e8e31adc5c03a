import { stripVTControlCharacters } from "node:util";
import { XMLParser, XMLValidator } from "fast-xml-parser";

export interface TestResult {
  /** Names may repeat, so tests are compared by how many of each name pass. */
  name: string;
  status: "passed" | "failed" | "skipped";
  /** The heading above it, to help a reader find it. */
  section?: string;
  /** What the runner said of its failure. */
  failure?: string;
}

const FAILURE_CHARACTERS = 4000;

export interface TestReport {
  tests: TestResult[];
  /** False when the run broke off: no plan, fewer tests than planned, a bail-out, or XML that is cut short. */
  complete: boolean;
}

const TEST_POINT = /^(not )?ok\b *\d* *(?:- *)?(.*)$/;

/**
 * TAP libraries stop at the first closing plan, so they miss the second of two test programs, and any failure after
 * a plan that patched code printed. Here every result line counts, wherever it stands.
 */
export function parseTap(text: string): TestReport {
  const tests: TestResult[] = [];
  const headings: { depth: number; text: string }[] = [];
  let plans = 0;
  let planned = 0;
  let seen = 0;
  let bailed = false;
  let afterResult = false;
  let explaining = false;
  let diagnosticsDepth = Number.POSITIVE_INFINITY;

  for (const raw of stripVTControlCharacters(text).split("\n")) {
    const line = raw.trim();
    const depth = raw.length - raw.trimStart().length;
    if (line === "") continue;
    const last = tests.at(-1);
    if (last?.status === "failed" && depth > 0 && !TEST_POINT.test(line) && !/^(# Subtest|1\.\.\d)/.test(line))
      last.failure = `${last.failure ?? ""}${line}\n`.slice(0, FAILURE_CHARACTERS);
    if (depth >= diagnosticsDepth && !(line === "..." && depth === diagnosticsDepth)) continue;
    diagnosticsDepth = afterResult && line === "---" && depth > 0 ? depth : Number.POSITIVE_INFINITY;
    const result = TEST_POINT.exec(line);
    const plan = depth === 0 && /^1\.\.(\d+)/.exec(line);
    afterResult = result !== null;
    bailed ||= /^Bail out!/i.test(line);
    if (plan) {
      plans = plans + 1;
      planned = planned + Number(plan[1]);
    }
    // Comments right below a failure explain it, and are not headings.
    explaining = result ? result[1] !== undefined : explaining && /^#(?! *Subtest:)/.test(line);
    if (line.startsWith("#") && !explaining) {
      while ((headings.at(-1)?.depth ?? -1) >= depth) headings.pop();
      headings.push({ depth, text: line.replace(/^# *(Subtest: )?/, "") });
    }
    if (!result) continue;
    const [title = "", directive = ""] = (result[2] ?? "").split(/(?<!\\)#/);
    const isSkipped = result[1] ? /^ *todo/i.test(directive) : /^ *skip/i.test(directive);
    const parents = headings.filter((heading) => heading.depth < depth).map((heading) => heading.text);
    const name = [...parents, title.trim() || "(unnamed)"].join(" > ");
    const outcome = result[1] ? "failed" : "passed";
    tests.push({ name, status: isSkipped ? "skipped" : outcome, section: headings.at(-1)?.text });
    if (depth === 0) seen++;
  }
  return { tests, complete: !bailed && plans > 0 && planned === seen };
}

/** For output that may not be TAP at all. Without a plan or a numbered result, a line that says "ok" is no test. */
export function tapTestsIn(printed: string): TestResult[] {
  const isTap = /^[ \t]*(1\.\.\d|(not )?ok \d)/m.test(stripVTControlCharacters(printed));
  return isTap ? parseTap(printed).tests : [];
}

const GO_STATUS = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;

/** The output of `go test -v`. Each package ends with a line of its own, after its last result. */
export function parseGoTest(text: string): TestReport {
  const tests: TestResult[] = [];
  let complete = false;
  for (const line of text.split(/\r?\n/)) {
    const [, status, name = ""] = /--- (PASS|FAIL|SKIP): (\S+) \(\d/.exec(line) ?? [];
    if (status) tests.push({ name, status: GO_STATUS[status as keyof typeof GO_STATUS] });
    if (status || line.startsWith("=== RUN")) complete = false;
    else if (line === "PASS" || line === "FAIL") complete = true;
  }
  return { tests, complete };
}

type Element = Record<string, unknown>;

function* testCases(node: unknown): Iterable<Element> {
  if (typeof node !== "object" || node === null) return;
  for (const [key, child] of Object.entries(node)) {
    if (key === "testcase") yield* [child].flat().map((one) => (typeof one === "object" ? one : {}) as Element);
    else yield* testCases(child);
  }
}

function failureIn(element: unknown): string {
  const parts = typeof element === "object" ? (element as Element) : { "#text": element };
  return String(parts["#text"] || parts["@_message"] || "")
    .trim()
    .slice(0, FAILURE_CHARACTERS);
}

export function parseJunit(xml: string): TestReport {
  let root: unknown;
  try {
    // Entities stay as they are written: names are only compared, and the file comes from untrusted code.
    if (XMLValidator.validate(xml) === true)
      root = new XMLParser({ ignoreAttributes: false, processEntities: false }).parse(xml);
  } catch {
    root = undefined;
  }
  const tests = [...testCases(root)].map((test): TestResult => {
    const name = [test["@_classname"], test["@_name"]].filter(Boolean).join(" > ");
    if ("failure" in test || "error" in test || test["@_status"] === "fail") {
      const failure = failureIn(test.failure ?? test.error);
      return { name, status: "failed", ...(failure && { failure }) };
    }
    const notRun = "skipped" in test || test["@_status"] === "notrun" || test["@_status"] === "disabled";
    return { name, status: notRun ? "skipped" : "passed" };
  });
  return { tests, complete: root !== undefined };
}
