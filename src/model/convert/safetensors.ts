import { open, stat } from "node:fs/promises";
import { z } from "zod";

export interface StoredTensor {
  name: string;
  shape: number[];
  /** Reads `length` values, starting at value number `from`. */
  read(from: number, length: number): Promise<Float32Array>;
}

const MAX_HEADER_BYTES = 100 * 2 ** 20;
const entry = z.object({
  dtype: z.string(),
  shape: z.array(z.int().min(0)),
  data_offsets: z.tuple([z.int(), z.int()]),
});

async function readExactly(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, position);
    if (bytesRead < length) throw new Error(`${path} is cut short`);
    return buffer;
  } finally {
    await file.close();
  }
}

/** A bfloat16 is the upper half of a float32. */
function widen(bytes: Buffer): Float32Array {
  const halves = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const words = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) words[i] = (halves[i] as number) << 16;
  return new Float32Array(words.buffer);
}

/** The tensors of a file, each with the place of its first byte. It refuses a file that is cut short. */
export async function readTable(
  path: string,
): Promise<{ name: string; dtype: string; shape: number[]; start: number }[]> {
  const headerBytes = Number((await readExactly(path, 0, 8)).readBigUInt64LE());
  if (headerBytes > MAX_HEADER_BYTES) throw new Error(`${path} is not a safetensors file`);
  const header = z
    .record(z.string(), z.unknown())
    .parse(JSON.parse((await readExactly(path, 8, headerBytes)).toString()));
  const { size } = await stat(path);
  return Object.entries(header)
    .filter(([name]) => name !== "__metadata__")
    .map(([name, value]) => {
      const { dtype, shape, data_offsets } = entry.parse(value);
      if (8 + headerBytes + data_offsets[1] > size) throw new Error(`${path} is cut short, at ${size} bytes`);
      return { name, dtype, shape, start: 8 + headerBytes + data_offsets[0] };
    });
}

export async function listTensors(path: string): Promise<StoredTensor[]> {
  return (await readTable(path)).map(({ name, dtype, shape, start }) => {
    if (dtype !== "BF16") throw new Error(`the tensor ${name} of ${path} is ${dtype}, not BF16`);
    return { name, shape, read: async (from, length) => widen(await readExactly(path, start + from * 2, length * 2)) };
  });
}
