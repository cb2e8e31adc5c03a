import { existsSync, realpathSync } from "node:fs";
import { Fault } from "../base/errors.js";
import { openEndpoint, parseEndpoint } from "../model/endpoint.js";
import type { ModelFiles } from "../model/gguf/profile.js";
import { detectHardware, type Hardware } from "../model/hardware.js";
import { openLocalModel } from "../model/local.js";
import type { Model } from "../model/model.js";
import { RunningServer } from "../model/running-server.js";
import type { Context } from "./command.js";

export interface ModelOptions {
  model?: string;
  endpoint?: string;
  endpointModel?: string;
  background?: boolean;
  /** Requests at once, for a model that this command loads. */
  sequences?: number;
}

export function endpointOf(
  { app }: Context,
  { endpoint, endpointModel }: ModelOptions,
): { url: string; model?: string; key?: string } | undefined {
  if (endpoint !== undefined)
    return { url: parseEndpoint(endpoint), model: endpointModel, key: app.env.COFFERDAM_ENDPOINT_KEY };
  if (endpointModel) throw new Fault("usage", "--endpoint-model needs --endpoint.");
  return undefined;
}

/** The named model or the default one, checked against its hashes. */
export function filesOf({ app }: Context, { model }: ModelOptions): Promise<ModelFiles> {
  const name = model ?? app.modelStore.defaultId();
  if (name !== undefined) return app.modelStore.open(name, app.signal);
  throw new Fault("not_set_up", "There is no default model. Run `cofferdam setup`, or give --model or --endpoint.");
}

/** Detects the hardware, and warns of GPUs that seem to be there but cannot be used. */
export async function hardwareOf({ app, terminal }: Context, env = app.env): Promise<Hardware> {
  const hardware = await detectHardware(env);
  if (hardware.trouble) terminal.progress([["yellow", "warning: "], `no GPU can be used. ${hardware.trouble}`]);
  return hardware;
}

/** The hardware to load a model on. CUDA ignores a number that names no GPU, and that must not mean the CPU. */
export async function hardwareForModel(context: Context, env = context.app.env): Promise<Hardware> {
  const hardware = await hardwareOf(context, env);
  if (hardware.gpus.length > 0 || env.COFFERDAM_GPU === "off") return hardware;
  const visible = env.CUDA_VISIBLE_DEVICES ?? "";
  if (/^\d/.test(visible))
    throw new Fault(
      "model_failed",
      `The pinned GPU ${visible} is missing. Correct CUDA_VISIBLE_DEVICES, or set COFFERDAM_GPU=off.`,
    );
  if (env.COFFERDAM_GPU !== "required") return hardware;
  const cause = hardware.trouble ?? "nvidia-smi shows none.";
  throw new Fault("model_failed", `A GPU is required, and none can be used: ${cause} Run \`cofferdam doctor\`.`);
}

/** Checks the choice of model at once, and returns the slow step of opening it. A running server's copy is shared. */
export async function chooseModel(context: Context, options: ModelOptions): Promise<() => Promise<Model>> {
  const { guard, signal, home, modelStore } = context.app;
  const { background } = options;
  const endpoint = endpointOf(context, options);
  if (endpoint) return () => openEndpoint(guard, { ...endpoint, background }, signal);

  const server = await RunningServer.find(guard, home);
  const served = await server?.serving(signal);
  const name = options.model ?? modelStore.defaultId();
  if (server && (name === undefined || (name === served?.model && !modelStore.has(name) && !existsSync(name))))
    return () => server.open(background, signal);
  const files = await filesOf(context, options);
  if (
    server &&
    served?.path &&
    existsSync(served.path) &&
    realpathSync(served.path) === realpathSync(files.adapter ?? files.path)
  )
    return () => server.open(background, signal);
  return async () => openLocalModel(files, await hardwareForModel(context), options.sequences);
}

/** Returns whether a running server has changed to it too. */
export async function makeDefault({ app, terminal }: Context, id: string): Promise<boolean> {
  app.modelStore.require(id);
  await app.modelStore.open(id, app.signal);
  const server = await RunningServer.find(app.guard, app.home);
  const serves = server && (await server.serving(app.signal)).path !== undefined;
  if (serves) {
    terminal.progress("  the running server finishes its requests, and then changes, even if this command is stopped");
    await server.use(id, app.signal);
  } else await app.modelStore.makeDefault(id);
  app.log.info({ model: id }, "default model changed");
  return Boolean(serves);
}
