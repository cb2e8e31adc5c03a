import { asFault, type ErrorCode } from "../base/errors.js";
import { Guard } from "../net/guard.js";
import { type LlamaSettings, LoadedModel, loadRuntime } from "./llama.js";
import type { Completion, Prompt } from "./model.js";

// The process that holds the native runtime, so that a crash in it costs one request. It takes one order at a time.

export type Order =
  | { type: "probe"; cuda: boolean }
  | { type: "load"; settings: LlamaSettings }
  | { type: "complete"; prompt: Prompt }
  | { type: "abort" };

export type Answer = { type: "ready"; device: string } | { type: "completed"; completion: Completion };
export type Reply = Answer | { type: "text"; text: string } | { type: "failed"; code: ErrorCode; message: string };

let model: LoadedModel | undefined;
let current = new AbortController();

function reply(message: Reply): void {
  if (process.connected) process.send?.(message);
}

async function carryOut(order: Exclude<Order, { type: "abort" }>): Promise<Answer> {
  if (order.type === "probe") return { type: "ready", device: (await loadRuntime(order.cuda)).systemInfo };
  if (order.type === "load") {
    model = await LoadedModel.load(order.settings);
    return { type: "ready", device: model.device };
  }
  if (!model) throw new Error("no model is loaded");
  current = new AbortController();
  const onText = (text: string): void => reply({ type: "text", text });
  return { type: "completed", completion: await model.complete(order.prompt, { signal: current.signal, onText }) };
}

new Guard().sealProcess();
// An orderly exit would wait for native work in progress, and nothing here needs saving.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.on("message", (order: Order) => {
  if (order.type === "abort") return current.abort();
  carryOut(order).then(reply, (error: unknown) => {
    const { code, message } = asFault(error);
    reply({ type: "failed", code: code === "internal" ? "model_failed" : code, message });
  });
});
