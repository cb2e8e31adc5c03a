import { randomBytes } from "node:crypto";
import { UNPRINTABLE } from "../worker/detokenise.js";
import { type Metadata, sizeOf, TENSOR_TYPES, type Tensor, writeGguf } from "./gguf.js";

// A Qwen2 model in Q4_K_M with random weights. It says nothing useful, but takes a real model's time and memory.

export interface ModelShape {
  layers: number;
  /** This and `feedForward` are multiples of 256. */
  width: number;
  feedForward: number;
  heads: number;
  cachedHeads: number;
  vocabulary: number;
  context: number;
}

export const TINY_SHAPE: ModelShape = {
  layers: 1,
  width: 256,
  feedForward: 256,
  heads: 2,
  cachedHeads: 1,
  vocabulary: 512,
  context: 1024,
};

type Quantised = "Q4_K" | "Q6_K";

/** Fixed scales, and their place in a block, that give random digits a mean near 0 and a deviation near 0.02. */
const SCALES: Record<Quantised, { offset: number; bytes: Buffer }> = {
  Q4_K: { offset: 0, bytes: Buffer.from(`0010801b${"08".repeat(8)}${"88".repeat(4)}`, "hex") },
  Q6_K: { offset: 192, bytes: Buffer.from(`${"02fe".repeat(8)}0010`, "hex") },
};
/** Blocks are drawn once and repeated. A prime, so that rows do not repeat with them. */
const DRAWN_BLOCKS = 65_521;
const TOKEN_TYPE = { normal: 1, control: 3 };
const TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}<|end|>{% endfor %}assistant:";

function drawBlocks(type: Quantised): Buffer {
  const { bytes } = TENSOR_TYPES[type];
  const blocks = randomBytes(DRAWN_BLOCKS * bytes);
  for (let at = 0; at < blocks.length; at += bytes) SCALES[type].bytes.copy(blocks, at + SCALES[type].offset);
  return blocks;
}

/** A byte-level vocabulary: the bytes, one merge, the end of a turn, and made-up words. */
function tokenizerOf({ vocabulary }: ModelShape): Metadata {
  const spell = (byte: number): string =>
    String.fromCharCode(UNPRINTABLE.includes(byte) ? 0x100 + UNPRINTABLE.indexOf(byte) : byte);
  const tokens = [...Array.from({ length: 256 }, (_, byte) => spell(byte)), "ab", "<|end|>"];
  const end = tokens.length - 1;
  while (tokens.length < vocabulary) tokens.push(`w${tokens.length}`);
  return {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "qwen2",
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": Int32Array.from(tokens, (_, id) => TOKEN_TYPE[id === end ? "control" : "normal"]),
    "tokenizer.ggml.merges": ["a b"],
    "tokenizer.ggml.bos_token_id": { u32: end },
    "tokenizer.ggml.eos_token_id": { u32: end },
    "tokenizer.ggml.add_bos_token": false,
    "tokenizer.chat_template": TEMPLATE,
  };
}

function tensorsOf({ layers, width, feedForward, heads, cachedHeads, vocabulary }: ModelShape): Tensor[] {
  const drawn = { Q4_K: drawBlocks("Q4_K"), Q6_K: drawBlocks("Q6_K") };
  const matrix = (name: string, shape: number[], type: Quantised = "Q4_K"): Tensor => ({
    name: `${name}.weight`,
    shape,
    type,
    *read() {
      for (let left = sizeOf({ shape, type }); left > 0; left -= drawn[type].length)
        yield drawn[type].subarray(0, left);
    },
  });
  const vector = (name: string, length: number, value: number): Tensor => ({
    name,
    shape: [length],
    type: "F32",
    read: () => [new Float32Array(length).fill(value)],
  });
  const cachedWidth = (width / heads) * cachedHeads;
  const layer = (index: number): Tensor[] => {
    const prefix = `blk.${index}`;
    // Q4_K_M gives six bits to these two matrices in half of the layers.
    const mixed = index % 2 === 0 ? "Q6_K" : "Q4_K";
    return [
      vector(`${prefix}.attn_norm.weight`, width, 1),
      matrix(`${prefix}.attn_q`, [width, width]),
      matrix(`${prefix}.attn_k`, [cachedWidth, width]),
      matrix(`${prefix}.attn_v`, [cachedWidth, width], mixed),
      vector(`${prefix}.attn_q.bias`, width, 0),
      vector(`${prefix}.attn_k.bias`, cachedWidth, 0),
      vector(`${prefix}.attn_v.bias`, cachedWidth, 0),
      matrix(`${prefix}.attn_output`, [width, width]),
      vector(`${prefix}.ffn_norm.weight`, width, 1),
      matrix(`${prefix}.ffn_gate`, [feedForward, width]),
      matrix(`${prefix}.ffn_up`, [feedForward, width]),
      matrix(`${prefix}.ffn_down`, [width, feedForward], mixed),
    ];
  };
  return [
    matrix("token_embd", [vocabulary, width]),
    ...Array.from({ length: layers }, (_, index) => layer(index)).flat(),
    vector("output_norm.weight", width, 1),
    matrix("output", [vocabulary, width], "Q6_K"),
  ];
}

export function writeRandomModel(path: string, shape: ModelShape): Promise<void> {
  const metadata = {
    "general.architecture": "qwen2",
    "qwen2.block_count": { u32: shape.layers },
    "qwen2.context_length": { u32: shape.context },
    "qwen2.embedding_length": { u32: shape.width },
    "qwen2.feed_forward_length": { u32: shape.feedForward },
    "qwen2.attention.head_count": { u32: shape.heads },
    "qwen2.attention.head_count_kv": { u32: shape.cachedHeads },
    "qwen2.attention.layer_norm_rms_epsilon": { f32: 1e-6 },
    "qwen2.rope.freq_base": { f32: 1e6 },
    ...tokenizerOf(shape),
  };
  return writeGguf(path, metadata, tensorsOf(shape));
}
