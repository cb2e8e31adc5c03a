import { escapeRegExp } from "../../base/text.js";
import { prompt } from "../../episode/prompts.js";
import type { Message, Model } from "../../model/model.js";
import { firstPrompt } from "./from-suites.js";
import type { Author, ExportedTask, Sample } from "./material.js";

const TRIES = 4;
const REPLY_TOKENS = 512;
const MIN_WORDS = 12;
const LEAK =
  /\b(hint|ground.truth|(I|we) (was|were|am|are|have been) (told|given)|you (said|told|gave|provided)|(given|provided|supplied|stated|known) (answer|label)|(answer|label) (was |is )?(given|provided|supplied)|been told|as instructed)/i;

export interface HintModel {
  model: Model;
  author: Author;
  signal: AbortSignal;
}

/** The reasoning without its last line, and with every part of the answer struck out, down to its bare numbers. */
export function withoutAnswer(trace: string, truth: string): string {
  const parts = [truth, ...truth.split(/[,/]\s*/), ...(truth.match(/\d{2,}/g) ?? [])].filter((each) => each.trim());
  const pattern = new RegExp(
    `(?<![a-z\\d])(${parts.map(escapeRegExp).join("|")})(?![a-z\\d])`,
    truth.length > 1 ? "gi" : "g",
  );
  return trace.trim().split("\n").slice(0, -1).join("\n").replace(pattern, "[…]").trim();
}

/**
 * Minerva's answer-conditioned trace: the model is told the answer, and reasons towards it. The trace is kept only if
 * it is right, does not speak of the hint, and leads the model to the answer when the hint and the answer are gone.
 */
export async function hintedSample(
  { truth, environment }: NonNullable<ExportedTask["question"]>,
  { model, author, signal }: HintModel,
): Promise<Sample | undefined> {
  const messages = await firstPrompt(environment);
  const question = messages.at(-1)?.content ?? "";
  const rightReply = async (content: string, temperature: number, seed: number): Promise<string | undefined> => {
    const asked: Message[] = [...messages.slice(0, -1), { role: "user", content }];
    const { text, finish } = await model.complete(
      { messages: asked, maxTokens: REPLY_TOKENS, temperature, seed },
      { signal },
    );
    return finish === "stop" && (await environment.grade(Buffer.from(text))).solved ? text : undefined;
  };
  for (let seed = 1; seed <= TRIES; seed++) {
    const trace = await rightReply(prompt("aside/hint", { question, truth }), 0.7, seed);
    if (!trace || LEAK.test(trace)) continue;
    const notes = withoutAnswer(trace, truth);
    if ((notes.match(/\p{L}+/gu)?.length ?? 0) < MIN_WORDS) continue;
    if (await rightReply(prompt("aside/unhinted", { question, notes }), 0, seed))
      return {
        author,
        tools: [],
        prompt: messages,
        trajectory: [{ role: "assistant", content: trace }],
        wrong: [],
        hinted: true,
      };
  }
  return undefined;
}
