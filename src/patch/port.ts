import { isFault } from "../base/errors.js";
import { fileAt, type Tree } from "../base/tree.js";
import { applyPatch } from "./apply.js";
import { type Changes, withChanges } from "./changes.js";
import { applyHunks } from "./hunks.js";
import type { FilePatch, Hunk, HunkLine, Patch } from "./patch.js";
import { copiesOf, moved, type Placement, placementOf, placements, withFile } from "./placement.js";
import { remnantsOf } from "./remnants.js";
import { languageOf } from "./versions.js";

export type Ported =
  /** `lacking`: files that the fix changes and the tree does not have. `loosened`: hunks placed with less context.
   * `guessed`: files of other names that were chosen by the hunks' lines alone. */
  | { outcome: "applies"; changes: Changes; lacking: string[]; loosened: number; guessed?: string[] }
  | { outcome: "present"; lacking: string[] }
  | { outcome: "foreign" }
  | { outcome: "conflicts"; reason: string };

export interface PortTarget {
  tree: Tree;
  /** Whether a path of the tree belongs to the code that is to be fixed. */
  holds(path: string): boolean;
  /** Whether a path, as the fix names it, is the program's code rather than a test or a note. */
  matters(path: string): boolean;
  /** Known already, or else found by the files' names. */
  placement?: Placement;
  /** The source that the fix was made for, by which a copy is known under other names. */
  library?: Tree;
}

const OPPOSITE = { " ": " ", "-": "+", "+": "-" } as const;

function undone({ from, to, hunks, ...rest }: FilePatch): FilePatch {
  const turn = (line: HunkLine): HunkLine => ({ ...line, kind: OPPOSITE[line.kind] });
  return { ...rest, from: to, to: from, hunks: hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map(turn) })) };
}

/** With one line of context at each end, if the lines that it then needs stand in exactly one place. */
function tightened(hunk: Hunk, content: Buffer): Hunk | undefined {
  const changed = ({ kind }: HunkLine): boolean => kind !== " ";
  const start = Math.max(0, hunk.lines.findIndex(changed) - 1);
  const lines = hunk.lines.slice(start, hunk.lines.findLastIndex(changed) + 2);
  const wanted = lines.filter(({ kind }) => kind !== "+").map(({ text }) => text.trimEnd());
  const file = content
    .toString("latin1")
    .split("\n")
    .map((line) => line.trimEnd());
  const places = file.flatMap((_, at) => (wanted.every((line, index) => file[at + index] === line) ? [at] : []));
  const isDistinctive = wanted.some((line) => /\w{3}/.test(line));
  return isDistinctive && places.length === 1 ? { ...hunk, oldStart: (places[0] as number) + 1, lines } : undefined;
}

function tryApply(tree: Tree, patch: Patch, files: FilePatch[]): ReturnType<typeof applyPatch> {
  try {
    return applyPatch(tree, { ...patch, files }, { isEditable: () => true });
  } catch (error) {
    if (isFault(error, "patch_malformed")) return { refusal: error.message };
    throw error;
  }
}

/** The tree without the patch. Undefined unless it has every line that the patch adds, where the patch puts it. */
export function withoutPatch(patch: Patch, tree: Tree): Tree | undefined {
  const reverted = tryApply(tree, patch, patch.files.map(undone).reverse());
  return patch.files.length > 0 && "changes" in reverted ? withChanges(tree, reverted.changes) : undefined;
}

function portAt(placement: Placement, patch: Patch, parts: FilePatch[], { tree, holds }: PortTarget): Ported {
  const files: FilePatch[] = [];
  const lacking: string[] = [];
  const created: Set<string> = new Set();
  for (const { unstripped, ...part } of parts) {
    // A plain diff may name its old file x.orig.
    const old = unstripped && part.from !== null ? (part.to ?? part.from) : part.from;
    const from = old === null ? null : moved(placement, old);
    const to = part.to === null ? null : moved(placement, part.to);
    const exists = from === null || (from !== undefined && (fileAt(tree, from) || created.has(from)));
    if (from === undefined || to === undefined || !exists || !holds(to ?? from ?? ""))
      lacking.push(part.to ?? part.from ?? "");
    else files.push({ ...part, from, to });
    if (from === null && to) created.add(to);
  }
  const exact = tryApply(tree, patch, files);
  if ("changes" in exact) return { outcome: "applies", changes: exact.changes, lacking, loosened: 0 };
  const undoing = files.map(undone).reverse();
  // A hunk that needs no line fits any file.
  const anchored = undoing.every(
    ({ from, hunks }) =>
      from === null || hunks.every(({ lines }) => lines.some(({ kind, text }) => kind !== "+" && /\w/.test(text))),
  );
  const present = anchored && "changes" in tryApply(tree, patch, undoing);

  let loosened = 0;
  const loosen = (part: FilePatch, hunk: Hunk): Hunk => {
    const content = part.from === null ? undefined : fileAt(tree, part.from)?.bytes;
    const tight = content && !Buffer.isBuffer(applyHunks(content, [hunk], part.converted)) && tightened(hunk, content);
    if (tight) loosened++;
    return tight || hunk;
  };
  const loose = tryApply(
    tree,
    patch,
    files.map((part) => ({ ...part, hunks: part.hunks.map((hunk) => loosen(part, hunk)) })),
  );
  // Fixed code in one place, and unfixed code in another, may be two functions that are much alike.
  if (present && "changes" in loose)
    return { outcome: "conflicts", reason: "one place looks fixed already, and another does not" };
  if (present) return { outcome: "present", lacking };
  return "changes" in loose
    ? { outcome: "applies", changes: loose.changes, lacking, loosened }
    : { outcome: "conflicts", reason: loose.refusal };
}

