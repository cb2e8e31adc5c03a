import type { Tree } from "../../base/tree.js";
import type { TaskEnvironment } from "../../eval/suite.js";
import type { Message, Tool } from "../../model/model.js";

export interface Author {
  name: string;
  /** Of the weights. Null for a remote model, and for one that nothing identifies. */
  sha256: string | null;
}

/** One attempt, as far as it can be learnt from. */
export interface Sample {
  author: Author;
  tools: Tool[];
  prompt: Message[];
  /** All that followed the prompt, if it ended in a verified answer. */
  trajectory?: Message[];
  /** Continuations of the prompt that are known to be right, and known to be wrong. */
  right?: Message[];
  wrong: Message[][];
  /** Of its verified patch. */
  grade?: string;
  hinted?: true;
}

/** A verified patch. Upstream's has no author. */
export interface VerifiedPatch {
  author?: Author;
  patch: Buffer;
  grade?: string;
}

export interface TaskCode {
  source: Tree;
  description: string;
  cwe: string[];
}

/** What one run, episode, case or suite holds on one task. It is read only when its rows are written. */
export interface TaskRecords {
  author?: Author;
  /** Of independent attempts that were each graded. */
  measured?: { passes: number; attempts: number };
  read(): Promise<{ samples?: Sample[]; fixes?: VerifiedPatch[]; code?: TaskCode; prompt?: Message[] }>;
}

/** A task, and all that is held on it. */
export interface ExportedTask {
  id: string;
  suite: string;
  /** Tells it from other tasks of the same id. */
  key: string;
  project: string;
  licence: string;
  /** A day, or only a year. */
  date: string | null;
  synthetic: boolean;
  marks: string[];
  question?: { truth: string; environment: TaskEnvironment };
  records: TaskRecords[];
}

/** Notes what is left out, and why. */
export type SetAside = (what: string, reason: string) => void;

export function passRate({ records }: ExportedTask): number | undefined {
  const sum = (key: "passes" | "attempts"): number =>
    records.reduce((all, each) => all + (each.measured?.[key] ?? 0), 0);
  return sum("attempts") > 0 ? sum("passes") / sum("attempts") : undefined;
}
