import { existsSync } from "node:fs";
import { hashFile } from "../../../base/hash.js";
import type { ModelFiles } from "../../../model/gguf/profile.js";
import { RunningServer } from "../../../model/running-server.js";
import { filesOf, type ModelOptions } from "../../choose-model.js";
import type { Context } from "../../command.js";

async function filesBehind(
  context: Context,
  options: ModelOptions,
  name: string,
): Promise<Omit<ModelFiles, "name"> | undefined> {
  const { guard, home, signal } = context.app;
  if (options.endpoint) return undefined;
  const served = await (await RunningServer.find(guard, home))?.serving(signal);
  const isServed = served?.model === name && (options.model === undefined || !existsSync(options.model));
  if (isServed) return served.path ? { path: served.path } : undefined;
  return filesOf(context, options);
}

/** Of the weights that will answer. Null behind another server, where they cannot be seen. */
export async function weightsHash(context: Context, options: ModelOptions, name: string): Promise<string | null> {
  const { modelStore, signal } = context.app;
  const files = await filesBehind(context, options, name);
  const path = files?.adapter ?? files?.path;
  if (!path) return null;
  const id = modelStore.idOf(path);
  return (id && modelStore.record(id)?.sha256) || hashFile(path, "sha256", signal);
}
