export interface ToolCall {
  id: string;
  name: string;
  /** JSON text as the model wrote it, which may be malformed. */
  arguments: string;
}

export type Message =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string; calls?: ToolCall[]; thought?: string }
  | { role: "tool"; content: string; callId: string };

/** A tool whose parameters are all required. */
export interface Tool {
  name: string;
  description: string;
  parameters: Record<string, { type: "string" | "integer"; description: string }>;
}

export interface Prompt {
  messages: Message[];
  tools?: Tool[];
  /** GBNF. Our own runtime enforces it; the OpenAI API has no such field, so other endpoints do not. */
  grammar?: string;
  /** With those of the thought. */
  maxTokens: number;
  /** The most that a model which can think may spend on that. */
  thoughtTokens?: number;
  temperature: number;
  seed: number;
}

/** How our own runtime samples an episode's replies, whether it runs in this process or behind our server. */
export const EPISODE_SAMPLING = { topP: 0.95, topK: 40, minP: 0 };
/** With tools, it writes a thought of at most this length, and then exactly one call. */
export const THOUGHT_CHARACTERS = 400;

export interface Usage {
  /** All tokens of the prompt, the cached ones included. */
  prompt: number;
  cached: number;
  completion: number;
  /** Set when an endpoint gave no counts, and these are a quarter of the characters. */
  estimated?: true;
}

export interface Completion {
  text: string;
  thought?: string;
  calls: ToolCall[];
  usage: Usage;
  finish: "stop" | "length";
}

export interface Listener {
  /** Ends the generation early. The completion then rejects with the signal's reason. */
  signal?: AbortSignal;
  onText?: (text: string) => void;
}

export interface Model {
  readonly name: string;
  /** Where it runs, for people: "CPU, 8 threads", say. */
  readonly device: string;
  /** Rejects with `context_overflow` rather than dropping part of the prompt. */
  complete(prompt: Prompt, listener?: Listener): Promise<Completion>;
  close(): Promise<void>;
}

export function specOf({ name, description, parameters }: Tool): ToolSpec {
  return {
    name,
    description,
    parameters: { type: "object", properties: parameters, required: Object.keys(parameters) },
  };
}

export interface ToolSpec {
  name: string;
  description?: string;
  /** A JSON schema for an object. */
  parameters: Record<string, unknown>;
  strict?: boolean;
}
