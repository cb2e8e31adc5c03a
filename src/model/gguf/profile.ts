import { existsSync } from "node:fs";
import { Fault } from "../../base/errors.js";
import { type GgufValue, type Header, readHeader } from "./header.js";

/** A model as the runtime loads it. */
export interface ModelFiles {
  name: string;
  /** The GGUF file, or the first of its parts. */
  path: string;
  /** A LoRA adapter to apply to it. */
  adapter?: string;
}

/** What decides the memory that a model needs. */
export interface Dimensions {
  trainedContext: number;
  weightBytes: number;
  cacheBytesPerToken: number;
  /** The state of recurrent layers, which each sequence has whatever its length. */
  stateBytes: number;
  vocabulary: number;
  width: number;
}

export interface ChatTokens {
  template: string | undefined;
  bos: string;
  eos: string;
  /** The tokens that only the template may write. */
  controls: string[];
}

export interface ModelProfile {
  parts: string[];
  dimensions: Dimensions;
  spelling: ChatTokens;
}

export const PART_SUFFIX = /-(\d{5})-of-(\d{5})(\.gguf)$/i;
const CONTROL_TOKEN = 3;

export function partSuffix(index: number, total: number): string {
  const padded = (value: number): string => String(value).padStart(5, "0");
  return total > 1 ? `-${padded(index + 1)}-of-${padded(total)}` : "";
}

/** The files of a model, in order, from any one of them. */
export function readParts(path: string): { path: string; header: Header }[] {
  const given = { path, header: readHeader(path) };
  const total = Number(given.header.metadata.get("split.count") ?? 1);
  if (!(total > 1)) return [given];
  if (Number(PART_SUFFIX.exec(path)?.[2]) !== total) {
    const name = `NAME${partSuffix(0, total)}.gguf`;
    throw new Fault("model_malformed", `The model ${path} is one of ${total} parts. Name them like ${name}.`);
  }
  return Array.from({ length: total }, (_, index) => {
    const part = path.replace(PART_SUFFIX, `${partSuffix(index, total)}$3`);
    if (!existsSync(part)) throw new Fault("model_malformed", `The model's part ${part} is missing.`);
    const header = part === path ? given.header : readHeader(part);
    if (header.metadata.get("split.no") === index) return { path: part, header };
    throw new Fault("model_malformed", `The file ${part} is not part ${index + 1} of its model.`);
  });
}

export const isAdapter = ({ metadata }: Header): boolean => metadata.get("general.type") === "adapter";

const listOf = (value: GgufValue | undefined): GgufValue[] => (Array.isArray(value) ? value : []);

function dimensionsOf({ metadata }: Header, weightBytes: number): Dimensions {
  const own = (key: string): GgufValue | undefined => metadata.get(`${metadata.get("general.architecture")}.${key}`);
  const number = (key: string): number => Math.max(Number(own(key)) || 0, ...listOf(own(key)).map(Number));
  const layers = number("block_count");
  const width = number("embedding_length");
  const heads = number("attention.head_count");
  const headWidth = (kind: string): number => number(`attention.${kind}_length`) || (heads && width / heads);
  const perLayer = listOf(own("attention.head_count_kv")).map(Number);
  const cachedHeads =
    perLayer.length > 0
      ? perLayer.reduce((sum, each) => sum + each, 0)
      : (number("attention.head_count_kv") || heads) * Math.ceil(layers / (number("full_attention_interval") || 1));
  return {
    trainedContext: number("context_length") || 4096,
    weightBytes,
    cacheBytesPerToken: 2 * cachedHeads * (headWidth("key") + headWidth("value")),
    stateBytes: 4 * layers * number("ssm.inner_size") * (number("ssm.state_size") + number("ssm.conv_kernel")),
    vocabulary: listOf(metadata.get("tokenizer.ggml.tokens")).length,
    width,
  };
}

function chatTokensOf({ metadata }: Header): ChatTokens {
  const tokens = listOf(metadata.get("tokenizer.ggml.tokens")).map(String);
  const types = listOf(metadata.get("tokenizer.ggml.token_type"));
  const special = (name: string): string => tokens[Number(metadata.get(`tokenizer.ggml.${name}_token_id`))] ?? "";
  const template = metadata.get("tokenizer.chat_template");
  return {
    template: template ? String(template) : undefined,
    bos: special("bos"),
    eos: special("eos"),
    controls: tokens.filter((text, id) => types[id] === CONTROL_TOKEN && text.length > 1),
  };
}

/** Refuses an adapter that was trained for a model of another shape. */
function requireFit(path: string, adapter: Header, base: Header[]): void {
  const refuse = (why: string): never => {
    throw new Fault("model_malformed", `The adapter ${path} was not made for this base model: ${why}.`);
  };
  const adapterArchitecture = adapter.metadata.get("general.architecture");
  const baseArchitecture = base[0]?.metadata.get("general.architecture");
  if (adapterArchitecture !== baseArchitecture)
    refuse(`it is for ${adapterArchitecture}, and the base is ${baseArchitecture}`);
  const tensors = new Map(base.flatMap((header) => [...header.tensors]));
  for (const [name, shape] of adapter.tensors) {
    const [, target, half] = /^(.+)\.lora_([ab])$/.exec(name) ?? [];
    if (!target || target === "token_embd.weight") continue;
    const axis = half === "a" ? 0 : 1;
    const wanted = tensors.get(target) ?? refuse(`the base has no ${target}`);
    if (shape[axis] !== wanted[axis]) refuse(`its ${name} is ${shape[axis]} wide, and the base's is ${wanted[axis]}`);
  }
}

/** Reads every header of a model, and refuses one that cannot load. */
export function readProfile({ path, adapter }: Omit<ModelFiles, "name">): ModelProfile {
  const parts = readParts(path);
  const headers = parts.map(({ header }) => header);
  const first = headers[0] as Header;
  if (isAdapter(first)) {
    throw new Fault("model_malformed", `${path} is a LoRA adapter. Import it with \`model import --base ID\`.`);
  }
  const adapterHeader = adapter === undefined ? undefined : readHeader(adapter);
  if (adapter && adapterHeader) requireFit(adapter, adapterHeader, headers);
  const weightBytes = headers.reduce((sum, { bytes }) => sum + bytes, adapterHeader?.bytes ?? 0);
  const dimensions = dimensionsOf(first, weightBytes);
  if (dimensions.vocabulary === 0) throw new Fault("model_malformed", `${path} is not a language model.`);
  return { parts: parts.map((part) => part.path), dimensions, spelling: chatTokensOf(first) };
}
