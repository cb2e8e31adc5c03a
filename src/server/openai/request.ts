import { randomInt } from "node:crypto";
import { z } from "zod";
import type { Constraint, Toolset } from "../../model/chat/constraint.js";
import { EFFORTS } from "../../model/chat/thought.js";
import { anyObject } from "../../model/grammar/schema.js";
import type { Message } from "../../model/model.js";
import type { InferenceRequest, ModelInput } from "../../model/serving/inference-request.js";
import type { RequestPriority } from "../../model/serving/queue.js";
import { ApiError } from "../errors.js";

// Turns OpenAI's requests into an `InferenceRequest`. Fields that would not affect the reply are ignored. Those that
// would, and are not supported, are refused.

const MAX_CHOICES = 128;
const MAX_SCHEMA_CHARACTERS = 2 ** 20;

const between = (min: number, max: number): z.ZodOptional<z.ZodNullable<z.ZodNumber>> =>
  z.number().min(min).max(max).nullish();
const unsupported = (harmless: unknown[]): z.ZodType =>
  z
    .unknown()
    .refine((value) => value === null || harmless.includes(value), "is not supported")
    .optional();
/** llama-server and its clients use -1 to mean "not set". */
const unsetByMinusOne = (value: unknown): unknown => (value === -1 ? null : value);
const asList = (value: unknown): unknown => (typeof value === "string" ? [value] : value);

/** What every route and every back end reads. */
export const envelope = z.looseObject({
  model: z.string().max(1000).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  service_tier: z.string().nullish(),
});
export type CommonRequestFields = z.infer<typeof envelope>;

const shared = z.object({
  max_tokens: z.preprocess(unsetByMinusOne, z.int().min(1).nullish()).optional(),
  temperature: between(0, 2),
  top_p: between(0, 1),
  top_k: z
    .int()
    .min(-1)
    .max(2 ** 31 - 1)
    .nullish(),
  min_p: between(0, 1),
  presence_penalty: between(-2, 2),
  frequency_penalty: between(-2, 2),
  logit_bias: z.record(z.string().regex(/^\d{1,9}$/), z.number().min(-100).max(100)).nullish(),
  n: z.int().min(1).max(MAX_CHOICES).nullish(),
  seed: z
    .preprocess(unsetByMinusOne, z.number().refine(Number.isInteger, "must be a whole number").nullish())
    .optional(),
  stop: z.preprocess(asList, z.array(z.string().max(1000)).max(16)).nullish(),
  grammar: z.string().max(MAX_SCHEMA_CHARACTERS).nullish(),
  ignore_eos: z.boolean().nullish(),
  response_format: z
    .discriminatedUnion("type", [
      z.object({ type: z.enum(["text", "json_object"]), schema: anyObject.optional() }),
      z.object({
        type: z.literal("json_schema"),
        json_schema: z.object({ schema: anyObject.optional(), strict: z.boolean().nullish() }),
      }),
    ])
    .nullish(),
});

const textPart = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("refusal"), refusal: z.string() }),
  ],
  'must be "text": this server takes no images, sound or files',
);
const content = z
  .preprocess(
    (value) => (typeof value === "string" ? [{ type: "text", text: value }] : value),
    z.array(textPart, "must be text, or a list of text parts"),
  )
  .transform((parts) => parts.map((part) => (part.type === "text" ? part.text : part.refusal)).join("\n"));
const functionName = z.string().regex(/^[\w.-]{1,64}$/, "must be 1 to 64 letters, digits, dots, dashes or underscores");

const message = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer", "user"]), content }),
  z.object({ role: z.literal("tool"), content, tool_call_id: z.string() }),
  z.object({
    role: z.literal("assistant"),
    content: content.nullish(),
    reasoning_content: z.string().nullish(),
    tool_calls: z
      .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) }))
      .nullish(),
  }),
]);

const chat = shared.extend({
  messages: z.array(message).min(1).max(10_000),
  max_completion_tokens: shared.shape.max_tokens,
  tools: z
    .array(
      z.object({
        type: z.literal("function"),
        function: z.object({
          name: functionName,
          description: z.string().nullish(),
          parameters: anyObject.nullish(),
          strict: z.boolean().nullish(),
        }),
      }),
    )
    .max(128)
    .nullish(),
  tool_choice: z
    .union(
      [z.enum(["auto", "required", "none"]), z.object({ function: z.object({ name: z.string() }) })],
      "must be auto, required, none or a function",
    )
    .nullish(),
  parallel_tool_calls: z.boolean().nullish(),
  tool_preface: z.int().min(0).max(100_000).nullish(),
  reasoning_effort: z.enum(Object.keys(EFFORTS) as (keyof typeof EFFORTS)[]).nullish(),
  thinking_budget_tokens: z.preprocess(unsetByMinusOne, z.int().min(0).nullish()).optional(),
  logprobs: unsupported([false]),
  functions: unsupported([]),
  audio: unsupported([]),
});

const tokens = z.array(z.int().min(0));
const completion = shared.extend({
  prompt: z.union(
    [z.string(), z.array(z.string()).min(1), tokens, z.array(tokens)],
    "must be text or tokens, or a list of either",
  ),
  echo: z.boolean().nullish(),
  logprobs: unsupported([false]),
  suffix: unsupported([""]),
  best_of: unsupported([1]),
});

function invalid(param: string, why: string): never {
  throw new ApiError(400, "invalid_value", `${param}: ${why}.`, { param });
}

