import { untilAborted } from "../base/abort.js";
import { Fault, isFault } from "../base/errors.js";
import { ChatTemplate } from "./chat/template.js";
import { type ModelFiles, readProfile } from "./gguf/profile.js";
import type { Hardware } from "./hardware.js";
import { type Completion, EPISODE_SAMPLING, type Model, type Prompt, specOf, THOUGHT_CHARACTERS } from "./model.js";
import type { InferenceRequest } from "./serving/inference-request.js";
import { InferenceService } from "./serving/service.js";

function inferenceRequestOf(prompt: Prompt): InferenceRequest {
  const { messages, tools, grammar, maxTokens, thoughtTokens, temperature, seed } = prompt;
  const toolset = tools?.length
    ? { tools: tools.map(specOf), choice: "required" as const, parallel: false, preface: THOUGHT_CHARACTERS }
    : undefined;
  return {
    inputs: [{ messages }],
    samples: 1,
    constraint: { toolset, grammar },
    sampling: { ...EPISODE_SAMPLING, temperature, seed },
    maxTokens,
    thoughtTokens,
    stop: [],
    ignoreEnd: false,
    priority: "interactive",
  };
}

export function requireChat(files: ModelFiles): void {
  const { problem } = new ChatTemplate(readProfile(files).spelling);
  if (problem)
    throw new Fault("model_failed", `The model ${files.path} cannot chat: ${problem}. Use an instruction-tuned model.`);
}

/** A GGUF model for one command: the same service that the server uses, with one replica. */
export async function openLocalModel(files: ModelFiles, hardware: Hardware, parallel = 1): Promise<Model> {
  requireChat(files);
  const placement = { replicas: 1, parallel };
  const service = new InferenceService({ placement, queue: Number.POSITIVE_INFINITY, hardware: async () => hardware });
  await service.use(files);
  return {
    name: files.name,
    device: service.status.replicas[0]?.device ?? "",
    async complete(prompt, { signal, onText } = {}) {
      try {
        const { choices } = await service.submit(inferenceRequestOf(prompt), {
          signal,
          onDelta: onText && ((_, delta) => "text" in delta && onText(delta.text)),
        });
        // The worker notices an abort only between steps; the caller need not wait for that.
        return await untilAborted(choices[0] as Promise<Completion>, signal);
      } catch (error) {
        // An episode's prompt is ours, so a fault in it is not the user's bad input.
        throw isFault(error, "request_invalid") ? new Fault("model_failed", error.message) : error;
      }
    },
    close: () => service.close(),
  };
}
