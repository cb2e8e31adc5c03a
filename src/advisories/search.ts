import type { Connection } from "../store/database.js";
import type { FeedRecord } from "./record.js";

const LIMITS = { query: 1000, words: 32, indexedDetails: 20_000 };
/** Up to this many matches are sorted. With more, it is quicker to walk down the ranking and pick them out. */
const MAX_SORTED_MATCHES = 4000;

/** The index's tokenizer knows only ASCII, so other scripts' letter case, accents and punctuation are settled here. */
function fold(text: string): string {
  return text.replace(/[^\0-\x7f]+/g, (run) =>
    run
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .replace(/[^\p{L}\p{N}]/gu, " "),
  );
}

function wordsOf(text: string): string[] {
  return fold(text).match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** A package's whole name as one word, which no text can hold. The final § stops the stemmer from changing it. */
const packageWord = (name: string): string => `§${wordsOf(name).join("§")}§`;

export function searchableText(records: FeedRecord[]): string {
  const packages = [...new Set(records.flatMap(({ affected }) => affected.map(({ name }) => name)))];
  const texts = records.flatMap(({ summary, details, cwe }) => [
    summary,
    details.slice(0, LIMITS.indexedDetails),
    ...cwe,
  ]);
  return `${fold([...texts, ...packages].join(" "))} ${packages.map(packageWord).join(" ")}`;
}

function keysOf(db: Connection, sql: string, values: object): number[] {
  return db.prepare<[object], number>(sql).pluck().all(values);
}

function byId(db: Connection, query: string, wanted: number): number[] {
  const from = query.toUpperCase().replace(/^(?=\d{4}-\d+$)/, "CVE-");
  const to = from.includes("-") ? `${from}\x7f` : from;
  const found = new Set<number>();
  const sql = `SELECT key, id COLLATE BINARY AS name FROM (
                 SELECT key, upper(id) AS id FROM advisories WHERE id BETWEEN :from AND :to ORDER BY advisories.id LIMIT :wanted)
               UNION ALL
               SELECT advisory, name FROM names JOIN members USING (record)
               WHERE name BETWEEN :from AND :to AND :aliases
               ORDER BY name`;
  // A CVE is always an advisory's own id.
  const rows = db.prepare<[object], number>(sql).pluck();
  for (const key of rows.iterate({ from, to, wanted, aliases: Number(!from.startsWith("CVE-")) })) {
    found.add(key);
    if (found.size >= wanted) break;
  }
  return [...found];
}

function byWords(db: Connection, match: string, wanted: number): number[] {
  const matches = "SELECT rowid FROM words WHERE words MATCH :match";
  const [found = 0] = keysOf(db, `SELECT count(*) FROM (${matches} LIMIT ${MAX_SORTED_MATCHES})`, { match });
  if (found === 0) return [];
  const source = found < MAX_SORTED_MATCHES ? "NOT INDEXED WHERE key" : "INDEXED BY advisories_by_rank WHERE +key";
  const sql = `SELECT key FROM advisories ${source} IN (${matches}) ORDER BY rank DESC, key DESC LIMIT :wanted`;
  return keysOf(db, sql, { match, wanted });
}

/** The keys of the first `wanted` matches: by id if any; else those of a package of that name, then those with the words. */
export function searchKeys(db: Connection, text: string, wanted: number): number[] {
  const query = text.trim().slice(0, LIMITS.query);
  if (!query) return keysOf(db, "SELECT key FROM advisories ORDER BY rank DESC, key DESC LIMIT :wanted", { wanted });
  const named = byId(db, query, wanted);
  if (named.length > 0) return named;

  // Words hold only letters and digits, so in quotes they can never be syntax.
  const words = wordsOf(query).slice(0, LIMITS.words);
  if (words.length === 0) return [];
  const all = words.map((word) => `"${word}"`).join(" ");
  const ofPackage = byWords(db, `"${packageWord(query)}"`, wanted);
  if (ofPackage.length >= wanted) return ofPackage;
  const found = [...new Set([...ofPackage, ...byWords(db, all, wanted)])].slice(0, wanted);
  const unfinished = found.length === 0 && /^\D.{2}/.test(words.at(-1) ?? "");
  return unfinished ? byWords(db, `${all}*`, wanted) : found;
}
