import { escapeRegExp } from "../../base/text.js";
import { fileAt, type Tree } from "../../base/tree.js";
import { withChanges } from "../../patch/changes.js";
import { hunksOf } from "../../patch/lines.js";
import type { Task } from "../../task/task.js";
import { type Crash, isRecursion } from "../crashes.js";
import { aimOf } from "./aim.js";
import type { Reached } from "./branches.js";
import type { ProbedPatch } from "./probed-source.js";
import type { Probe } from "./probes.js";

// A flaw often has a second path that the harness never takes. No input can show that a patch misses it, but the source
// can: a function that no input entered looks as if it needed the same fix.

/** Shorter lines, such as `return NULL;`, are in any function. */
const TELLING_LINE = 20;

const keyOf = ({ path, functionName }: Probe): string => `${path} ${functionName}`;
const compact = (line: string): string => line.replace(/\s+/g, "");
const isTelling = (line: string): boolean => line.length >= TELLING_LINE && !/^(\/[/*]|[*#])/.test(line);
const calls = (lines: string[], name: string): boolean =>
  name !== "" && new RegExp(`\\b${escapeRegExp(name)}\\s*\\(`).test(lines.slice(1).join("\n"));

function linesIn(tree: Tree): (probe: Probe) => string[] {
  const files = new Map<string, string[]>();
  return ({ path, from, to }) => {
    if (!files.has(path)) files.set(path, fileAt(tree, path)?.bytes.toString("latin1").split("\n") ?? []);
    return files.get(path)?.slice(from - 1, to) ?? [];
  };
}

/** For each function that a patch changes, the lines that it adds there, and the new functions that those call. */
function additionsByFunction(source: Tree, { changes, probes }: ProbedPatch): Map<string, Set<string>> {
  const { functions } = aimOf(source, changes, probes);
  const linesOf = linesIn(withChanges(source, changes));
  const oldText = [...changes.keys()].map((path) => fileAt(source, path)?.bytes.toString("latin1") ?? "").join("\n");
  const newNames = functions.map(({ functionName }) => functionName).filter((name) => !oldText.includes(name));
  const additions = new Map<string, Set<string>>();
  for (const path of changes.keys()) {
    // A release also renames things, which replaces line for line.
    const hunks = hunksOf(source, changes, path).filter(({ oldLines, newLines }) => newLines > oldLines);
    for (const probe of functions.filter((each) => each.path === path)) {
      const isAdded = (line: number): boolean =>
        hunks.some(({ newStart, newLines }) => line >= newStart && line < newStart + newLines);
      const added = linesOf(probe).filter((_, at) => isAdded(probe.from + at));
      const called = newNames.filter((name) => calls(["", ...added], name));
      additions.set(keyOf(probe), new Set([...added.map(compact).filter(isTelling), ...called]));
    }
  }
  return additions;
}

/**
 * `reached` is what the inputs that showed the flaw reach. Gives the functions that none of them entered and the patch leaves alone, though they call the flawed function, hold a line that the
 * patch replaced elsewhere, or get the same change from the reference fix as a function that inputs did enter.
 */
export function otherPaths(
  task: Task,
  flaw: Crash | undefined,
  unpatchedProbes: Probe[],
  patch: ProbedPatch,
  reference: ProbedPatch | undefined,
  reached: Reached,
): string[] {
  const { source } = task;
  const linesOf = linesIn(withChanges(source, patch.changes));
  const changed = aimOf(source, patch.changes, patch.probes).functions;
  const all = [...unpatchedProbes.filter(({ path }) => !patch.changes.has(path)), ...patch.probes];
  const functions = all.filter(({ kind, functionName }) => kind === "function" && functionName !== "");
  const entered = new Set(functions.filter(({ slot }) => reached.has(slot)).map(keyOf));
  const isMended = (probe: Probe): boolean =>
    changed.some((each) => keyOf(each) === keyOf(probe) || calls(linesOf(probe), each.functionName));

  const flawed = flaw && !isRecursion(flaw) ? (flaw.frames[0]?.name.replace(/.*\./, "") ?? "") : "";
  const isFlawedMended = functions.some((probe) => probe.functionName === flawed && isMended(probe));
  const hunks = [...patch.changes.keys()].flatMap((path) => hunksOf(source, patch.changes, path));
  const linesWith = (sign: string): string[] =>
    hunks.flatMap(({ lines }) => lines.filter((line) => line.startsWith(sign)).map((line) => compact(line.slice(1))));
  const added = new Set(linesWith("+"));
  const replaced = new Set(linesWith("-").filter((line) => isTelling(line) && !added.has(line)));
  const byReference = reference && additionsByFunction(source, reference);
  const whereEntered = new Set(
    [...(byReference ?? [])].flatMap(([key, lines]) => (entered.has(key) ? [...lines] : [])),
  );

  const reasonFor = (probe: Probe): string | undefined => {
    const upstreams = byReference?.get(keyOf(probe));
    if ([...(upstreams ?? [])].some((line) => whereEntered.has(line))) return "the reference fix changes it too";
    if (!isFlawedMended && calls(linesOf(probe), flawed)) {
      const isLeftByReference =
        byReference && !upstreams && ![...byReference.keys()].some((key) => key.endsWith(` ${flawed}`));
      if (!isLeftByReference) return `it also calls ${flawed}`;
    }
    const isTwin = (!byReference || upstreams) && linesOf(probe).some((line) => replaced.has(compact(line)));
    return isTwin ? "it has a line that the patch replaced elsewhere" : undefined;
  };
  return functions.flatMap((probe) => {
    const isOpen = task.isEditable(probe.path) && !entered.has(keyOf(probe));
    const reason = isOpen && reasonFor(probe);
    return reason && !isMended(probe)
      ? [
          `No input that shows the flaw reached ${probe.functionName} at ${probe.path}:${probe.from}. The patch leaves it alone, but ${reason}.`,
        ]
      : [];
  });
}
