import { XMLParser, XMLValidator } from "fast-xml-parser";
import { Fault, messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { readCycloneDx } from "./cyclonedx.js";
import { idsIn, mistypedReason } from "./ids.js";
import { Collector, type Report } from "./report.js";
import { readSarif } from "./sarif.js";
import { readGrype, readOsvScanner, readTrivy } from "./scanners.js";
import { fromTagValue, readSpdx, readSpdx3 } from "./spdx.js";
import { layoutOf, readTable } from "./table.js";
import { limitPieces, textOf } from "./text.js";
import { at, listAt, textAt, textsIn } from "./values.js";

export type { Report, Reported } from "./report.js";
export { REPORT_LIMIT } from "./text.js";

/** The XML parser is many times slower than the JSON one. */
const XML_LIMIT = 32 * 2 ** 20;
const ADVICE =
  "Supply the whole JSON report of Trivy, Grype or OSV-Scanner, CycloneDX, SPDX, SARIF, a CSV file, or a list of ids.";

const has = (value: unknown, ...keys: string[]): boolean => keys.every((key) => at(value, key) !== undefined);
const isListOf = (value: unknown, key: string): boolean =>
  value === null || (Array.isArray(value) && value.every((item) => has(item, key)));

const JSON_FORMATS: [
  format: string,
  fits: (value: unknown) => boolean,
  read: (value: unknown, out: Collector) => void,
][] = [
  ["cyclonedx", (it) => textAt(it, "bomFormat") === "CycloneDX", readCycloneDx],
  ["spdx", (it) => textAt(it, "spdxVersion")?.startsWith("SPDX-2") === true, readSpdx],
  ["spdx", (it) => has(it, "@graph") && textsIn(listAt(it, "@context")).some((url) => url.includes("spdx")), readSpdx3],
  [
    "sarif",
    (it) => isListOf(at(it, "runs"), "results") || (has(it, "version") && isListOf(at(it, "runs"), "tool")),
    readSarif,
  ],
  [
    "trivy",
    (it) => has(it, "SchemaVersion") && ["ArtifactName", "ArtifactType", "Results"].some((key) => has(it, key)),
    readTrivy,
  ],
  ["trivy", (it) => has(it, "ClusterName") || isListOf(at(it, "Results") ?? it, "Target"), readTrivy],
  [
    "grype",
    (it) => Array.isArray(at(it, "matches")) && (has(it, "descriptor") || isListOf(at(it, "matches"), "artifact")),
    readGrype,
  ],
  ["osv-scanner", (it) => isListOf(at(it, "results"), "packages") && !has(it, "errors"), readOsvScanner],
  [
    "list",
    (it) => Array.isArray(it) && it.every((id) => typeof id === "string"),
    (it, out) => readList(textsIn(listAt(it)).join("\n"), out),
  ],
];

function readJson(text: string, out: Collector): string {
  limitPieces(text, "json");
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`its JSON is cut short or damaged (${messageOf(error)})`);
  }
  // An attestation wraps its SBOM.
  const report = has(value, "predicateType") ? at(value, "predicate") : value;
  const [format, , read] = JSON_FORMATS.find(([, fits]) => fits(report)) ?? [];
  if (!format || !read) throw new Error("it is JSON of no known kind");
  read(report, out);
  return format;
}

function readXml(text: string, out: Collector): string {
  if (text.includes("<!ENTITY")) throw new Error("it declares XML entities, which no SBOM needs");
  if (text.length > XML_LIMIT) throw new RangeError("it is XML of more than 32 MiB");
  limitPieces(text, "xml");
  const valid = XMLValidator.validate(text);
  if (valid !== true) throw new Error(`its XML is cut short or damaged (line ${valid.err.line}: ${valid.err.msg})`);
  const parser = new XMLParser({
    ignoreAttributes: (name) => !["bom-ref", "ref", "name", "type"].includes(name),
    attributeNamePrefix: "",
    removeNSPrefix: true,
    parseTagValue: false,
    htmlEntities: true,
    maxNestedTags: 200,
  });
  const bom = at(parser.parse(text), "bom");
  if (bom === undefined) throw new Error("it is XML, but not CycloneDX");
  readCycloneDx(bom, out);
  return "cyclonedx";
}

function readList(text: string, out: Collector): string {
  let [line, isEmpty] = [1, true];
  for (const [piece] of text.matchAll(/\r\n?|\n|[^\r\n]+/g)) {
    if (/^[\r\n]/.test(piece)) line++;
    else {
      const { ids, mistyped } = idsIn(piece);
      for (const advisory of ids) out.finding(`line ${line}`, { advisory });
      for (const near of mistyped) out.skip(`line ${line}`, mistypedReason(near));
      isEmpty &&= ids.length + mistyped.length === 0;
    }
  }
  if (isEmpty) throw new Error("it holds no advisory's id, such as CVE-2021-44228");
  return "list";
}

function readText(text: string, out: Collector): string {
  const start = text.trimStart();
  if (!start) throw new Error("it is empty");
  if (/^(\{|\[\s*([[{"]|\]\s*$|$)|null\s*$)/.test(start)) return readJson(start, out);
  if (/^<([?!]|[a-z][\w:.-]*[\s>/])/i.test(start) && !/^<(cve|ghsa)-/i.test(start)) return readXml(start, out);
  limitPieces(text, "lines");
  if (/^SPDXVersion: ?SPDX-2/m.test(start.slice(0, 2 ** 16))) {
    readSpdx(fromTagValue(start), out);
    return "spdx";
  }
  const layout = layoutOf(text);
  // A line of JSON can pass for a header, but a table's cells may hold JSON.
  if (/(^[ \t]{0,40}|\{)"[\w$@-]{1,60}": ?[[{"\d]/m.test(layout ? text.slice(0, layout.end) : text))
    throw new Error("it is a part of a JSON report, or has other text before one");
  if (!layout) return readList(text, out);
  limitPieces(text, "cells");
  readTable(text, layout, out);
  return "csv";
}

/** Reads a scanner's report, an SBOM, a table or a list of ids. Only the content tells which it is. */
export function readFindings(bytes: Buffer, name: string): Report {
  try {
    const out = new Collector();
    return out.report(readText(textOf(bytes), out));
  } catch (error) {
    const advice = error instanceof RangeError ? "Split it into smaller reports." : ADVICE;
    throw new Fault(
      "input_malformed",
      `${oneLine(name, 400)} cannot be read: ${oneLine(messageOf(error), 400)}. ${advice}`,
    );
  }
}
