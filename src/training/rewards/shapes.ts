import { z } from "zod";

export const MOST_ITEMS = 1024;

const task = z.string().max(500);
const finish = z.enum(["stop", "length"]).nullish().describe("`length`: the trainer's token limit cut the text short");

export const outcomeSchema = z.object({
  task: z.string(),
  reward: z.union([z.literal(1), z.literal(0)]).nullable(),
  masked: z.boolean().describe("The reward is null. Leave it out of the loss, and do not take it for 0"),
  stop: z.string().describe("Why it ended"),
  detail: z.string().describe("For people. It may give the answer away, so keep it from the model"),
  signals: z.record(z.string(), z.number()),
  sarif: z.unknown().optional().describe("SARIF 2.1, for a verified patch to a task that has a scanner"),
});

export const itemSchema = z
  .object({
    task,
    reply: z.string().nullish().describe("What the model wrote in reply to the task's prompt"),
    answer: z.string().nullish().describe("A finished answer, such as a unified diff"),
    finish,
  })
  .refine(({ reply, answer }) => (typeof reply === "string") !== (typeof answer === "string"), {
    message: "needs either `reply` or `answer`",
  });

export const resetSchema = z.object({ task });

export const replySchema = z.object({
  turn: z.int().min(0).nullish().describe("From the state that this answers. With it, a step can safely be sent again"),
  text: z.string(),
  calls: z
    .array(z.object({ id: z.string().nullish(), name: z.string(), arguments: z.unknown().default({}) }))
    .max(64)
    .nullish()
    .describe("Without them, calls are read from <tool_call> tags in the text"),
  finish,
  tokens: z.int().min(0).nullish().describe("Generated, for the budget (default: a quarter of the characters)"),
});

export const stateSchema = z.object({
  episode: z.string(),
  task: z.string(),
  turn: z.int().describe("Replies so far"),
  done: z.boolean(),
  messages: z.array(z.unknown()).describe("Those that are new since the last reply, in OpenAI's format"),
  tools: z.array(z.unknown()),
  maxTokens: z.int(),
  grammar: z.string().optional().describe("GBNF, to which our own server would hold the reply"),
  outcome: outcomeSchema.nullable(),
});

export type RewardOutcome = z.infer<typeof outcomeSchema>;
export type ScoreItem = z.infer<typeof itemSchema>;
export type TrainerReply = z.infer<typeof replySchema>;
export type EpisodeState = z.infer<typeof stateSchema>;

export function masked(
  task: string,
  stop: string,
  detail: string,
  signals: RewardOutcome["signals"] = {},
): RewardOutcome {
  return { task, reward: null, masked: true, stop, detail, signals };
}
