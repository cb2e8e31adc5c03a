import { pipeline } from "node:stream";
import { parse } from "csv-parse";
import { EPSS_COLUMNS, readScore, scoreDateIn } from "../formats/epss.js";
import { catalogueItems, type FeedItem, problemWith } from "../formats/items.js";
import { KEV_COLUMNS } from "../formats/kev.js";
import type { Texts } from "./json.js";
import { LIMITS, MIB } from "./limits.js";

export interface Table {
  feed: "kev" | "epss";
  delimiter: string;
  /** The text above the header. */
  title: string;
}

const MAX_KEV_ENTRIES = 100_000;
const LINE_ENDS = ["\r\n", "\n", "\r"];
const plain = (column: string): string => column.toLowerCase().replace(/[^a-z]/g, "");

/** A scanner's table may have a feed's columns too, beside others. */
const FEED_COLUMN = /^(|cve|epss|percentile|date|scoredate|modelversion|cveid|dateadded|notes?|comments?)$/;

/** Looks for a KEV or EPSS header in the first lines. */
export function tableIn(start: string): Table | undefined {
  const lines = start.slice(0, 20_000).split(/(?<=\n|\r(?!\n))/, 30);
  for (const [at, line] of lines.entries()) {
    for (const delimiter of ",;\t|") {
      const columns = line.split(delimiter).map(plain);
      const has = (...names: string[]): boolean => names.every((name) => columns.includes(name));
      let feed: Table["feed"] | undefined;
      if (has("cveid", "dateadded")) feed = "kev";
      else if (has("cve", "epss")) feed = "epss";
      const hasCisaColumns = feed === "kev" && (has("vendorproject") || has("vulnerabilityname"));
      if (feed && (hasCisaColumns || columns.every((column) => FEED_COLUMN.test(column))))
        return { feed, delimiter, title: lines.slice(0, at).join("") };
    }
  }
  return undefined;
}

async function* rowsOf(texts: Texts, { feed, delimiter, title }: Table): AsyncIterable<Record<string, string>> {
  let endsInLine = false;
  const body = async function* (): AsyncIterable<string> {
    let above = title.length;
    let size = 0;
    for await (const text of texts) {
      size += text.length;
      if (size > LIMITS.table) throw new Error(`it is a table of more than ${LIMITS.table / MIB} MiB`);
      if (above < text.length) yield text.slice(above);
      above = Math.max(0, above - text.length);
      if (text) endsInLine = !/[\r\n]$/.test(text.slice(-1));
    }
  };
  const options = { delimiter, record_delimiter: LINE_ENDS, relax_column_count: true, relax_quotes: true };
  const parser = parse({ ...options, trim: true, skip_empty_lines: true, max_record_size: MIB });
  const known = feed === "kev" ? KEV_COLUMNS : EPSS_COLUMNS;
  let header: string[] | undefined;
  let emptyRows = 0;
  // Each row is held back until the next has come, since the last may have been cut.
  async function* wholeRows(): AsyncIterable<string[]> {
    let last: string[] | undefined;
    for await (const cells of pipeline(body(), parser, () => undefined) as AsyncIterable<string[]>) {
      if (last) yield last;
      last = cells;
    }
    // No published score is 0.
    const isCutScore = header?.at(-1) === "epss" && /^0?\.?0*$/.test(last?.at(-1) ?? "");
    if (last && endsInLine && (isCutScore || last.length < (header?.length ?? 0)))
      throw new Error("it ends in the middle of a row, so it seems cut short");
    if (last) yield last;
  }
  for await (const cells of wholeRows()) {
    header ??= cells.map((cell) => known.find((name) => plain(name) === plain(cell)) ?? "");
    const row = Object.fromEntries(header.map((name, at) => [name, cells[at] ?? ""]));
    const id = plain(row.cveID ?? row.cve ?? "");
    const isHeader = (id === "cve" || id === "cveid") && !/\d/.test(row.cveID ?? row.cve ?? "");
    const isEmpty = isHeader || !cells.some(Boolean);
    if ((isEmpty || row.cve?.startsWith("#")) && ++emptyRows > LIMITS.emptyRows)
      throw new Error(`it has more than ${LIMITS.emptyRows} rows with no record; delete them`);
    if (isEmpty) continue;
    // An unquoted decimal comma shifts the columns, and would read as a score of 0.
    yield feed === "epss" && cells.slice(header.length).some(Boolean) ? { ...row, epss: "" } : row;
  }
}

export async function* tableItems(texts: Texts, table: Table): AsyncIterable<FeedItem> {
  const entries: unknown[] = [];
  let date = scoreDateIn(table.title);
  for await (const row of rowsOf(texts, table)) {
    if (table.feed === "kev") {
      entries.push(row);
      if (entries.length > MAX_KEV_ENTRIES) throw new Error(`it has more than ${MAX_KEV_ENTRIES} KEV entries`);
    } else if (row.cve?.startsWith("#")) date = scoreDateIn(Object.values(row).join()) ?? date;
    else {
      try {
        yield { kind: "score", score: readScore(row, date) };
      } catch (error) {
        yield problemWith(row.cve, error);
      }
    }
  }
  yield* catalogueItems(entries);
}
