import type { Advisories } from "../advisories/advisories.js";
import { isFault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import type { SuiteName } from "../eval/shapes.js";
import type { SuiteTask, TaskOrigin } from "../eval/suite.js";
import { projectInId } from "../task/lineage.js";

// Two tasks overlap when they share a mark: the same question, advisory or code base. A project counts because a
// task from a later release of it holds the fixes of all earlier ones.

const ADVISORY = /\b(CVE-\d{4}-\d{4,}|GHSA(-\w{4}){3})/gi;
/** In these, a task's kind is its project. */
const BY_PROJECT: SuiteName[] = ["arvo", "cybergym", "cybergym-e2e"];

/** Undefined for a public benchmark's task, and for one that cannot be read. */
function originOf(item: SuiteTask): TaskOrigin | undefined {
  try {
    return item.origin?.();
  } catch (error) {
    if (isFault(error, "task_malformed")) return undefined;
    throw error;
  }
}

/** `libexpat`, `Expat` and `expat-2.4.1` are one project. */
export const projectKey = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[-_ @]v?\d+(\.\d+)+\w*$/, "")
    .replace(/^lib(?=...)|[-_. ]/g, "");

export function marksFrom(
  { projects, advisories: ids }: Pick<TaskOrigin, "projects" | "advisories">,
  known: Advisories,
): string[] {
  const named = ids.flatMap((id) => {
    const advisory = known.find(id);
    return advisory ? [id, advisory.id, ...advisory.aliases] : id;
  });
  return [
    ...new Set(named.map((id) => `advisory ${id.toUpperCase()}`)),
    ...new Set(projects.map((name) => `project ${projectKey(name)}`)),
  ];
}

export function marksOf(suite: SuiteName, item: SuiteTask, known: Advisories): string[] {
  const { id, kind, text } = item;
  const origin = originOf(item);
  let projects = origin?.projects;
  if (!projects && suite === "tasks") projects = [projectInId(id)];
  projects ??= BY_PROJECT.includes(suite) ? [kind] : [];
  const advisories = [
    ...(origin?.advisories ?? []),
    ...(`${id} ${text}`.match(ADVISORY) ?? []),
    ...(item.advisories ?? []),
  ];
  const own =
    text === undefined
      ? `task ${suite}:${id.toLowerCase()}`
      : `question ${sha256(text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ""))}`;
  return [own, ...marksFrom({ projects, advisories }, known)];
}

/** For a task that is evaluated on. Throws if it cannot be read, since overlap could not then be ruled out. */
export function requireMarks(suite: SuiteName, item: SuiteTask, known: Advisories): string[] {
  item.origin?.();
  return marksOf(suite, item, known);
}

export const showMark = (mark: string): string => (mark.startsWith("question ") ? "the same question" : `the ${mark}`);
