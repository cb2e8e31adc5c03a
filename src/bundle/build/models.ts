import { statSync } from "node:fs";
import { basename } from "node:path";
import { Fault } from "../../base/errors.js";
import { partSuffix, readProfile } from "../../model/gguf/profile.js";
import { readCards } from "../../model/storage/cards.js";
import { type ModelRecord, requireId, type StoredModelFile, stemOf } from "../../model/storage/model-store.js";
import { pull } from "../../model/storage/pull.js";
import type { BuildContext } from "./context.js";
import { isGguf } from "./recipe.js";

async function addModelFiles(
  { contents }: BuildContext,
  id: string,
  paths: string[],
  record?: ModelRecord,
): Promise<string> {
  const files: StoredModelFile[] = [];
  for (const [at, path] of paths.entries()) {
    const name = record ? basename(path) : `${id}${partSuffix(at, paths.length)}.gguf`;
    const sha256 = await contents.addFile(`models/${id}/${name}`, path, {
      sha256: record?.files[at]?.sha256,
      executable: false,
    });
    files.push({ name, sha256, bytes: statSync(path).size });
  }
  // The source is a path on this machine, which means nothing at the site.
  const bundledRecord = { ...record, source: undefined, format: 1, sha256: files[0]?.sha256, files };
  contents.addText(`models/${id}/record.json`, JSON.stringify(bundledRecord, null, 2));
  const licence = record?.licence ?? record?.card?.licence;
  if (!licence)
    contents.warnings.push(`No licence is recorded for the model ${id}. \`model import --licence\` records one.`);
  contents.components.push({ type: "machine-learning-model", name: id, sha256: bundledRecord.sha256, licence });
  return id;
}

/** A GGUF file, a model of this home, a card's id, or `default`. An adapter brings its base. Returns its id. */
export async function addModel(buildContext: BuildContext, entry: string): Promise<string> {
  const { modelStore, signal, offline } = buildContext;
  if (isGguf(entry)) {
    requireId(stemOf(entry));
    return addModelFiles(buildContext, stemOf(entry), readProfile({ path: entry }).parts);
  }
  const id = entry === "default" ? modelStore.defaultId() : entry;
  if (!id)
    throw new Fault("not_set_up", "The recipe names the default model, and there is none. Run `cofferdam setup`.");
  const card = readCards().find((each) => each.id === id);
  if (card && !offline) await pull(modelStore, card, buildContext);
  await modelStore.open(modelStore.require(id), signal);
  const record = modelStore.record(id);
  if (record?.base) await addModel(buildContext, record.base.id);
  return addModelFiles(buildContext, id, modelStore.paths(id), record);
}
