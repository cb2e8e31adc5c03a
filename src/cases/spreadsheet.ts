import { stringify } from "csv-stringify/sync";
import type { CaseLine } from "./shapes.js";

const COLUMNS: Record<string, (line: CaseLine) => string | number | null | undefined> = {
  case: ({ id }) => id,
  advisory: ({ advisory }) => advisory,
  aliases: ({ aliases }) => aliases.join(" "),
  summary: ({ summary }) => summary,
  source: ({ source }) => source,
  state: ({ state }) => state,
  verdict: ({ verdict }) => verdict,
  grade: ({ grade }) => grade,
  route: ({ route }) => route,
  priority: ({ priority }) => priority,
  kev: ({ kev }) => (kev ? "yes" : "no"),
  epss: ({ epss }) => epss,
  cvss: ({ cvss }) => cvss,
  submitted_by: ({ submittedBy }) => submittedBy,
  submitted_at: ({ createdAt }) => createdAt,
  decided_by: ({ decision }) => decision?.by,
  decided_at: ({ decision }) => decision?.at,
  comment: ({ decision }) => decision?.comment,
};

/**
 * A spreadsheet runs a cell that starts with one of these signs. One that is set to another separator starts cells at
 * that separator, and at line breaks, whatever the quotes say.
 */
const inert = (text: string): string => text.replace(/(^|[;\t\r\n])(?=[ \u00a0"]{0,50}[=+\-@＝＋－＠])/g, "$1'");

/** With a byte-order mark, by which Excel knows UTF-8. */
export function casesAsCsv(lines: CaseLine[]): string {
  const rows = lines.map((line) => Object.values(COLUMNS).map((cell) => cell(line)));
  return stringify([Object.keys(COLUMNS), ...rows], {
    bom: true,
    record_delimiter: "windows",
    quoted_string: true,
    cast: { string: inert },
  });
}
