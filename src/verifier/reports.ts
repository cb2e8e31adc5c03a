import { XMLParser, XMLValidator } from "fast-xml-parser";
import { Parser, type Result } from "tap-parser";

export interface TestResult {
  /** Names may repeat, so tests are compared by how many of each name pass. */
  name: string;
  status: "passed" | "failed" | "skipped";
  /** The heading above it, to help a reader find it. */
  section?: string;
}

export interface TestReport {
  tests: TestResult[];
  /** False when the run broke off: no plan, fewer tests than planned, a bail-out, or XML that is cut short. */
  complete: boolean;
}

export function parseTap(text: string): TestReport {
  const tests: TestResult[] = [];
  let [planned, seen, bailed] = [undefined as number | undefined, 0, false];
  const listen = (parser: Parser, depth: number): void => {
    let section: string | undefined;
    parser.on("comment", (comment: string) => {
      section = comment.replace(/^#\s*(Subtest: )?/, "").trim();
    });
    parser.on("child", (child: Parser) => listen(child, depth + 1));
    parser.on("assert", (result: Result) => {
      const status = result.skip || (result.todo && !result.ok) ? "skipped" : result.ok ? "passed" : "failed";
      const name = [depth > 0 && parser.fullname, result.name || "(unnamed)"].filter(Boolean).join(" > ");
      tests.push({ name, status, section });
      if (depth === 0) seen++;
    });
  };
  const parser = new Parser();
  listen(parser, 0);
  parser.on("plan", ({ start, end }: { start: number; end: number }) => {
    planned = end - start + 1;
  });
  parser.on("bailout", () => {
    bailed = true;
  });
  parser.end(text);
  return { tests, complete: !bailed && planned === seen };
}

type Element = Record<string, unknown>;

function* testCases(node: unknown): Iterable<Element> {
  if (typeof node !== "object" || node === null) return;
  for (const [key, child] of Object.entries(node)) {
    if (key === "testcase") yield* [child].flat().map((one) => (typeof one === "object" ? one : {}) as Element);
    else yield* testCases(child);
  }
}

export function parseJunit(xml: string): TestReport {
  let root: unknown;
  try {
    // Entities stay as they are written: names are only compared, and the file comes from untrusted code.
    if (XMLValidator.validate(xml) === true) root = new XMLParser({ ignoreAttributes: false, processEntities: false }).parse(xml);
  } catch {
    root = undefined;
  }
  const tests = [...testCases(root)].map((test): TestResult => {
    const name = [test["@_classname"], test["@_name"]].filter(Boolean).join(" > ");
    if ("failure" in test || "error" in test || test["@_status"] === "fail") return { name, status: "failed" };
    const notRun = "skipped" in test || test["@_status"] === "notrun" || test["@_status"] === "disabled";
    return { name, status: notRun ? "skipped" : "passed" };
  });
  return { tests, complete: root !== undefined };
}
