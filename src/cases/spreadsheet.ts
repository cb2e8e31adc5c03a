import { asCsv, type Columns } from "../base/spreadsheet.js";
import type { CaseLine } from "./shapes.js";

const COLUMNS: Columns<CaseLine> = {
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

export const casesAsCsv = (lines: CaseLine[]): string => asCsv(COLUMNS, lines);
