import { clip } from "../../base/text.js";
import type { Model } from "../../model/model.js";
import { prompt } from "../prompts.js";

const MOST_JUDGED = 5;
const PATCH_CHARACTERS = 4000;

interface Judged {
  patch: Buffer;
  grade: string | null;
}

/**
 * Moves a patch ahead of another of its grade only if the model prefers it in both positions, since models favour a
 * position. It returns the same patches whatever the model says.
 */
export async function reorder<T extends Judged>(
  ranked: T[],
  { model, description, signal }: { model: Model; description: string; signal: AbortSignal },
): Promise<T[]> {
  const pick = async (a: T, b: T): Promise<string | undefined> => {
    const first = clip(a.patch.toString(), PATCH_CHARACTERS);
    const second = clip(b.patch.toString(), PATCH_CHARACTERS);
    const messages = [{ role: "user" as const, content: prompt("aside/judge", { description, first, second }) }];
    const request = { messages, grammar: 'root ::= "A" | "B"', maxTokens: 8, temperature: 0, seed: 1 };
    return /^\W*(?:Patch )?([AB])\b/.exec((await model.complete(request, { signal })).text)?.[1];
  };
  const beats = async (later: T, earlier: T): Promise<boolean> =>
    later.grade === earlier.grade && (await pick(earlier, later)) === "B" && (await pick(later, earlier)) === "A";
  const order: T[] = [];
  for (const each of ranked.slice(0, MOST_JUDGED)) {
    let at = order.length;
    while (at > 0 && (await beats(each, order[at - 1] as T))) at--;
    order.splice(at, 0, each);
  }
  return [...order, ...ranked.slice(MOST_JUDGED)];
}
