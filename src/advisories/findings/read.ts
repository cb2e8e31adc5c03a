import { JSONParser } from "@streamparser/json";
import { XMLParser, XMLValidator } from "fast-xml-parser";
import { Fault, messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { itemsIn } from "../formats/items.js";
import { tableIn } from "../import/csv.js";
import { jsonFormatOf, XML_ATTRIBUTES, XML_FORMATS } from "./formats.js";
import { idsOnLine } from "./ids.js";
import { type ParsedReport, ReportBuilder } from "./report.js";
import { fromTagValue, readSpdx } from "./spdx.js";
import { layoutOf, readTable } from "./table.js";
import { limitPieces, textOf } from "./text.js";
import { at } from "./values.js";

export type { ParsedFinding, ParsedReport } from "./report.js";
export { REPORT_LIMIT } from "./text.js";

/** The XML parser is many times slower than the JSON one. */
const XML_LIMIT = 32 * 2 ** 20;
const ADVICE = "Supply a scanner's whole report as JSON, XML, SARIF or CSV, an SBOM, or a list of ids.";

class FeedGiven extends Error {
  constructor() {
    super("it is a feed of advisories, which says nothing of what you run");
  }
}

/** govulncheck writes one value after another, which then read as a list. */
function parseJson(text: string): unknown {
  try {
    if (!/^\{\s*"config"\s*:/.test(text)) return JSON.parse(text);
    const values: unknown[] = [];
    const parser = new JSONParser({ separator: "", paths: ["$"] });
    parser.onValue = ({ value }) => void values.push(value);
    parser.write(text);
    parser.end();
    return values;
  } catch (error) {
    throw new Error(`its JSON is cut short or damaged (${messageOf(error)})`);
  }
}

function readJson(text: string, out: ReportBuilder): string {
  limitPieces(text, "json");
  const value = parseJson(text);
  // An attestation wraps its SBOM.
  const report = at(value, "predicateType") === undefined ? value : at(value, "predicate");
  const format = jsonFormatOf(report);
  if (format) {
    format.read(report, out);
    return format.name;
  }
  if (Array.isArray(report) && report.every((id) => typeof id === "string")) return readList(report.join("\n"), out);
  const [first] = itemsIn(report);
  throw first && first.kind !== "problem" ? new FeedGiven() : new Error("it is JSON of no known kind");
}

function readXml(text: string, out: ReportBuilder): string {
  // CDATA is skipped, since a finding about XML entities may quote a declaration there.
  const markup = text.split("<![CDATA[").map((part, at) => (at === 0 ? part : part.slice(part.indexOf("]]>") + 1)));
  if (markup.some((part) => part.includes("<!ENTITY")))
    throw new Error("it declares XML entities, which no report needs");
  if (text.length > XML_LIMIT) throw new RangeError("it is XML of more than 32 MiB");
  limitPieces(text, "xml");
  const valid = XMLValidator.validate(text);
  if (valid !== true) throw new Error(`its XML is cut short or damaged (line ${valid.err.line}: ${valid.err.msg})`);
  const parser = new XMLParser({
    ignoreAttributes: (name) => !XML_ATTRIBUTES.includes(name),
    attributeNamePrefix: "",
    removeNSPrefix: true,
    parseTagValue: false,
    htmlEntities: true,
    maxNestedTags: 200,
  });
  const document: Record<string, unknown> = parser.parse(text);
  const root = Object.keys(document).find((name) => !name.startsWith("?")) ?? "";
  const format = XML_FORMATS.get(root);
  if (!format) throw new Error(`it is XML of no known kind, which starts with <${root}>`);
  format.read(document[root], out);
  return format.name;
}

function readList(text: string, out: ReportBuilder): string {
  let line = 1;
  let isEmpty = true;
  for (const [piece] of text.matchAll(/\r\n?|\n|[^\r\n]+/g)) {
    if (/^[\r\n]/.test(piece)) line++;
    else {
      const { ids, doubts } = idsOnLine(piece);
      for (const advisory of ids) out.finding(`line ${line}`, { advisory });
      for (const doubt of doubts) out.skip(`line ${line}`, doubt);
      isEmpty &&= ids.length + doubts.length === 0;
    }
  }
  if (isEmpty) throw new Error("it holds no advisory's id, such as CVE-2021-44228");
  return "list";
}

function readText(text: string, out: ReportBuilder): string {
  const start = text.trimStart();
  if (!start) throw new Error("it is empty");
  if (/^(\{|\[\s*([[{"]|\]\s*$|$)|null\s*$)/.test(start)) return readJson(start, out);
  if (/^<([?!]|[a-z][\w:.-]*[\s>/])/i.test(start) && !/^<(cve|ghsa)-/i.test(start)) return readXml(start, out);
  limitPieces(text, "lines");
  if (/^SPDXVersion: ?SPDX-2/m.test(start.slice(0, 2 ** 16))) {
    readSpdx(fromTagValue(start), out);
    return "spdx";
  }
  const isOsvYaml = /^id: \S+\r?$/m.test(start) && /^(modified|affected|schema_version):/m.test(start);
  if (tableIn(start) || isOsvYaml) throw new FeedGiven();
  const layout = layoutOf(text);
  // A line of JSON can pass for a header, but a table's cells may hold JSON.
  if (/(^[ \t]{0,40}|\{)"[\w$@-]{1,60}": ?[[{"\d]/m.test(layout ? text.slice(0, layout.end) : text))
    throw new Error("it is a part of a JSON report, or has other text before one");
  if (!layout) return readList(text, out);
  limitPieces(text, "cells");
  readTable(text, layout, out);
  return "csv";
}

function adviceFor(error: unknown): string {
  if (error instanceof FeedGiven) return "Import it under Advisories, or with `cofferdam advisory import`.";
  return error instanceof RangeError ? "Split it into smaller reports." : ADVICE;
}

/** Reads a scanner's report, an SBOM, a table or a list of ids. Only the content tells which it is. */
export function readFindings(bytes: Buffer, name: string): ParsedReport {
  try {
    const out = new ReportBuilder();
    return out.report(readText(textOf(bytes), out));
  } catch (error) {
    throw new Fault(
      "input_malformed",
      `${oneLine(name, 400)} cannot be read: ${oneLine(messageOf(error), 400)}. ${adviceFor(error)}`,
    );
  }
}
