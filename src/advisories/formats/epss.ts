import { z } from "zod";
import { cveId, instant, text } from "./fields.js";

export interface Score {
  cve: string;
  epss: number;
  /** The day it was computed, as midnight in UTC. */
  date: string | null;
}

/** Spreadsheets save 0.944 as 0,944 or 94.4%. No separator of thousands can occur below 1. */
function probability(value: unknown): unknown {
  if (typeof value !== "string" || !/\d/.test(value)) return value;
  const number = Number(value.replace(",", ".").replace("%", ""));
  return value.includes("%") ? Number((number / 100).toPrecision(12)) : number;
}

const RANGE = "not a probability from 0 to 1";
const scoreSchema = z.object({
  cve: cveId,
  epss: z.preprocess(probability, z.number(RANGE).min(0, RANGE).max(1, RANGE)),
  date: z.string().optional().catch(undefined),
});
export const EPSS_COLUMNS = Object.keys(scoreSchema.shape);

/** The date in the comment above the CSV's header. */
export function scoreDateIn(comment: string): string | null {
  return instant(text.parse(/score_date: ?(\d{4}-\d\d-\d\d)/i.exec(comment)?.[1]));
}

export function readScore(value: unknown, fileDate: string | null = null): Score {
  const { cve, epss, date } = scoreSchema.parse(value);
  return { cve, epss, date: (date && instant(date.trim().slice(0, 10))) || fileDate };
}
