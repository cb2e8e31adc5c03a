import { CsvError, parse } from "csv-parse/sync";
import { idsIn, isId, mistypedReason } from "./ids.js";
import type { Collector } from "./report.js";
import { ecosystemOf, subjectOf } from "./subject.js";

/** Column names, in lower case and without spaces or punctuation. An earlier one is preferred. */
const COLUMNS = {
  advisory:
    "cve cveid cves cveids cvenumber advisory advisoryid advisories vulnerabilityid vulnerabilityids vulnid ghsa ghsaid vulnerability vulnerabilities vulnerabilityname vuln identifier identifiers id name title",
  package:
    "package packagename pkgname pkg packages component componentname library libraryname artifact artifactname module dependency dependencyname affectedpackage cvecausedbypackage detailedname product software name",
  version:
    "installedversion packageversion pkgversion componentversion componentversionname libraryversion currentversion installed version affectedversion",
  ecosystem: "ecosystem packagetype pkgtype packagemanager language type",
  purl: "purl packageurl identifiers",
  fixedIn:
    "fixedversion fixversion fixedin fixedinversion fixedversions fixversions patchedversion cvefixedin fixstatus fixed",
  location:
    "location packagepath pkgpath dependencypath filepath objectfullpath locationpath path manifest file target",
  severity: "severity cveseverity vulnerabilityseverity cvssv3baseseverity cvssseverity securityrisk riskfactor risk",
};
type Field = keyof typeof COLUMNS;

export interface Layout {
  delimiter: string;
  /** Where the header starts and ends, as offsets, and its line number. */
  start: number;
  end: number;
  line: number;
}

const MOST_ROWS = 500_000;
const SYNTAX = { relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"] };

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

function columnsFor(field: Field, header: string[]): number[] {
  const names = header.map(plain);
  return COLUMNS[field]
    .split(" ")
    .map((name) => names.indexOf(name))
    .filter((index) => index >= 0);
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, { ...SYNTAX, delimiter })[0] ?? [];
  } catch {
    return [];
  }
}

/** Finds the header, which may lie below a title, and stands above every id. */
export function layoutOf(text: string): Layout | undefined {
  const stated = /^"?sep=(.)"?[\r\n]/i.exec(text)?.[1];
  const lines = [...text.slice(0, 2 ** 16).matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)].slice(0, 50);
  let best: (Layout & { known: number }) | undefined;
  for (const [number, { 1: line = "", index: start }] of lines.entries()) {
    if (best && idsIn(line).ids.length > 0) break;
    for (const delimiter of stated ? [stated] : [",", "\t", ";", "|"]) {
      const header = cellsOf(line, delimiter);
      const known = new Set(Object.keys(COLUMNS).flatMap((field) => columnsFor(field as Field, header))).size;
      const fits = header.length > 1 && columnsFor("advisory", header).length > 0 && idsIn(line).ids.length === 0;
      if (fits && known > (best?.known ?? 0))
        best = { delimiter, start, end: start + line.length, line: number + 1, known };
    }
  }
  return best;
}

function rowReader(header: string[], out: Collector): (row: string[], where: string) => void {
  const columns = new Map(Object.keys(COLUMNS).map((field) => [field, columnsFor(field as Field, header)]));
  // With no version beside it, a bare "Name" is a finding's title, as in a host scanner's export.
  if (columns.get("version")?.length === 0)
    columns.set(
      "package",
      columnsFor("package", header).filter((index) => plain(header[index] ?? "") !== "name"),
    );
  return (row, where) => {
    const cells = (field: Field): string[] =>
      (columns.get(field) ?? [])
        .map((index) => row[index]?.trim().replace(/^="(.*)"$/, "$1") ?? "")
        .filter((cell) => !/^(|-+|n\/a|none|null)$/i.test(cell));
    const read = [...cells("advisory"), ...row.filter((cell) => isId(cell.trim()))].map(idsIn);
    const { ids = [], mistyped = [] } = read.find((it) => it.ids.length + it.mistyped.length > 0) ?? {};
    for (const text of mistyped) out.skip(where, mistypedReason(text));
    if (ids.length + mistyped.length === 0) out.skip(where, "It names no advisory.");
    const [purl, name] = [cells("purl")[0], cells("package").find((cell) => idsIn(cell).ids.length === 0)];
    const subject = subjectOf(purl, {
      package: name,
      // With no package, it is the version of something else, such as the scanner's plug-in.
      version: purl || name ? cells("version")[0] : null,
      ecosystem: cells("ecosystem").map(ecosystemOf).find(Boolean),
    });
    const [[fixedIn], [location], [severity]] = [
      cells("fixedIn")
        .filter((cell) => /\d/.test(cell))
        .map((cell) => cell.replace(/^fixed in /i, "")),
      cells("location"),
      cells("severity"),
    ];
    for (const advisory of ids) out.finding(where, { advisory, ...subject, fixedIn, location, severity });
  };
}

export function readTable(text: string, { delimiter, start, line }: Layout, out: Collector): void {
  for (const id of idsIn(text.slice(0, start)).ids) out.finding("above the header", { advisory: id });
  let [header, next]: [string[] | undefined, number] = [undefined, line];
  let readRow: ReturnType<typeof rowReader> | undefined;
  const onRecord = (row: string[]): null => {
    if (next > MOST_ROWS) throw new RangeError(`it has more than ${MOST_ROWS} rows`);
    const where = `row ${next++}`;
    header ??= row;
    const isFilled = (cell: string): boolean => /[^\s:-]/.test(cell);
    if (!readRow) readRow = rowReader(header, out);
    else if (row.slice(header.length).some(isFilled))
      out.skip(
        where,
        `It has more cells than the header. Put quotes around each cell that holds ${JSON.stringify(delimiter)}.`,
      );
    else if (row.some(isFilled) && row.some((cell, index) => cell !== header?.[index])) readRow(row, where);
    return null;
  };
  // A spreadsheet may save a million empty rows below its data.
  let end = text.length;
  while (end > start && `${delimiter} \r\n`.includes(text.charAt(end - 1))) end--;
  try {
    parse(text.slice(start, end), { ...SYNTAX, delimiter, max_record_size: 2 ** 24, on_record: onRecord });
  } catch (error) {
    if (error instanceof CsvError && error.code === "CSV_QUOTE_NOT_CLOSED")
      throw new Error(`a quote that opens in row ${next} is never closed`);
    throw error;
  }
}
