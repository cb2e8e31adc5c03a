import { availableParallelism } from "node:os";
import { Template } from "@huggingface/jinja";
import {
  getLlama,
  type Llama,
  type LlamaContextSequence,
  LlamaGrammarEvaluationState,
  LlamaLogLevel,
  type LlamaModel,
  type Token,
} from "node-llama-cpp";
import { Fault, messageOf } from "../base/errors.js";
import { escapeRegExp } from "../base/text.js";
import { detokeniser } from "./detokenise.js";
import type { Completion, Listener, Prompt } from "./model.js";
import { extractCalls, foldTools, toolGrammar } from "./tool-text.js";

export interface LlamaSettings {
  path: string;
  cuda: boolean;
}

const MAX_CONTEXT = { cuda: 32768, cpu: 16384 };
/** A noncharacter: it marks where the rendered prompt is cut before it is tokenised. */
const CUT = "\ufdd0";

/** Loads the prebuilt runtime. These options rule out compiling and downloading. */
export async function loadRuntime(cuda: boolean): Promise<Llama> {
  try {
    return await getLlama({
      gpu: cuda ? "cuda" : false,
      build: "never",
      skipDownload: true,
      progressLogs: false,
      logLevel: LlamaLogLevel.error,
      maxThreads: availableParallelism(),
    });
  } catch (error) {
    const advice = cuda
      ? "Install the CUDA runtime (cudart and cuBLAS, 12.4 or later), or set COFFERDAM_GPU=off to use the CPU."
      : "Install Cofferdam again with npm's optional dependencies, which hold the runtime.";
    throw new Fault(
      "model_failed",
      `The ${cuda ? "CUDA" : "CPU"} runtime did not load: ${messageOf(error)}. ${advice}`,
    );
  }
}

/** One model with one sequence, whose cache is kept from prompt to prompt. It runs in the worker process. */
export class LoadedModel {
  readonly #template: Template;
  readonly #controlTokens: RegExp;

  private constructor(
    private readonly model: LlamaModel,
    private readonly sequence: LlamaContextSequence,
    readonly device: string,
  ) {
    const { tokenizer } = model.fileInfo.metadata;
    if (!tokenizer.chat_template) throw new Error("it has no chat template; use an instruction-tuned model");
    this.#template = new Template(tokenizer.chat_template);
    const controls = tokenizer.ggml.tokens.filter((text, id) => tokenizer.ggml.token_type[id] === 3 && text.length > 1);
    this.#controlTokens = new RegExp(controls.map(escapeRegExp).join("|") || "(?!)", "g");
  }

  static async load({ path, cuda }: LlamaSettings): Promise<LoadedModel> {
    const llama = await loadRuntime(cuda);
    try {
      // "max" fails when the model does not fit; "auto" would spill to the CPU in silence.
      const model = await llama.loadModel({ modelPath: path, gpuLayers: cuda ? "max" : 0 });
      const max = Math.min(model.trainContextSize, MAX_CONTEXT[cuda ? "cuda" : "cpu"]);
      const threads = availableParallelism();
      const context = await model.createContext({ contextSize: { min: Math.min(max, 4096), max }, threads });
      const device = cuda ? `CUDA, ${(await llama.getGpuDeviceNames()).join(", ")}` : `CPU, ${threads} threads`;
      return new LoadedModel(model, context.getSequence(), device);
    } catch (error) {
      throw new Fault("model_failed", `The model ${path} did not load: ${messageOf(error)}`);
    }
  }

  /** Renders the model's own template. A control token spelled out in a message is cut in two, and so stays text. */
  #tokenise(prompt: Prompt): Token[] {
    const messages = foldTools(prompt.messages, prompt.tools).map(({ role, content }) => ({
      role,
      content: content.replaceAll(CUT, "").replace(this.#controlTokens, (text) => text[0] + CUT + text.slice(1)),
    }));
    const { bos, bosString, eosString, shouldPrependBosToken } = this.model.tokens;
    const rendered = this.#template.render({
      messages,
      add_generation_prompt: true,
      enable_thinking: false,
      bos_token: bosString ?? "",
      eos_token: eosString ?? "",
    });
    const tokens = rendered.split(CUT).flatMap((part) => this.model.tokenize(part, true));
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /** Brings the cache up to all but the last token of the prompt, and says how many tokens it already held. */
  async #ingest(tokens: Token[], signal?: AbortSignal): Promise<number> {
    const known = tokens.slice(0, -1);
    await this.sequence.adaptStateToTokens(known, false);
    const cached = this.sequence.nextTokenIndex;
    const step = this.sequence.context.batchSize;
    for (let at = cached; at < known.length; at += step) {
      signal?.throwIfAborted();
      await this.sequence.evaluateWithoutGeneratingNewTokens(known.slice(at, at + step));
    }
    return cached;
  }

  async complete(prompt: Prompt, { signal, onText }: Listener): Promise<Completion> {
    const tokens = this.#tokenise(prompt);
    // Stopping short of the end keeps the library from shifting the context, which erases the prompt's start.
    const room = this.sequence.contextSize - tokens.length - 2;
    if (room < Math.min(prompt.maxTokens, 64)) {
      const size = this.sequence.contextSize;
      throw new Fault("context_overflow", `The prompt has ${tokens.length} tokens, and the context holds ${size}.`);
    }
    const grammar = prompt.grammar ?? (prompt.tools?.length ? toolGrammar(prompt.tools) : undefined);
    const grammarEvaluationState = grammar
      ? new LlamaGrammarEvaluationState({
          model: this.model,
          grammar: await this.model.llama.createGrammar({ grammar }),
        })
      : undefined;
    const cached = await this.#ingest(tokens, signal);

    const sampling = { temperature: prompt.temperature, seed: prompt.seed, topP: 0.95, grammarEvaluationState };
    const detokenise = detokeniser(this.model);
    const usage = { prompt: tokens.length, cached, completion: 0 };
    let text = "";
    let finish: Completion["finish"] = "stop";
    for await (const token of this.sequence.evaluate(tokens.slice(-1), sampling)) {
      signal?.throwIfAborted();
      const piece = detokenise(token);
      text += piece;
      if (piece) onText?.(piece);
      if (++usage.completion >= Math.min(prompt.maxTokens, room)) {
        finish = "length";
        break;
      }
    }
    return { ...(prompt.tools ? extractCalls(text) : { text, calls: [] }), usage, finish };
  }
}
