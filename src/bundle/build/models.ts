import { statSync } from "node:fs";
import { basename } from "node:path";
import { Fault } from "../../base/errors.js";
import { partSuffix, readProfile } from "../../model/gguf/profile.js";
import { readCards } from "../../model/shelf/cards.js";
import { pull } from "../../model/shelf/pull.js";
import { type ModelRecord, requireId, type ShelvedFile, stemOf } from "../../model/shelf/shelf.js";
import { isGguf } from "./recipe.js";
import type { Workshop } from "./workshop.js";

async function put({ cargo }: Workshop, id: string, paths: string[], record?: ModelRecord): Promise<string> {
  const files: ShelvedFile[] = [];
  for (const [at, path] of paths.entries()) {
    const name = record ? basename(path) : `${id}${partSuffix(at, paths.length)}.gguf`;
    const sha256 = await cargo.addFile(`models/${id}/${name}`, path, {
      sha256: record?.files[at]?.sha256,
      executable: false,
    });
    files.push({ name, sha256, bytes: statSync(path).size });
  }
  // The source is a path on this machine, which means nothing at the site.
  const whole = { ...record, source: undefined, format: 1, sha256: files[0]?.sha256, files };
  cargo.addText(`models/${id}/record.json`, JSON.stringify(whole, null, 2));
  const licence = record?.licence ?? record?.card?.licence;
  if (!licence)
    cargo.warnings.push(`No licence is recorded for the model ${id}. \`model import --licence\` records one.`);
  cargo.components.push({ type: "machine-learning-model", name: id, sha256: whole.sha256, licence });
  return id;
}

/** A GGUF file, a model of this home, a card's id, or `default`. An adapter brings its base. Returns its id. */
export async function addModel(workshop: Workshop, entry: string): Promise<string> {
  const { shelf, signal, offline } = workshop;
  if (isGguf(entry)) {
    requireId(stemOf(entry));
    return put(workshop, stemOf(entry), readProfile({ path: entry }).parts);
  }
  const id = entry === "default" ? shelf.defaultId() : entry;
  if (!id)
    throw new Fault("not_set_up", "The recipe names the default model, and there is none. Run `cofferdam setup`.");
  const card = readCards().find((each) => each.id === id);
  if (card && !offline) await pull(shelf, card, workshop);
  await shelf.open(shelf.require(id), signal);
  const record = shelf.record(id);
  if (record?.base) await addModel(workshop, record.base.id);
  return put(workshop, id, shelf.paths(id), record);
}
