import { z } from "zod";
import { toWire } from "../model/openai.js";
import type { Rewards } from "../training/rewards/rewards.js";
import {
  itemSchema,
  MOST_ITEMS,
  outcomeSchema,
  replySchema,
  resetSchema,
  stateSchema,
} from "../training/rewards/shapes.js";
import { type ApiRoute, DONE, pageSchema, param, route } from "./route.js";

const least = "analyst";

export function rewardRoutes({ suite, environments, limit: limiter, scorer, episodes }: Rewards): ApiRoute[] {
  return [
    route({
      method: "GET",
      path: "/healthz",
      least: "anyone",
      summary: "Whether it is up, and how busy",
      returns: z.object({ status: z.literal("ok"), waiting: z.int(), episodes: z.int(), environments: z.int() }),
      answer: () => ({
        status: "ok" as const,
        waiting: limiter.pendingCount,
        episodes: episodes.liveCount,
        environments: environments.openCount,
      }),
    }),
    route({
      method: "GET",
      path: "/api/rewards/tasks",
      least,
      summary: "The tasks on offer",
      query: pageSchema,
      returns: z.object({
        suite: z.string(),
        total: z.int(),
        tasks: z.array(z.object({ task: z.string(), kind: z.string() })),
      }),
      answer: ({ query: { limit, offset } }) => ({
        suite,
        total: environments.items.length,
        tasks: environments.items.slice(offset, offset + limit).map(({ id, kind }) => ({ task: id, kind })),
      }),
    }),
    route({
      method: "GET",
      path: "/api/rewards/prompt",
      least,
      summary: "A task's prompt, for training on single replies",
      query: resetSchema,
      returns: z.object({ task: z.string(), prompt: z.array(z.unknown()), grammar: z.string().optional() }),
      async answer({ query: { task } }) {
        const { messages, grammar } = await scorer.prompt(task);
        return { task, prompt: messages.map(toWire), grammar };
      },
    }),
    route({
      method: "POST",
      path: "/api/rewards/score",
      least,
      summary: "Score finished replies, answers and patches",
      body: z.object({ items: z.array(itemSchema).max(MOST_ITEMS) }),
      returns: z.object({ results: z.array(outcomeSchema) }),
      answer: async ({ body }) => ({ results: await scorer.score(body.items) }),
    }),
    route({
      method: "POST",
      path: "/api/rewards/episodes",
      least,
      summary: "Reset: begin an episode",
      body: resetSchema,
      returns: stateSchema,
      answer: ({ body, caller }) => episodes.reset(body.task, caller.name),
    }),
    route({
      method: "POST",
      path: "/api/rewards/episodes/:id/step",
      least,
      summary: "Step: give the model's reply",
      body: replySchema,
      returns: stateSchema,
      answer: (call) => episodes.step(param(call, "id"), call.caller.name, call.body),
    }),
    route({
      method: "DELETE",
      path: "/api/rewards/episodes/:id",
      least,
      summary: "Close: end an episode, and free its sandbox",
      returns: DONE,
      answer: (call) => episodes.close(param(call, "id"), call.caller.name).then(() => ({})),
    }),
  ];
}
