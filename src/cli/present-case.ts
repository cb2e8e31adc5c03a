import type { Risk } from "../advisories/advisory.js";
import type { Case, CaseEvent, CaseLine, CaseState } from "../cases/shapes.js";
import { patchLines } from "./present.js";
import type { Line, Style } from "./terminal.js";

const STATE_STYLE: Partial<Record<CaseState, Style>> = {
  approved: "green",
  in_review: "cyan",
  blocked: "yellow",
  not_fixed: "red",
  failed: "red",
  rejected: "red",
};

export const riskText = ({ kev, epss, cvss }: Risk): string =>
  [kev && "KEV", epss !== null && `EPSS ${epss}`, cvss !== null && `CVSS ${cvss}`].filter(Boolean).join(", ");

export function caseLine(line: CaseLine): Line {
  const { id, advisory, source, state, verdict, grade } = line;
  const finding = grade ? `  ${verdict}, grade ${grade}` : "";
  return [
    `${String(id).padStart(5)}  `,
    ["bold", advisory.padEnd(19)],
    "  ",
    [STATE_STYLE[state] ?? "dim", state.padEnd(12)],
    `  ${source}${finding}  `,
    ["dim", riskText(line)],
  ];
}

export const eventLine = ({ text }: CaseEvent): Line => `  ${text.split("\n")[0]}`;

export function caseLines(shown: Case): Line[] {
  const { result, patch, wishes } = shown.latest;
  const labelled = (style: Style, label: string, texts: string[] = []): Line[] =>
    texts.map((text) => [[style, `${label}: `], text]);
  return [
    ...(patch ? patchLines(patch) : []),
    ...(wishes.patch && !patch ? ["This patch was given, and has not been judged:", ...patchLines(wishes.patch)] : []),
    ...labelled(
      "dim",
      "route",
      result?.routes.map(({ route, outcome, detail }) => `${route}, ${outcome}. ${detail}`),
    ),
    ...labelled(
      "dim",
      "use",
      result?.usage?.map(({ text }) => text),
    ),
    ...labelled("yellow", "not proved", result?.notProved),
    ...labelled(
      "yellow",
      "needed",
      result?.needs.map(({ text, output }) => [text, output].filter(Boolean).join("\n")),
    ),
    caseLine(shown),
    ...(result ? [result.reason] : []),
  ];
}

/** Yes for a verified patch or a source that is not affected; no when every route failed; else undecided. */
export function caseStatus({ state, verdict }: CaseLine): number {
  if (state === "not_fixed" || state === "rejected") return 1;
  return verdict === "verified" || state === "not_affected" || state === "approved" ? 0 : 3;
}
