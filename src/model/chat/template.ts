import { Fault, messageOf } from "../../base/errors.js";
import { escapeRegExp } from "../../base/text.js";
import type { ChatTokens } from "../gguf/profile.js";
import type { Message, ToolSpec } from "../model.js";
import { JSON_CALLS, MISTRAL_CALLS, type ToolCallSyntax, XML_CALLS } from "./calls.js";
import { compileTemplate, type Renderer } from "./jinja.js";
import { THOUGHT_END, withThought } from "./thought.js";
import { describeTool, foldTools } from "./tool-text.js";

/** A noncharacter: it marks where the rendered prompt is cut before it is tokenised. */
const CUT = "\ufdd0";

const PROBE_TOOL = { name: "probe", description: "Sounds it out.", parameters: { type: "object", properties: {} } };
const PROBE: Message[] = [
  { role: "user", content: "Go." },
  { role: "assistant", content: "", calls: [{ id: "123456789", name: "probe", arguments: '{"key": "value"}' }] },
  { role: "tool", content: "Gone.", callId: "123456789" },
];

/** The probe's call, as each dialect writes it. */
const PROBE_CALLS: [ToolCallSyntax, string][] = [
  [XML_CALLS, "<tool_call>\n<function=probe>\n<parameter=key>\nvalue\n</parameter>\n</function>"],
  [JSON_CALLS, '<tool_call>\n{"name": "probe", "arguments": {"key": "value"}}'],
  [MISTRAL_CALLS, '[TOOL_CALLS]probe[ARGS]{"key": "value"}'],
];

function parsedArguments(text: string): unknown {
  try {
    return JSON.parse(text || "{}");
  } catch {
    return text;
  }
}

/** A message as Transformers hands it to a template. */
function nativeMessage(message: Message): object {
  if (message.role === "tool") return { role: "tool", content: message.content, tool_call_id: message.callId };
  if (message.role !== "assistant") return { role: message.role, content: message.content };
  const said = { role: "assistant", content: message.content, reasoning_content: message.thought };
  if (!message.calls?.length) return said;
  const tool_calls = message.calls.map(({ id, name, arguments: given }) => ({
    id,
    type: "function",
    function: { name, arguments: parsedArguments(given) },
  }));
  return { ...said, tool_calls };
}

/**
 * A model's own chat template. It writes the tools too, if it does so in a dialect that we have a grammar for.
 * For any other model they are folded into plain turns, in the JSON dialect.
 */
export class ChatTemplate {
  readonly dialect: ToolCallSyntax;
  readonly canThink: boolean;
  readonly #native: boolean;
  readonly #template: Renderer | Error;
  readonly #controls: RegExp;

  constructor(private readonly chatTokens: ChatTokens) {
    this.#controls = new RegExp(chatTokens.controls.map(escapeRegExp).join("|") || "(?!)", "g");
    try {
      this.#template = chatTokens.template ? compileTemplate(chatTokens.template) : new Error("it has none");
    } catch (error) {
      this.#template = new Error(messageOf(error));
    }
    this.canThink = chatTokens.template?.includes(THOUGHT_END) ?? false;
    const sample = this.#probe();
    const isWhole = sample.includes(PROBE_TOOL.description) && sample.includes("Gone.");
    const own = isWhole ? PROBE_CALLS.find(([, written]) => sample.includes(written))?.[0] : undefined;
    this.#native = own !== undefined;
    this.dialect = own ?? JSON_CALLS;
  }

  /** Why the model cannot chat, if it cannot. It can still complete text. */
  get problem(): string | undefined {
    return this.#template instanceof Error ? `its chat template cannot be used (${this.#template.message})` : undefined;
  }

  #probe(): string {
    try {
      return this.#write(PROBE.map(nativeMessage), [describeTool(PROBE_TOOL)]);
    } catch {
      return "";
    }
  }

  /** A control token that is spelled out anywhere in `value` is cut in two, and so stays text. */
  #escapeControls(value: unknown): unknown {
    if (typeof value === "string")
      return value.replaceAll(CUT, "").replace(this.#controls, (text) => text[0] + CUT + text.slice(1));
    if (Array.isArray(value)) return value.map((each) => this.#escapeControls(each));
    if (typeof value !== "object" || value === null) return value;
    const given = Object.entries(value).filter(([, each]) => each !== undefined);
    return Object.fromEntries(given.map(([key, each]) => [this.#escapeControls(key), this.#escapeControls(each)]));
  }

  #write(messages: object[], tools: object[], thinks = false): string {
    if (this.#template instanceof Error) throw this.#template;
    const text = this.#template({
      messages: this.#escapeControls(messages),
      ...(tools.length > 0 ? { tools: this.#escapeControls(tools) } : {}),
      add_generation_prompt: true,
      enable_thinking: thinks,
      bos_token: this.chatTokens.bos,
      eos_token: this.chatTokens.eos,
    });
    return this.canThink ? withThought(text, thinks) : text;
  }

  /** The prompt, in parts that are to be tokenised one by one. */
  render(messages: Message[], tools: ToolSpec[] = [], thinks = false): string[] {
    if (this.problem) throw new Fault("request_invalid", `This model can only complete text: ${this.problem}.`);
    try {
      const text = this.#native
        ? this.#write(messages.map(nativeMessage), tools.map(describeTool), thinks)
        : this.#write(foldTools(messages, tools), [], thinks);
      return text.split(CUT);
    } catch (error) {
      throw new Fault("request_invalid", `The model's chat template refused these messages: ${messageOf(error)}`);
    }
  }
}
