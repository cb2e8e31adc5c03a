import pep440 from "@renovatebot/pep440";
import { escapeRegExp } from "../../base/text.js";
import { fromPoetryRange } from "../../languages/python/poetry-range.js";
import type { Move } from "../ecosystem.js";

// Edits of the ranges that people write. Only the package managers write lockfiles.

const CLAUSE = String.raw`(?:===?|[<>~!]=|[<>])[ \t]*\d[\w.!+*-]*`;
const CLAUSES = String.raw`${CLAUSE}(?:[ \t]*,[ \t]*${CLAUSE})*`;

export const admits = (range: string, version: string): boolean =>
  !range ||
  (!!pep440.valid(version) && !!pep440.validRange(range) && pep440.satisfies(version, range, { prereleases: true }));

/** A name in any of its spellings. */
export const spellingsOf = (name: string): string =>
  name
    .split(/[-_.]+/)
    .map(escapeRegExp)
    .join("[-_.]+");

function nextBreaking(version: string): string {
  const [major = 0, minor = 0] = version.split(".").map((part) => Number.parseInt(part, 10));
  return major > 0 ? `${major + 1}` : `0.${minor + 1}`;
}

/** With `isFlawed`, a floor rises too, so that no install can take an affected release again. */
function raised(range: string, { from, to }: Move, isFlawed: boolean): string {
  const plain = range.replace(/\s/g, "");
  if (from !== null && !admits(plain, from)) return range;
  if (!isFlawed && admits(plain, to)) return range;
  const changed = range.replace(
    /(===?|[<>~]=|[<>])([ \t]*)(\d[\w.!+*-]*)/g,
    (clause, sign: string, space: string, bound: string) => {
      const holds = admits(sign + bound, to);
      if (sign.startsWith("<")) return holds ? clause : `<${space}${nextBreaking(to)}`;
      if (sign.startsWith(">")) return holds ? `>=${space}${to}` : clause;
      return bound.endsWith("*") ? `~=${space}${to}` : sign + space + to;
    },
  );
  return isFlawed && !/[=~>]=/.test(changed) ? `>=${to},${changed}` : changed;
}

/** In a requirements file, or in the strings of a manifest. */
export function withRequirementMoved(text: string, move: Move, isFlawed: boolean): string {
  const start = String.raw`((?:^[ \t]*|["'])${spellingsOf(move.name)}(?:\[[^\]\n]*\])?[ \t]*\(?)`;
  const pattern = new RegExp(`${start}(${CLAUSES})`, "gim");
  return text.replace(pattern, (_, before: string, range: string) => before + raised(range, move, isFlawed));
}

/** Gives a floor to a requirement that has no range: a line of its own, or a string in a list of them. */
export function withFloor(text: string, { name, to }: Move): string {
  const bare = String.raw`${spellingsOf(name)}(?:\[[^\]\n]*\])?`;
  const onItsLine = new RegExp(String.raw`^([ \t]*${bare})(?=[ \t]*([;#]|$))`, "gim");
  const inList = new RegExp(
    String.raw`((?:dependencies|requires?)\w*["']?\s*[=:]\s*\[(?:[^\[\]]|\[[^\[\]]*\])*?["']${bare})(?=\s*[;"'])`,
    "gi",
  );
  return text.replace(onItsLine, `$1>=${to}`).replace(inList, `$1>=${to}`);
}

/** In the tables of Poetry and Pipenv. */
export function withTableEntryMoved(text: string, move: Move, isFlawed: boolean): string {
  const start = String.raw`^(["']?${spellingsOf(move.name)}["']?[ \t]*=[ \t]*(?:\{[^}\n]*version[ \t]*=[ \t]*)?["'])`;
  return text.replace(new RegExp(`${start}([<>=~^!\\d][^"'\\n]*)`, "gim"), (whole, before: string, range: string) => {
    const holdsFor = (version: string): boolean => fromPoetryRange(range).some((each) => admits(each, version));
    if ((move.from !== null && !holdsFor(move.from)) || (!isFlawed && holdsFor(move.to))) return whole;
    const sign = /^(\^|~(?!=)|)\d[\w.]*$/.exec(range)?.[1];
    if (sign !== undefined) return before + sign + move.to;
    if (new RegExp(`^${CLAUSES}$`).test(range)) return before + raised(range, move, isFlawed);
    return holdsFor(move.to) ? whole : `${before}^${move.to}`;
  });
}

/** For a pin with hashes in a file that no tool compiles. */
export function withHashes(text: string, { name, to }: Move, hashes: string[]): string {
  const pin = String.raw`^(${spellingsOf(name)}(?:\[[^\]\n]*\])?[ \t]*==[ \t]*${escapeRegExp(to)}[^\\\n]*?)`;
  const pattern = new RegExp(
    String.raw`${pin}([ \t]+(?:\\\n[ \t]*)?)--hash=\S+(?:[ \t]+(?:\\\n[ \t]*)?--hash=\S+)*`,
    "gim",
  );
  return text.replace(
    pattern,
    (_, start: string, gap: string) => start + hashes.map((hash) => `${gap}--hash=sha256:${hash}`).join(""),
  );
}
