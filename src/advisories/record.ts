import type { Advisory, Affected, Feed } from "./advisory.js";

export type FeedName = Feed["feed"];

export interface Cvss {
  score: number;
  version: number;
  /** The base metrics, for version 3 alone. */
  vector?: string;
}

/** What one feed says under one id, in the same shape for every feed. */
export interface FeedRecord {
  feed: Exclude<FeedName, "epss">;
  id: string;
  aliases: string[];
  summary: string;
  details: string;
  withdrawn: boolean;
  published: string | null;
  modified: string | null;
  cvss: Cvss | null;
  cwe: string[];
  affected: Affected[];
  references: Advisory["references"];
}

export function isCve(id: string): boolean {
  return /^CVE-\d{4}-\d{4,19}$/i.test(id);
}

/** The record's id and aliases in upper case, as they are looked up. The id is first. */
export function namesOf({ id, aliases }: FeedRecord): string[] {
  return [...new Set([id, ...aliases].map((name) => name.toUpperCase()))];
}

/** The highest score. Version 2 has another scale, so it counts only when there is no later one. */
export function highestCvss(scores: (Cvss | null)[]): Cvss | null {
  const weight = ({ score, version }: Cvss): number => score + (version > 2 ? 100 : 0);
  return scores.filter((score) => score !== null).sort((a, b) => weight(b) - weight(a))[0] ?? null;
}

/** "Debian" for "Debian:12". */
export function baseEcosystem(ecosystem: string): string {
  return ecosystem.split(":", 1)[0] ?? "";
}