export function parse<T>(schema: z.ZodType<T>, body: unknown): T {
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const param = z.core.toDotPath(issue?.path ?? []);
  if (issue?.code === "unrecognized_keys")
    return invalid([param, issue.keys[0]].filter(Boolean).join("."), "is not a field of this request");
  if (!param) throw new ApiError(400, "invalid_value", "The body must be a JSON object.");
  return invalid(param, issue?.message.replace(/^Invalid input: /, "") ?? "");
}

function inferenceRequestOf(
  fields: z.infer<typeof shared>,
  inputs: ModelInput[],
  priority: RequestPriority,
  toolset?: Toolset,
): InferenceRequest {
  const { response_format: format, logit_bias, seed } = fields;
  const seeded = typeof seed === "number";
  const samples = fields.n ?? 1;
  if (inputs.length * samples > MAX_CHOICES) invalid("prompt", `asks for more than ${MAX_CHOICES} choices in all`);
  const described = format?.type === "json_schema" ? format.json_schema : { schema: format?.schema, strict: false };
  const shape =
    format && format.type !== "text"
      ? { schema: described.schema ?? { type: "object" }, strict: described.strict ?? false }
      : undefined;
  const constraint: Constraint = { toolset, shape, grammar: fields.grammar || undefined };
  if (constraint.grammar && (toolset || shape)) invalid("grammar", "cannot be used with tools or a response_format");
  if (JSON.stringify([toolset, shape]).length > MAX_SCHEMA_CHARACTERS)
    invalid(toolset ? "tools" : "response_format", "is larger than 1 MiB");
  return {
    inputs,
    samples,
    constraint,
    sampling: {
      temperature: fields.temperature ?? 1,
      topP: fields.top_p ?? 1,
      topK: Math.max(0, fields.top_k ?? 40),
      minP: fields.min_p ?? 0,
      seed: seeded ? Number(BigInt.asUintN(32, BigInt(seed))) : randomInt(2 ** 32),
      unrepeatable: !seeded && fields.temperature !== 0,
      presencePenalty: fields.presence_penalty ?? undefined,
      frequencyPenalty: fields.frequency_penalty ?? undefined,
      bias: logit_bias ? Object.entries(logit_bias).map(([token, logit]) => [Number(token), logit]) : undefined,
    },
    maxTokens: fields.max_tokens ?? undefined,
    stop: fields.stop?.filter(Boolean) ?? [],
    ignoreEnd: fields.ignore_eos ?? false,
    priority,
  };
}

function toMessage(given: z.infer<typeof message>): Message {
  if (given.role === "tool") return { role: "tool", content: given.content, callId: given.tool_call_id };
  if (given.role !== "assistant") return { role: given.role === "user" ? "user" : "system", content: given.content };
  return {
    role: "assistant",
    content: given.content ?? "",
    thought: given.reasoning_content ?? undefined,
    calls: given.tool_calls?.map(({ id, function: call }) => ({ id, ...call })),
  };
}

function toolsetOf({
  tools,
  tool_choice,
  parallel_tool_calls,
  tool_preface,
}: z.infer<typeof chat>): Toolset | undefined {
  const choice = typeof tool_choice === "object" && tool_choice ? tool_choice.function : (tool_choice ?? "auto");
  const names = tools?.map((tool) => tool.function.name) ?? [];
  const twice = names.find((name, at) => names.indexOf(name) !== at);
  if (twice) invalid("tools", `has ${twice} twice`);
  if (typeof choice === "object" && !names.includes(choice.name))
    invalid("tool_choice", `names ${choice.name}, which is not among the tools`);
  if (choice === "required" && names.length === 0) invalid("tool_choice", "is required, but there are no tools");
  if (!tools?.length) return undefined;
  const specs = tools.map(({ function: { name, description, parameters, strict } }) => ({
    name,
    description: description ?? undefined,
    parameters: parameters && Object.keys(parameters).length > 0 ? parameters : { type: "object", properties: {} },
    strict: strict ?? false,
  }));
  return { tools: specs, choice, parallel: parallel_tool_calls ?? true, preface: tool_preface ?? 0 };
}

export function readChat(body: unknown, priority: RequestPriority): InferenceRequest {
  const fields = parse(chat, body);
  const max_tokens = fields.max_completion_tokens ?? fields.max_tokens;
  const inputs = [{ messages: fields.messages.map(toMessage) }];
  return {
    ...inferenceRequestOf({ ...fields, max_tokens }, inputs, priority, toolsetOf(fields)),
    thoughtTokens: fields.thinking_budget_tokens ?? EFFORTS[fields.reasoning_effort ?? "none"],
  };
}

/** `echoes` holds the text that each input's choices begin with. */
export function readCompletion(body: unknown, priority: RequestPriority): InferenceRequest & { echoes: string[] } {
  const fields = parse(completion, body);
  const { prompt, echo } = fields;
  const listed = typeof prompt === "string" || typeof (prompt[0] ?? 0) === "number" ? [prompt] : prompt;
  const prompts = listed as (string | number[])[];
  if (echo && typeof prompts[0] !== "string") invalid("echo", "needs a prompt of text");
  const inputs = prompts.map((each) => (typeof each === "string" ? { text: each } : { tokens: each }));
  const max_tokens = fields.max_tokens === undefined ? 16 : fields.max_tokens;
  return {
    ...inferenceRequestOf({ ...fields, max_tokens }, inputs, priority),
    echoes: prompts.map((each) => (echo ? String(each) : "")),
  };
}
