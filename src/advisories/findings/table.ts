import { CsvError, parse } from "csv-parse/sync";
import { ecosystemOf } from "../ecosystem-names.js";
import { isCve } from "../record.js";
import { type AdvisoryIds, type FoundIds, idsIn, idsOnLine, isId } from "./ids.js";
import type { FindingSubject, ReportBuilder } from "./report.js";
import { subjectOf } from "./subject.js";

/** Column names, in lower case and without spaces or punctuation. An earlier one is preferred. */
const COLUMNS = {
  advisory:
    "cve cveid cves cveids cvenumber definitioncve advisory advisoryid advisories vulnerabilityid vulnerabilityids vulnid ghsa ghsaid vulnerability vulnerabilities vulnerabilityname vuln identifier identifiers id name title",
  package:
    "package packagename pkgname pkg packages component componentname library libraryname artifact artifactname module dependency dependencyname affectedpackage cvecausedbypackage detailedname product software name",
  version:
    "installedversion packageversion pkgversion componentversion componentversionname libraryversion currentversion installed version affectedversion",
  ecosystem: "ecosystem packagetype pkgtype packagemanager componentoriginname channelversionorigin language type",
  purl: "purl packageurl identifiers",
  origin: "componentoriginid channelversionoriginid",
  fixedIn:
    "fixedversion fixversion fixedin fixedinversion fixedversions fixversions patchedversion cvefixedin fixstatus fixed",
  location:
    "location packagepath pkgpath dependencypath filepath objectfullpath locationpath path manifest file target host assetname",
  severity: "severity cveseverity vulnerabilityseverity cvssv3baseseverity cvssseverity securityrisk riskfactor risk",
};
type Field = keyof typeof COLUMNS;
/** These may hold a ticket's number or a title. */
const AMBIGUOUS_COLUMNS = ["id", "name", "title"];

export interface Layout {
  delimiter: string;
  /** Where the header starts and ends, as offsets, and its line number. */
  start: number;
  end: number;
  line: number;
}

