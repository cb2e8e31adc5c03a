import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { type Metadata, Q8_BLOCK, quantise, type Tensor, writeGguf } from "./gguf.js";
import { listTensors, type StoredTensor } from "./safetensors.js";

// Converts the Llama-shaped bfloat16 checkpoints that model cards name. llama.cpp's own converter knows many
// more, but needs Python and PyTorch, and set-up may assume only Node.

const configSchema = z.object({
  model_type: z.enum(["llama", "smollm3"]),
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int(),
  max_position_embeddings: z.int(),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
  rope_scaling: z.null().optional(),
  vocab_size: z.int(),
  bos_token_id: z.int(),
  eos_token_id: z.int(),
});
type Config = z.infer<typeof configSchema>;

const tokenizerSchema = z.object({
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    type: z.literal("BPE"),
    vocab: z.custom<Record<string, number>>((value) => typeof value === "object"),
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(" "))])),
  }),
});

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return schema.parse(JSON.parse(await readFile(path, "utf8")));
}

function modelMetadata(config: Config): Metadata {
  const kind = config.model_type;
  return {
    "general.architecture": kind,
    "general.file_type": { u32: 7 },
    "general.quantization_version": { u32: 2 },
    [`${kind}.block_count`]: { u32: config.num_hidden_layers },
    [`${kind}.context_length`]: { u32: config.max_position_embeddings },
    [`${kind}.embedding_length`]: { u32: config.hidden_size },
    [`${kind}.feed_forward_length`]: { u32: config.intermediate_size },
    [`${kind}.attention.head_count`]: { u32: config.num_attention_heads },
    [`${kind}.attention.head_count_kv`]: { u32: config.num_key_value_heads },
    [`${kind}.attention.layer_norm_rms_epsilon`]: { f32: config.rms_norm_eps },
    [`${kind}.rope.freq_base`]: { f32: config.rope_theta },
    [`${kind}.rope.dimension_count`]: { u32: config.hidden_size / config.num_attention_heads },
    [`${kind}.vocab_size`]: { u32: config.vocab_size },
  };
}

async function tokenizerMetadata(folder: string, config: Config, preTokenizer: string): Promise<Metadata> {
  const { added_tokens, model } = await readJson(join(folder, "tokenizer.json"), tokenizerSchema);
  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = new Int32Array(config.vocab_size).fill(TOKEN_TYPE.unused);
  for (const [text, id] of Object.entries(model.vocab)) {
    tokens[id] = text;
    types[id] = TOKEN_TYPE.normal;
  }
  for (const { id, content, special } of added_tokens) {
    tokens[id] = content;
    types[id] = special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined;
  }
  const templateFile = join(folder, "chat_template.jinja");
  const template = existsSync(templateFile)
    ? await readFile(templateFile, "utf8")
    : (await readJson(join(folder, "tokenizer_config.json"), z.object({ chat_template: z.string() }))).chat_template;
  return {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": preTokenizer,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": types,
    "tokenizer.ggml.merges": model.merges,
    "tokenizer.ggml.bos_token_id": { u32: config.bos_token_id },
    "tokenizer.ggml.eos_token_id": { u32: config.eos_token_id },
    "tokenizer.ggml.add_bos_token": false,
    "tokenizer.chat_template": template,
  };
}

/** Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours. */
function interleaveHalves(head: Float32Array, width: number): Float32Array {
  const rows = head.length / width;
  const out = new Float32Array(head.length);
  for (let row = 0; row < rows; row++) {
    const from = (row >> 1) + (row & 1) * (rows / 2);
    out.set(head.subarray(from * width, (from + 1) * width), row * width);
  }
  return out;
}

function convertTensor(stored: StoredTensor, config: Config, signal?: AbortSignal): Tensor {
  const part = /(\w+)\.weight$/.exec(stored.name)?.[1] ?? "";
  const layer = /\.layers\.(\d+)\./.exec(stored.name)?.[1];
  if (!TENSOR_NAMES[part]) throw new Error(`the tensor ${stored.name} is not one of a Llama-shaped model`);
  const width = stored.shape.at(-1) ?? 1;
  const size = stored.shape.reduce((product, length) => product * length, 1);
  const rotary = part === "q_proj" || part === "k_proj";
  const piece = width * (rotary ? config.hidden_size / config.num_attention_heads : 512);
  const type = stored.shape.length === 2 && width % Q8_BLOCK === 0 ? "Q8_0" : "F32";
  return {
    name: `${layer ? `blk.${layer}.` : ""}${TENSOR_NAMES[part]}.weight`,
    shape: stored.shape,
    type,
    async *read() {
      for (let from = 0; from < size; from += piece) {
        signal?.throwIfAborted();
        const values = await stored.read(from, Math.min(piece, size - from));
        const ordered = rotary ? interleaveHalves(values, width) : values;
        yield type === "Q8_0" ? quantise(ordered) : ordered;
      }
    },
  };
}

/** `preTokenizer` is llama.cpp's name for the way in which this model's tokenizer splits words. */
export async function convertCheckpoint(job: {
  folder: string;
  out: string;
  preTokenizer: string;
  signal?: AbortSignal;
}): Promise<void> {
  const config = await readJson(join(job.folder, "config.json"), configSchema);
  const shards = (await readdir(job.folder)).filter((name) => name.endsWith(".safetensors")).sort();
  const stored = (await Promise.all(shards.map((name) => listTensors(join(job.folder, name))))).flat();
  const metadata = { ...modelMetadata(config), ...(await tokenizerMetadata(job.folder, config, job.preTokenizer)) };
  const tensors = stored.map((tensor) => convertTensor(tensor, config, job.signal));
  await writeGguf(job.out, metadata, tensors);
}
