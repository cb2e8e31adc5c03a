import type { Tree } from "../../base/tree.js";
import { type Changes, withChanges } from "../../patch/changes.js";
import { hunksOf } from "../../patch/lines.js";
import type { Crash } from "../crashes.js";
import { type Hints, hintsFrom, joined, type Lines, numbersIn, overlaps, stringsOn } from "./hints.js";
import { readPattern } from "./patterns.js";
import type { Probe } from "./probes.js";

/** What a patch gives the search to aim at. Its hints are from its old and new lines, and a few from near them. */
export interface Aim extends Hints {
  /** The probes on lines that it wrote. */
  written: Probe[];
  /** The functions that it changed. */
  functions: Probe[];
}

export const NO_AIM: Aim = { written: [], functions: [], words: [], numbers: [], patterns: [] };

const MOST_NEARBY_WORDS = 12;
const MOST_NEARBY_PATTERNS = 4;
const NEAR_LINES = 60;

/** `probes` are those of the patched files. */
export function aimOf(source: Tree, changes: Changes, probes: Probe[]): Aim {
  const patched = withChanges(source, changes);
  const written: Probe[] = [];
  const functions: Probe[] = [];
  const strings: string[] = [];
  const inFunctions: string[] = [];
  const around: string[] = [];
  const numbers: number[] = [];
  for (const path of [...changes.keys()].sort()) {
    const hunks = hunksOf(source, changes, path);
    const added = hunks.filter(({ newLines }) => newLines > 0);
    const newLines = added.map(({ newStart, newLines: size }): Lines => [newStart, newStart + size - 1]);
    const oldLines = hunks.map(({ oldStart, oldLines: size }): Lines => [oldStart, oldStart + size - 1]);
    const places = hunks.map(({ newStart, newLines: size }): Lines => [newStart, newStart + Math.max(0, size - 1)]);
    for (const probe of probes.filter((each) => each.path === path)) {
      if (probe.kind === "function") {
        if (overlaps(places, probe.from, probe.to)) functions.push(probe);
      } else if (overlaps(newLines, probe.from, probe.to)) written.push(probe);
    }
    strings.push(...stringsOn(patched, path, newLines), ...stringsOn(source, path, oldLines));
    const bodies = functions.filter((each) => each.path === path).map(({ from, to }): Lines => [from, to]);
    inFunctions.push(...stringsOn(patched, path, bodies));
    const surroundings = places.map(([from, to]): Lines => [from - NEAR_LINES, to + NEAR_LINES]);
    around.push(...stringsOn(patched, path, surroundings));
    const code = added.flatMap(({ lines }) => lines.filter((line) => line.startsWith("+"))).join("\n");
    for (const number of numbersIn(code)) numbers.push(number);
  }
  const others = [...new Set([...inFunctions, ...around])].filter((each) => !strings.includes(each));
  const nearby = {
    words: inFunctions.filter((each) => /^\S{1,24}$/.test(each)).slice(0, MOST_NEARBY_WORDS),
    numbers: [],
    patterns: others.flatMap((each) => readPattern(each) ?? []).slice(0, MOST_NEARBY_PATTERNS),
  };
  return { written, functions, ...joined(hintsFrom(strings, numbers), nearby) };
}

/** With no fix to aim at, the functions at the top of the flaw's trace stand in for it. */
export function aimAtCrash(crash: Crash | undefined, probes: Probe[]): Aim {
  const names = (crash?.frames ?? []).slice(0, 2).map(({ name }) => name.replace(/.*\./, ""));
  const functions = probes.filter(({ kind, functionName }) => kind === "function" && names.includes(functionName));
  return { ...NO_AIM, functions };
}
