import { stringify } from "csv-stringify/sync";

export type Columns<T> = Record<string, (row: T) => string | number | null | undefined>;

/**
 * A spreadsheet runs a cell that starts with one of these signs. One that is set to another separator starts cells at
 * that separator, and at line breaks, whatever the quotes say.
 */
const escapeFormulas = (text: string): string =>
  text.replace(/(^|[;\t\r\n])(?=[ \u00a0"]{0,50}[=+\-@＝＋－＠])/g, "$1'");

/** With a byte-order mark, by which Excel knows UTF-8. */
export function asCsv<T>(columns: Columns<T>, rows: T[]): string {
  const cells = rows.map((row) => Object.values(columns).map((cell) => cell(row)));
  return stringify([Object.keys(columns), ...cells], {
    bom: true,
    record_delimiter: "windows",
    quoted_string: true,
    cast: { string: escapeFormulas },
  });
}
