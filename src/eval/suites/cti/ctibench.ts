import { basename, dirname, join } from "node:path";
import { parse } from "csv-parse/sync";
import { Fault, messageOf } from "../../../base/errors.js";
import { bytesAt, firstThere, parsedAt } from "../../files.js";
import { type Actors, actor, choice, cvss3, type Formula, IDS, idSet, oneId, parentOf, plainName } from "./formulas.js";
import { readNameLists } from "./pickle.js";
import type { QuestionRow } from "./question.js";

const HEADER = /(?:^|[\t,;|])[ "]*(prompt|gt)[ "]*(?=[\t,;|]|$)/i;
const EMBEDDED_ROW = /[^\s,;|][\t,;|](CWE-\d+|[A-E]|T\d{4}|CVSS:\S+)\n/;

/** The rows below the header, by column names in lower case. */
function readTable(text: string): Record<string, string>[] {
  const lines = text.split("\n");
  const start = lines.slice(0, 50).findIndex((line) => HEADER.test(line));
  if (start < 0) throw new Error("it has no column Prompt or GT.");
  const delimiter = ["\t", ";", "|"].find((each) => lines[start]?.includes(each)) ?? ",";
  const syntax = { delimiter, relax_quotes: true, relax_column_count: true, max_record_size: 2 ** 24 };
  const [header = [], ...rows] = parse(lines.slice(start).join("\n"), syntax).filter((row) =>
    row.some((cell) => cell.trim()),
  );
  return rows.map((row) =>
    Object.fromEntries(header.map((name, at) => [name.trim().toLowerCase(), row[at]?.trim() ?? ""])),
  );
}

function findNearby(path: string, name: string): string | undefined {
  const folder = dirname(path);
  return firstThere(join(folder, basename(name)), join(folder, "../evaluation", name));
}

function linksIn(path: string | undefined): [string, string][] {
  try {
    const lists = path ? [...readNameLists(bytesAt(path, 2 ** 24))] : [];
    return lists.flatMap(([name, others]) =>
      others.map((other): [string, string] => [plainName(name), plainName(other)]),
    );
  } catch (error) {
    throw new Fault("input_malformed", `Cannot read ${path}: ${messageOf(error)}.`);
  }
}

/** Aliases and relations are transitive: an alias of an alias counts as an alias. */
function actorsBeside(path: string): Actors {
  const aliases = linksIn(findNearby(path, "alias_dict.pickle"));
  const relations = linksIn(findNearby(path, "related_dict.pickle"));
  const connectedNames = (name: string, links: [string, string][]): Set<string> => {
    const found = new Set([name]);
    for (const each of found) for (const link of links) if (link.includes(each)) found.add(link[0]).add(link[1]);
    return found;
  };
  return (name) => ({ same: connectedNames(name, aliases), related: connectedNames(name, [...aliases, ...relations]) });
}

/** Chooses the formula from the form of the answers, since the file may have any name. */
function markingFor(truths: string[], path: string): { formula: Formula; actors?: Actors } {
  const mostly = (pattern: RegExp): boolean => truths.filter((truth) => pattern.test(truth)).length > truths.length / 2;
  if (mostly(/^CWE-\d/i)) return { formula: oneId(IDS.cwe) };
  if (mostly(/AV:/i)) return { formula: cvss3 };
  if (mostly(/^[A-E]$/i)) return { formula: choice };
  if (mostly(/^T\d{4}/i)) return { formula: idSet(IDS.technique, { reduce: parentOf }) };
  const actors = actorsBeside(path);
  return { formula: actor(actors), actors };
}

function problemWith(prompt: string, truth: string): string | undefined {
  if (!prompt || !truth) return `Its column ${prompt ? "GT" : "Prompt"} is missing or empty.`;
  if (/^[\d.]+$/.test(truth)) return "Its GT is a bare number. Write it as in CWE-79.";
  return EMBEDDED_ROW.test(prompt)
    ? "It holds other rows, and their answers. A quotation mark is not closed."
    : undefined;
}

export function readCtiBench(path: string): QuestionRow[] {
  const kind = basename(path).replace(/\.\w+$/, "");
  const rows = parsedAt(path, readTable);
  // The attribution task keeps its answers with the recorded responses.
  const answers = rows.some(({ gt }) => gt) ? undefined : findNearby(path, `responses/${kind}-responses.tsv`);
  const truths = (answers ? parsedAt(answers, readTable) : rows).map(({ gt = "" }) => gt);
  const marking = markingFor(truths.filter(Boolean), path);
  return rows.map(({ prompt = "", text = "", url = "" }, at) => {
    const id = `${kind}:${at + 1}`;
    const truth = truths[at] ?? "";
    const problem = problemWith(prompt, truth);
    if (problem) return { id, kind, problem };
    const advisories = url.match(/CVE-\d{4}-\d+/i) ?? undefined;
    return { id, kind, truth, ...marking, advisories, text: prompt.includes(text) ? prompt : `${prompt}\n\n${text}` };
  });
}