const editedBy = ({ from, to, unstripped }: FilePatch): string[] =>
  from === null ? [] : [unstripped ? (to ?? from) : from];

/** Each copy needs the fix, so one that conflicts stops all, and the fix is present only if it is so in each. */
function combineOutcomes(outcomes: Ported[]): Ported {
  const conflict = outcomes.find(({ outcome }) => outcome === "conflicts");
  if (conflict) return conflict;
  const lacking = [...new Set(outcomes.flatMap((each) => ("lacking" in each ? each.lacking : [])))];
  const applied = outcomes.filter((each) => each.outcome === "applies");
  if (applied.length === 0) return outcomes.length > 0 ? { outcome: "present", lacking } : { outcome: "foreign" };
  return {
    outcome: "applies",
    changes: new Map(applied.flatMap(({ changes }) => [...changes])),
    lacking,
    loosened: applied.reduce((sum, { loosened }) => sum + loosened, 0),
  };
}

/** With no library to compare, a renamed file is the only one of its language that holds the fix's old lines. */
function portByLines(patch: Patch, parts: FilePatch[], context: PortTarget): Ported {
  let placement: Placement | undefined;
  const guessed: string[] = [];
  for (const part of parts) {
    const [theirs] = editedBy(part);
    if (theirs === undefined) continue;
    const isIncluded = (path: string): boolean => languageOf(path) === languageOf(theirs) && context.holds(path);
    const [ours, another] = remnantsOf([{ ...patch, files: [part] }], context.tree, isIncluded);
    if (ours === undefined || another !== undefined) return { outcome: "foreign" };
    placement = withFile(placement ?? placementOf(theirs, ours), theirs, ours);
    guessed.push(ours);
  }
  const ported = placement && portAt(placement, patch, parts, context);
  // So few lines are too weak a sign to call a fix present, or to place it loosely.
  return ported?.outcome === "applies" && ported.loosened === 0 ? { ...ported, guessed } : { outcome: "foreign" };
}

/** Carries another project's fix to a copy of its code, which may lie in another folder, under other names, and be of another version. */
export function port(patch: Patch, context: PortTarget): Ported {
  const { tree, holds, library } = context;
  const parts = patch.files.filter(({ from, to }) => context.matters(to ?? from ?? ""));
  const edited = parts.flatMap(editedBy);
  const touches = (each: Ported): boolean => !("lacking" in each) || each.lacking.length < parts.length;
  const portAll = (all: Placement[]): Ported[] =>
    all.map((placement) => portAt(placement, patch, parts, context)).filter(touches);

  const copies = library ? copiesOf(library, edited, new Map([...tree].filter(([path]) => holds(path)))) : [];
  if (copies.some(({ renamed }) => edited.some((path) => renamed?.has(path)))) return combineOutcomes(portAll(copies));

  const found = placements(edited, tree, (_, ours) => holds(ours));
  if (found.length === 0 && !context.placement) return portByLines(patch, parts, context);
  const tried = context.placement && found.length > 0 ? [context.placement] : found;
  const placedBy = (placement: Placement): number =>
    edited.filter((path) => fileAt(tree, moved(placement, path) ?? "")).length;
  const most = Math.max(...tried.map(placedBy));
  const fullest = portAll(tried.filter((placement) => placedBy(placement) === most));
  // A fix that conflicts with the copy must not land in part on some other file of the same name.
  const isConflict = fullest.length > 0 && fullest.every(({ outcome }) => outcome === "conflicts");
  const outcomes = isConflict ? fullest : [...fullest, ...portAll(tried.filter((each) => placedBy(each) < most))];
  const first = (outcome: Ported["outcome"]): Ported | undefined => outcomes.find((each) => each.outcome === outcome);
  return first("applies") ?? first("present") ?? first("conflicts") ?? { outcome: "foreign" };
}
