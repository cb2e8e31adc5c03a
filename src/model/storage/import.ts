import { createReadStream, createWriteStream, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { requireSpace } from "../../base/files.js";
import { decodeText } from "../../base/text.js";
import { type ConverterContext, convertWithLlamaCpp, type WeightType } from "../convert/llama-cpp.js";
import { partSuffix, readProfile } from "../gguf/profile.js";
import { type ModelDetails, type ModelStore, requireId, stemOf } from "./model-store.js";
import { type DownloadContext, fetchFromHub, stage } from "./pull.js";
import { type ModelSource, readSettings, recognise } from "./source.js";

export interface ModelImportOptions extends ModelDetails {
  id?: string;
  /** For an adapter: the stored model that it applies to. */
  base?: string;
  /** The original model's folder: an adapter's config.json, or the tokenizer that a checkpoint was saved without. */
  original?: string;
  type?: WeightType;
  /** One for each GGUF file, as its publisher gives them. */
  sha256?: string[];
}

type Checkpoint = Extract<ModelSource, { kind: "safetensors" }>;

const TOKENIZERS = ["tokenizer.json", "tokenizer.model", "tekken.json", "vocab.json"];
/** The converter needs no more. Leaving out Python files and pickles keeps a checkpoint from running code. */
const TEXT_FILE = /\.(json|jinja|txt|md)$/;

function idFor(path: string): string {
  const name = stemOf(resolve(path.endsWith(".safetensors") ? dirname(path) : path));
  return name
    .toLowerCase()
    .replace(/[^\w.]+/g, "-")
    .replace(/^\W+|-$/g, "");
}

/** A folder for the converter to read: links to the weights, and the settings as plain UTF-8. */
async function prepareConverterInput(inputFolder: string, folders: string[], weights: string[]): Promise<void> {
  await mkdir(inputFolder);
  for (const path of weights) await symlink(resolve(path), join(inputFolder, basename(path)));
  for (const [at, folder] of folders.entries()) {
    for (const name of readdirSync(folder).filter((each) => !existsSync(join(inputFolder, each)))) {
      const from = resolve(folder, name);
      const to = join(inputFolder, name);
      // Skip an index whose weights are not linked here, or the converter would look for them.
      if (name.includes(".index.") && (at > 0 || weights.length === 0)) continue;
      if (name === "tokenizer.model") await symlink(from, to);
      else if (TEXT_FILE.test(name) && statSync(from).isFile()) {
        await writeFile(to, decodeText(readFileSync(from)));
      }
    }
  }
}

async function baseSettings(
  source: Checkpoint,
  scratch: string,
  options: ModelImportOptions,
  download: DownloadContext,
): Promise<string> {
  const schema = z.object({ base_model_name_or_path: z.string().nullish() });
  const named = readSettings(join(source.folder, "adapter_config.json"), schema).base_model_name_or_path ?? "";
  const inputFolder = join(scratch, "base");
  const local = [options.original, named].find((folder) => folder && existsSync(join(folder, "config.json")));
  if (local) await prepareConverterInput(inputFolder, [local], []);
  else if (/^\w[\w.-]*\/\w[\w.-]*$/.test(named)) {
    download.say(`fetching the config.json of ${named}; --original DIR would spare that`);
    await fetchFromHub(
      download,
      { repository: named, revision: "main", name: "config.json" },
      join(inputFolder, "config.json"),
    );
  } else
    throw new Fault(
      "usage",
      `The adapter's base (${named || "unnamed"}) is not here. Give the folder with its config.json as --original.`,
    );
  return inputFolder;
}

async function convert(
  source: Checkpoint,
  scratch: string,
  options: ModelImportOptions,
  download: DownloadContext & ConverterContext,
): Promise<string[]> {
  const folder = join(scratch, basename(resolve(source.folder)));
  const out = join(scratch, "converted.gguf");
  await prepareConverterInput(
    folder,
    [source.folder, ...(options.original && !source.adapter ? [options.original] : [])],
    source.paths,
  );
  if (!source.adapter && !TOKENIZERS.some((name) => existsSync(join(folder, name))))
    throw new Fault(
      "usage",
      `${source.folder} has no tokenizer. Give the folder of the model that it was trained from as --original.`,
    );
  const baseFolder = source.adapter ? await baseSettings(source, scratch, options, download) : undefined;
  const type = options.type ?? (source.adapter ? "f16" : "q8_0");
  await convertWithLlamaCpp(download, { folder, out, type, baseFolder, shownAs: source.folder });
  return [out];
}

async function copy(paths: string[], scratch: string, { signal }: DownloadContext): Promise<string[]> {
  const copies = paths.map((_, index) => join(scratch, `copy${partSuffix(index, paths.length)}.gguf`));
  for (const [index, path] of paths.entries()) {
    const out = createWriteStream(copies[index] as string, { flush: true });
    await pipeline(createReadStream(path, { highWaterMark: 2 ** 22 }), out, { signal });
  }
  return copies;
}

function requireSuitable(
  source: ModelSource,
  modelStore: ModelStore,
  { base, type, sha256, original }: ModelImportOptions,
): void {
  const refuse = (message: string): never => {
    throw new Fault("usage", message);
  };
  if (source.adapter && !base)
    refuse(`${source.paths[0]} is a LoRA adapter. Say which model it applies to, with --base ID.`);
  if (base && !source.adapter) refuse(`${source.paths[0]} is a whole model, so it takes no --base.`);
  if (base && modelStore.files(base).adapter) refuse(`${base} is itself an adapter, and cannot be a base.`);
  if (base && !modelStore.record(base)) refuse(`${base} has no recorded hash. Import it under another id first.`);
  if (type && source.kind === "gguf") refuse("--type is for safetensors. A GGUF file is imported as it is.");
  if (original && !existsSync(join(original, "config.json"))) refuse(`--original ${original} has no config.json.`);
  if (sha256 && source.kind !== "gguf") refuse("--sha256 is for GGUF files.");
  if (sha256 && sha256.length !== source.paths.length)
    refuse(`Give --sha256 once for each of the model's files (${source.paths.length}).`);
}

/** Copies or converts a model into the model store, and returns its id. The source is left as it is. */
export async function importModel(
  modelStore: ModelStore,
  path: string,
  options: ModelImportOptions,
  download: DownloadContext & ConverterContext,
): Promise<string> {
  const source = await recognise(path, download.say);
  const id = options.id ?? idFor(source.kind === "gguf" ? (source.paths[0] as string) : path);
  requireId(id);
  requireSuitable(source, modelStore, options);
  const scratch = join(modelStore.folder, `${id}.import`);
  const work = async (): Promise<string> => {
    await rm(scratch, { recursive: true, force: true });
    await requireSpace(
      scratch,
      source.paths.reduce((sum, each) => sum + statSync(each).size, 0),
      `The model ${id}`,
    );
    const paths =
      source.kind === "gguf"
        ? await copy(source.paths, scratch, download)
        : await convert(source, scratch, options, download);
    const staged = await stage(id, paths, download.signal);
    for (const [index, { sha256 }] of staged.entries()) {
      if (!options.sha256 || options.sha256.includes(sha256)) continue;
      const expected = options.sha256.join(" or ");
      throw new Fault(
        "model_malformed",
        `${source.paths[index]} was altered: its SHA-256 is ${sha256}, not ${expected}.`,
      );
    }
    const [first = ""] = paths;
    try {
      readProfile(options.base ? { path: modelStore.files(options.base).path, adapter: first } : { path: first });
    } catch (error) {
      throw error instanceof Fault ? new Fault(error.code, error.message.replace(first, path)) : error;
    }
    const base = options.base ? { id: options.base, sha256: modelStore.record(options.base)?.sha256 ?? "" } : undefined;
    const { licence, origin, provenance } = options;
    await modelStore.add(id, staged, { source: resolve(path), base, licence, origin, provenance });
    return id;
  };
  return modelStore.locked(
    id,
    () => work().finally(() => rm(scratch, { recursive: true, force: true })),
    download.signal,
  );
}
