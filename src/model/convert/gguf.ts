import { open } from "node:fs/promises";

// Writes GGUF version 3: a header of typed keys, a table of tensors, then their data, each aligned to 32 bytes.

export type Metadata = Record<string, string | string[] | boolean | { u32: number } | { f32: number } | Int32Array>;

export interface Tensor {
  name: string;
  /** Outermost dimension first, as in safetensors. */
  shape: number[];
  type: TensorType;
  /** The values in row order, encoded as the type says. */
  read(): AsyncIterable<ArrayBufferView> | Iterable<ArrayBufferView>;
}

export const Q8_BLOCK = 32;
const Q8_BLOCK_BYTES = 34;
const ALIGNMENT = 32;
/** ggml's number for each encoding, and the size of its blocks. */
export const TENSOR_TYPES = {
  F32: { id: 0, values: 1, bytes: 4 },
  Q8_0: { id: 8, values: Q8_BLOCK, bytes: Q8_BLOCK_BYTES },
  Q4_K: { id: 12, values: 256, bytes: 144 },
  Q6_K: { id: 14, values: 256, bytes: 210 },
};
export type TensorType = keyof typeof TENSOR_TYPES;
const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 };

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const u32 = (value: number): Buffer => bytesOf(Uint32Array.of(value));
const u64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const aligned = (offset: number): number => Math.ceil(offset / ALIGNMENT) * ALIGNMENT;

function encode(value: Metadata[string]): Buffer[] {
  if (typeof value === "string") return [u32(VALUE_TYPE.string), text(value)];
  if (typeof value === "boolean") return [u32(VALUE_TYPE.bool), Buffer.of(Number(value))];
  if (Array.isArray(value)) {
    return [u32(VALUE_TYPE.array), u32(VALUE_TYPE.string), u64(value.length), Buffer.concat(value.map(text))];
  }
  if (value instanceof Int32Array)
    return [u32(VALUE_TYPE.array), u32(VALUE_TYPE.i32), u64(value.length), bytesOf(value)];
  if ("u32" in value) return [u32(VALUE_TYPE.u32), u32(value.u32)];
  return [u32(VALUE_TYPE.f32), bytesOf(Float32Array.of(value.f32))];
}

/** The IEEE half-precision bits of a number that is not negative, rounded to the nearest, ties to even. */
function toHalf(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  const scaled = value * 2 ** (10 - exponent);
  const rounded = Math.round(scaled);
  return (exponent + 14) * 1024 + (rounded - scaled === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded);
}

/** Q8_0: each 32 values become one half-precision scale and 32 signed bytes. */
export function quantise(values: Float32Array): Buffer {
  const out = Buffer.alloc((values.length / Q8_BLOCK) * Q8_BLOCK_BYTES);
  for (let from = 0, to = 0; from < values.length; from += Q8_BLOCK, to += Q8_BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < Q8_BLOCK; i++) largest = Math.max(largest, Math.abs(values[from + i] as number));
    const scale = Math.fround(largest / 127);
    const inverse = scale === 0 ? 0 : Math.fround(1 / scale);
    out.writeUInt16LE(toHalf(scale), to);
    for (let i = 0; i < Q8_BLOCK; i++) {
      // Halves round away from zero. The offset keeps the sum positive and the loop free of branches.
      out[to + 2 + i] = ((Math.fround((values[from + i] as number) * inverse) * (1 + 2 ** -40) + 256.5) | 0) & 0xff;
    }
  }
  return out;
}

export function sizeOf({ shape, type }: Pick<Tensor, "shape" | "type">): number {
  const block = TENSOR_TYPES[type];
  return (shape.reduce((product, length) => product * length, 1) / block.values) * block.bytes;
}

export async function writeGguf(path: string, metadata: Metadata, tensors: Tensor[]): Promise<void> {
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(Object.keys(metadata).length)];
  for (const [key, value] of Object.entries(metadata)) header.push(text(key), ...encode(value));
  let offset = 0;
  for (const tensor of tensors) {
    const dimensions = tensor.shape.toReversed().map(u64);
    header.push(
      text(tensor.name),
      u32(dimensions.length),
      ...dimensions,
      u32(TENSOR_TYPES[tensor.type].id),
      u64(offset),
    );
    offset = aligned(offset + sizeOf(tensor));
  }
  const file = await open(path, "w");
  const pad = (written: number): Promise<void> => file.writeFile(Buffer.alloc(aligned(written) - written));
  try {
    const head = Buffer.concat(header);
    await file.writeFile(head);
    await pad(head.length);
    for (const tensor of tensors) {
      for await (const piece of tensor.read()) await file.writeFile(bytesOf(piece));
      await pad(sizeOf(tensor));
    }
    await file.sync();
  } finally {
    await file.close();
  }
}
