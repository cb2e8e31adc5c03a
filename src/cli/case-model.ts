import { asFault } from "../base/errors.js";
import { hashFile } from "../base/hash.js";
import type { CaseModel } from "../cases/work/model-access.js";
import type { Model } from "../model/model.js";
import { RunningServer } from "../model/running-server.js";
import { chooseModel, filesOf, type ModelOptions } from "./choose-model.js";
import type { Context } from "./command.js";

/** The model for a worker's cases: the one that was named, else the running server's, else the default one. */
export class CaseModels {
  readonly #hashes = new Map<string, string>();
  #loadedModel: Promise<CaseModel> | undefined;

  constructor(
    private readonly context: Context,
    private readonly options: ModelOptions,
  ) {}

  async #withHash(model: Model, path: string | undefined): Promise<CaseModel> {
    const { modelStore, signal } = this.context.app;
    const id = path && modelStore.idOf(path);
    if (path && !this.#hashes.has(path))
      this.#hashes.set(path, (id && modelStore.record(id)?.sha256) || (await hashFile(path, "sha256", signal)));
    const { name } = model;
    const hash = this.#hashes.get(path ?? "") ?? null;
    return {
      model,
      // A server's model can be changed in the middle of a case, and no one hash then stands for it.
      get sha256() {
        return model.name === name ? hash : null;
      },
    };
  }

  async #load(): Promise<CaseModel> {
    const files = this.options.endpoint ? undefined : await filesOf(this.context, this.options);
    const openModel = await chooseModel(this.context, this.options);
    return this.#withHash(await openModel(), files?.adapter ?? files?.path);
  }

  async open(): Promise<CaseModel | string> {
    const { guard, home, signal } = this.context.app;
    const { model, endpoint } = this.options;
    try {
      const server = model || endpoint ? undefined : await RunningServer.find(guard, home);
      const served = await server?.serving(signal);
      if (model === "none" || served?.state === "none") return "No model is loaded.";
      if (server) return await this.#withHash(await server.open(false, signal), served?.path);
      this.#loadedModel ??= this.#load();
      return await this.#loadedModel;
    } catch (error) {
      signal.throwIfAborted();
      return asFault(error).message;
    }
  }

  async close(): Promise<void> {
    const loaded = await this.#loadedModel?.catch(() => undefined);
    await loaded?.model.close();
  }
}
