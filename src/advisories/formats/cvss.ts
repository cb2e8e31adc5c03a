import calculator from "ae-cvss-calculator";
import type { Cvss } from "../record.js";

const BASE_METRIC = /^(AV|AC|AT|AU|PR|UI|S|[VS]?[CIA]):[A-Z]$/;
const CACHE_SIZE = 120_000;
/** A version 4 score takes most of a millisecond, and feeds repeat a few thousand vectors. */
const scores = new Map<string, number | undefined>();

function calculate(version: number, metrics: string): number | undefined {
  try {
    if (version === 4) {
      const vector = new calculator.Cvss4P0(metrics);
      return vector.isBaseFullyDefined() ? vector.calculateScores().overall : undefined;
    }
    if (version === 2) return new calculator.Cvss2(metrics.replace("AU:", "Au:")).calculateScores().base;
    return new (version === 3 ? calculator.Cvss3P0 : calculator.Cvss3P1)(metrics).calculateScores().base;
  } catch {
    return undefined;
  }
}

const VECTOR_3 = /AV:[NALP]\/AC:[LH]\/PR:[NLH]\/UI:[NR]\/S:[UC]\/C:[NLH]\/I:[NLH]\/A:[NLH]/;

/** The base score that a record states, or else that of its vector. Null when neither can be read. */
export function cvssOf(version: number, stated: unknown, vector: string): Cvss | null {
  const given = typeof stated === "string" && stated.trim() ? Number(stated) : stated;
  const base = version === 3 ? VECTOR_3.exec(vector)?.[0] : undefined;
  const kept = base ? { vector: base } : {};
  if (typeof given === "number" && given >= 0 && given <= 10) return { score: given, version, ...kept };
  const parts = vector.slice(0, 300).toUpperCase().split(/[/()]/);
  const exact = Number(parts.find((part) => part.startsWith("CVSS:"))?.slice(5) ?? version);
  const metrics = parts.filter((part) => BASE_METRIC.test(part)).join("/");
  const key = `${exact} ${metrics}`;
  if (scores.size > CACHE_SIZE) scores.clear();
  if (!scores.has(key)) scores.set(key, calculate(exact, metrics));
  const score = scores.get(key);
  return score === undefined || Number.isNaN(score) ? null : { score, version: Math.floor(exact), ...kept };
}