const MAX_ROWS = 500_000;
const SYNTAX = { relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"] };

const normalised = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

function columnsFor(field: Field, header: string[]): number[] {
  const names = header.map(normalised);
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

const isIdList = (cell: string): boolean => cell.split(/[\s,;|]+/).every((word) => !word || isId(word));

/** Black Duck writes GROUP:ARTIFACT:VERSION, MODULE:VERSION or NAME/VERSION. */
const BEFORE_VERSION: Record<string, string> = {
  Maven: ":",
  Go: ":",
  Packagist: ":",
  npm: "/",
  PyPI: "/",
  NuGet: "/",
  RubyGems: "/",
  "crates.io": "/",
};

function fromOrigin(origin: string | undefined, ecosystem: string | null | undefined): FindingSubject {
  const separator = BEFORE_VERSION[ecosystem ?? ""];
  const at = separator ? (origin?.lastIndexOf(separator) ?? -1) : -1;
  return origin && at > 0 ? { package: origin.slice(0, at), version: origin.slice(at + 1) } : {};
}

/** The advisories of a row, from the first column that has any. Ids that stand alone in its other cells are not lost. */
function advisoriesIn(row: string[], header: string[], columns: number[]): { flaws: AdvisoryIds[]; doubts: string[] } {
  const isVague = (index: number): boolean => AMBIGUOUS_COLUMNS.includes(normalised(header[index] ?? ""));
  const known = (cell = ""): FoundIds => ({ ids: idsIn(cell).ids, doubts: [] });
  const listed = row.map((cell) => known(isIdList(cell) ? cell : ""));
  const ofIdColumn = (index: number): FoundIds => {
    const found = idsOnLine(row[index] ?? "");
    if (columns.every(isVague)) return found;
    const doubts = found.ids.map(
      (id) => `${id} may be a ticket's number. If it is an advisory's id, put it in their column.`,
    );
    return { ids: [], doubts };
  };
  const cells = [
    ...columns.filter((index) => !isVague(index)).map((index) => idsOnLine(row[index] ?? "")),
    ...listed,
    ...columns.map((index) => known(row[index])),
    ...columns.filter((index) => normalised(header[index] ?? "") === "id").map(ofIdColumn),
  ];
  const { ids = [], doubts = [] } = cells.find((cell) => cell.ids.length + cell.doubts.length > 0) ?? {};
  const others = [...new Set(listed.flatMap((cell) => cell.ids))].filter((id) => !ids.includes(id));
  // Black Duck's own id has the CVE after it, in brackets.
  const isPair = ids.length === 2 && ids[0]?.startsWith("BDSA-") && ids[1]?.startsWith("CVE-");
  const own = isPair ? ids.toReversed() : ids;
  const isOneFlaw = (ids.length === 1 || isPair) && [...ids, ...others].filter(isCve).length <= 1;
  if (isOneFlaw) return { flaws: [{ advisory: own[0] as string, aliases: [...own.slice(1), ...others] }], doubts };
  const left = others.length > 0 ? [`${others.join(", ")} stands outside the column of the row's advisories.`] : [];
  return { flaws: ids.map((advisory) => ({ advisory, aliases: [] })), doubts: [...doubts, ...left] };
}

function rowReader(header: string[], out: ReportBuilder): (row: string[], where: string) => void {
  const columns = new Map(Object.keys(COLUMNS).map((field) => [field, columnsFor(field as Field, header)]));
  // With no version beside it, a bare "Name" is a finding's title, as in a host scanner's export.
  if (columns.get("version")?.length === 0)
    columns.set(
      "package",
      columnsFor("package", header).filter((index) => normalised(header[index] ?? "") !== "name"),
    );
  return (given, where) => {
    const row = given.map((cell) => cell.trim().replace(/^="(.*)"$/, "$1"));
    const cells = (field: Field): string[] =>
      (columns.get(field) ?? [])
        .map((index) => row[index] ?? "")
        .filter((cell) => !/^(|-+|n\/a|none|null)$/i.test(cell));
    const { flaws, doubts } = advisoriesIn(row, header, columns.get("advisory") ?? []);
    for (const doubt of doubts) out.skip(where, doubt);
    if (flaws.length + doubts.length === 0) out.skip(where, "None of its cells is an advisory's id.");
    const [purl] = cells("purl");
    const name = cells("package").find((cell) => idsIn(cell).ids.length === 0);
    const ecosystem = cells("ecosystem").map(ecosystemOf).find(Boolean);
    const subject = subjectOf(purl, {
      package: name,
      // With no package, it is the version of something else, such as the scanner's plug-in.
      version: purl || name ? cells("version")[0] : null,
      ecosystem,
      ...fromOrigin(cells("origin")[0], ecosystem),
    });
    const fixedIn = cells("fixedIn")
      .find((cell) => /\d/.test(cell))
      ?.replace(/^fixed in /i, "");
    const [location] = cells("location");
    const [severity] = cells("severity");
    for (const flaw of flaws) out.finding(where, { ...flaw, ...subject, fixedIn, location, severity });
  };
}

/** Whether the text ends in a CVE's id, and has another of that year with more digits. */
function mayBeCut(text: string): boolean {
  const [, year, number] = /CVE-(\d{4})-(\d+)$/i.exec(text.slice(-40)) ?? [];
  return !!number && new RegExp(`CVE-${year}-\\d{${number.length + 1}}`, "i").test(text);
}

export function readTable(text: string, { delimiter, start, line }: Layout, out: ReportBuilder): void {
  for (const id of idsIn(text.slice(0, start)).ids) out.finding("above the header", { advisory: id });
  let header: string[] | undefined;
  let next: number = line;
  let readRow: ReturnType<typeof rowReader> | undefined;
  // A spreadsheet may save a million empty rows below its data.
  let end = text.length;
  while (end > start && `${delimiter} \r\n`.includes(text.charAt(end - 1))) end--;
  const body = Buffer.from(text.slice(start, end));
  let areRowsWhole = true;
  const onRecord = (row: string[], { bytes }: { bytes: number }): null => {
    if (next > MAX_ROWS) throw new RangeError(`it has more than ${MAX_ROWS} rows`);
    const where = `row ${next++}`;
    header ??= row;
    const isShort = row.length < header.length;
    const isUnended = readRow && end === text.length && bytes === body.length;
    const { ids, mistyped } = idsIn(isUnended ? row.join(" ") : "");
    if (isShort && areRowsWhole && ids.length + mistyped.length > 0)
      throw new Error(`it ends in the middle of ${where}, so it seems cut short (if it is whole, end that line)`);
    if (isUnended && mayBeCut(text)) {
      out.skip(
        where,
        "The file ends in its id, which is shorter than others of its year. If it is whole, end that line.",
      );
      return null;
    }
    areRowsWhole &&= !isShort || row.length === 1;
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
  try {
    parse(body, { ...SYNTAX, delimiter, max_record_size: 2 ** 24, on_record: onRecord });
  } catch (error) {
    if (error instanceof CsvError && error.code === "CSV_QUOTE_NOT_CLOSED")
      throw new Error(`a quote that opens in row ${next} is never closed`);
    throw error;
  }
}
