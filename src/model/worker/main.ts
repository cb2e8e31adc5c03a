import type { LlamaModel } from "node-llama-cpp";
import { asFault } from "../../base/errors.js";
import { Guard } from "../../net/guard.js";
import { Batcher } from "./batcher.js";
import { parseGrammar } from "./generation.js";
import type { WorkerReply, WorkerRequest } from "./protocol.js";
import { load, probe, warmUp } from "./runtime.js";
import { tokenise } from "./tokenise.js";

// The process that holds the native runtime, so that a crash in it costs only its own requests.

/** Each job leaves a native table of the whole vocabulary, which only a full collection frees, and V8 cannot see. */
const JOBS_PER_COLLECTION = 32;

let ended = 0;
let loaded: { model: LlamaModel; batcher: Batcher } | undefined;

function reply(message: WorkerReply): void {
  if (process.connected) process.send?.(message);
}

async function handleRequest(request: WorkerRequest): Promise<void> {
  const answer = (value: unknown): void => reply({ type: "answer", id: request.id, value });
  if (request.type === "probe") return answer(await probe(request.given.cuda));
  if (request.type === "load") {
    const { context, loaded: summary } = await load(request.given);
    if (request.given.gpus > 0) await warmUp(context);
    const batcher = new Batcher(context, {
      onProgress: (texts) => reply({ type: "progress", texts }),
      onEnd(id, value) {
        reply({ type: "answer", id, value });
        if (++ended % JOBS_PER_COLLECTION === 0) globalThis.gc?.();
      },
    });
    loaded = { model: context.model, batcher };
    return answer(summary);
  }
  if (!loaded) throw new Error("no model is loaded");
  if (request.type === "cancel") return loaded.batcher.cancel(request.id);
  if (request.type === "generate") return loaded.batcher.add(request.id, request.given);
  const { parts, grammar, context } = request.given;
  if (grammar !== undefined) parseGrammar(loaded.model, grammar);
  return answer(tokenise(loaded.model, parts, context));
}

/** An orderly exit would wait for native work in progress, and nothing here needs saving. */
const die = (): void => void process.kill(process.pid, "SIGKILL");

new Guard().sealProcess();
process.on("disconnect", die);
process.on("uncaughtException", (error) => process.stderr.write(`${error.message}\n`, die));
// A service manager signals every process of the unit. The server lets requests finish, and then ends this one.
process.on("SIGTERM", () => undefined);
process.on("message", (request: WorkerRequest) => {
  handleRequest(request).catch((error: unknown) => {
    const { code, message } = asFault(error);
    reply({ type: "failed", id: request.id, code: code === "internal" ? "model_failed" : code, message });
  });
});
