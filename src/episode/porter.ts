import { file, fileAt, type Tree } from "../base/tree.js";
import type { Model } from "../model/model.js";
import { withChanges, withLineEndsOf } from "../patch/changes.js";
import { counterpartOf } from "../patch/merge.js";
import type { Hunk, Patch } from "../patch/patch.js";
import { port } from "../patch/port.js";
import { AttemptStopped, Conversation } from "./conversation.js";
import type { Emit } from "./events.js";
import { ONE_BLOCK, prompt } from "./prompts.js";

const BUDGET = { turns: 1, tokens: 1500, seconds: 600 };
const MARGIN_LINES = 4;
const MOST_HUNKS = 12;

export interface PortRequest {
  model: Model;
  description: string;
  attempt: number;
  seed: number;
  emit: Emit;
  signal: AbortSignal;
}

const utf8 = (text: string): string => Buffer.from(text, "latin1").toString();
const wordsOf = (lines: string[]): Set<string> => new Set(lines.join(" ").match(/\w+/g));

/** The stretch of a file that shares the most words with the lines that a hunk expects. */
export function nearestLines(lines: string[], hunk: Hunk): { from: number; to: number } {
  const expected = hunk.lines.filter(({ kind }) => kind !== "+").map(({ text }) => text);
  const wanted = wordsOf(expected);
  const scores = lines.map((_, at) => {
    const words = wordsOf(lines.slice(at, at + expected.length));
    const shared = [...words].filter((word) => wanted.has(word)).length;
    return shared / (words.size + wanted.size - shared || 1);
  });
  const best = scores.reduce((found, score, at) => (score > (scores[found] ?? 0) ? at : found), 0);
  return { from: Math.max(0, best - MARGIN_LINES), to: Math.min(lines.length, best + expected.length + MARGIN_LINES) };
}

async function rewrite(tree: Tree, path: string, hunk: Hunk, request: PortRequest): Promise<Tree | undefined> {
  const { model, description, attempt, seed, emit, signal } = request;
  const before = fileAt(tree, path);
  const lines = before?.bytes.toString().split(/\r?\n/) ?? [];
  const { from, to } = nearestLines(lines, hunk);
  const sampling = { temperature: attempt === 1 ? 0.2 : 0.8, seed };
  const conversation = new Conversation({ attempt, model, budget: BUDGET, sampling, emit, signal });
  const shown = utf8(hunk.lines.map(({ kind, text }) => kind + text).join("")).trimEnd();
  conversation.tell({
    role: "user",
    content: prompt("port-hunk", { description, hunk: shown, path, code: lines.slice(from, to).join("\n") }),
  });
  const { text } = await conversation
    .ask({ grammar: ONE_BLOCK, maxTokens: BUDGET.tokens }, { repeating: false })
    .catch((error: unknown) => {
      if (!(error instanceof AttemptStopped)) throw error;
      return { text: "" };
    });
  const code = /^```.*\n([\s\S]*?)\n```/m.exec(text)?.[1]?.replaceAll("\0", "");
  if (code === undefined) return undefined;
  const after = file([...lines.slice(0, from), code, ...lines.slice(to)].join("\n"), before?.executable);
  return withChanges(tree, new Map([[path, withLineEndsOf(before, after)]]));
}

/** Applies the hunks of a fix that fit an older release, and has the model carry over each of the others. */
export async function portWithModel(patches: Patch[], older: Tree, request: PortRequest): Promise<Tree | undefined> {
  let tree: Tree | undefined = older;
  let asked = 0;
  for (const patch of patches) {
    for (const part of patch.files) {
      const path = counterpartOf(part.from ?? part.to ?? "", tree);
      for (const hunk of part.hunks) {
        const single = { ...patch, files: [{ ...part, hunks: [hunk] }] };
        const ported = port(single, { tree, holds: () => true, matters: () => true, placement: { from: "", to: "" } });
        if (ported.outcome === "applies") tree = withChanges(tree, ported.changes);
        else if (ported.outcome !== "present" && path)
          tree = ++asked > MOST_HUNKS ? undefined : await rewrite(tree, path, hunk, request);
        if (!tree) return undefined;
      }
    }
  }
  return tree;
}
