import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { z } from "zod";
import { Fault, fileProblem, messageOf } from "../../base/errors.js";
import { decodeText, some } from "../../base/text.js";
import { readTable } from "../convert/safetensors.js";
import { isAdapter, PART_SUFFIX, readParts } from "../gguf/profile.js";

// Recognises what a path holds, as downloaders and trainers leave it.

export type ModelSource =
  | { kind: "gguf"; adapter: boolean; paths: string[] }
  | { kind: "safetensors"; adapter: boolean; folder: string; paths: string[] };

const ADAPTER_CONFIG = "adapter_config.json";

function refuse(message: string): never {
  throw new Fault("model_malformed", message);
}

export function readSettings<T>(path: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(decodeText(readFileSync(path))));
  } catch (error) {
    return refuse(`Cannot read ${path}: ${error instanceof z.ZodError ? z.prettifyError(error) : fileProblem(error)}.`);
  }
}

function gguf(path: string): ModelSource {
  const parts = readParts(path);
  return {
    kind: "gguf",
    adapter: parts.some(({ header }) => isAdapter(header)),
    paths: parts.map((part) => part.path),
  };
}

async function safetensors(folder: string, names: string[]): Promise<ModelSource> {
  const adapter = names.includes(ADAPTER_CONFIG) && names.includes("adapter_model.safetensors");
  if (!adapter && !names.includes("config.json"))
    refuse(`${folder} has weights, but no config.json or ${ADAPTER_CONFIG}.`);
  const index = join(folder, "model.safetensors.index.json");
  let shards: string[];
  if (adapter) shards = ["adapter_model.safetensors"];
  else if (existsSync(index))
    shards = Object.values(readSettings(index, z.object({ weight_map: z.record(z.string(), z.string()) })).weight_map);
  else shards = names.filter((name) => name.endsWith(".safetensors"));
  const paths = [...new Set(shards)].map((name) => join(folder, name));
  for (const path of paths) {
    await readTable(path).catch((error: unknown) =>
      refuse(`Cannot use the weights ${path}: ${fileProblem(error).replace(path, "it")}.`),
    );
  }
  return { kind: "safetensors", adapter, folder, paths };
}

export async function recognise(path: string, say: (step: string) => void): Promise<ModelSource> {
  let names: string[];
  try {
    if (!statSync(path).isDirectory() && extname(path) !== ".safetensors") return gguf(path);
    if (extname(path) === ".safetensors") return await recognise(dirname(path), say);
    names = readdirSync(path).filter((name) => !name.startsWith("."));
  } catch (error) {
    return refuse(error instanceof Fault ? messageOf(error) : `Cannot read the model ${path}: ${fileProblem(error)}.`);
  }
  if (names.some((name) => name.endsWith(".safetensors"))) return safetensors(path, names);
  const models = [
    ...new Map(
      names.filter((name) => /\.gguf$/i.test(name)).map((name) => [name.replace(PART_SUFFIX, ""), name]),
    ).values(),
  ];
  if (models.length > 1) refuse(`${path} holds more than one model (${some(models)}). Name the file.`);
  if (models[0]) return gguf(join(path, models[0]));

  const step = (name: string): number => Number(/^(?:checkpoint-|global_step_)(\d+)$/.exec(name)?.[1] ?? -1);
  const latest = names.filter((name) => step(name) >= 0).sort((a, b) => step(b) - step(a))[0];
  if (latest) {
    say(`taking the latest checkpoint, ${latest}`);
    return recognise(join(path, latest), say);
  }
  const inner = ["actor", "huggingface"].find((name) => names.includes(name));
  if (inner) return recognise(join(path, inner), say);
  if (names.some((name) => /model.*\.(bin|pth?)$/.test(name)))
    refuse(`${path} holds pickled weights, which can run code when they are read. Save them as safetensors.`);
  return refuse(`${path} holds no GGUF or safetensors file.`);
}
