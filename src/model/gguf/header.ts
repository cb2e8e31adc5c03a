import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { Fault, fileProblem } from "../../base/errors.js";

// Reads the header of a GGUF file, versions 2 and 3, without the native runtime.

export type GgufValue = number | boolean | string | GgufValue[];

export interface Header {
  metadata: Map<string, GgufValue>;
  /** Each tensor's dimensions, innermost first. */
  tensors: Map<string, number[]>;
  bytes: number;
}

const MAX_HEADER_BYTES = 256 * 2 ** 20;
const WINDOW_BYTES = 2 ** 20;
const STRING = 8;
const ARRAY = 9;

const SCALARS: Record<number, [bytes: number, read: (from: Buffer) => number | boolean]> = {
  0: [1, (from) => from.readUInt8()],
  1: [1, (from) => from.readInt8()],
  2: [2, (from) => from.readUInt16LE()],
  3: [2, (from) => from.readInt16LE()],
  4: [4, (from) => from.readUInt32LE()],
  5: [4, (from) => from.readInt32LE()],
  6: [4, (from) => from.readFloatLE()],
  7: [1, (from) => from.readUInt8() !== 0],
  10: [8, (from) => Number(from.readBigUInt64LE())],
  11: [8, (from) => Number(from.readBigInt64LE())],
  12: [8, (from) => from.readDoubleLE()],
};

// biome-ignore format: a table
/** By ggml's type number. A later type counts as empty here, and the runtime checks it when it loads. */
const BITS_PER_WEIGHT: Record<number, number> = {
  0: 32, 1: 16, 2: 4.5, 3: 5, 6: 5.5, 7: 6, 8: 8.5, 9: 9, 10: 2.625, 11: 3.4375, 12: 4.5, 13: 5.5, 14: 6.5625,
  15: 9.125, 16: 2.0625, 17: 2.3125, 18: 3.0625, 19: 1.5625, 20: 4.5, 21: 3.4375, 22: 2.5625, 23: 4.25, 24: 8,
  25: 16, 26: 32, 27: 64, 28: 64, 29: 1.75, 30: 16, 34: 1.6875, 35: 2.0625, 39: 4.25, 40: 4.5,
};

class Cursor {
  position = 0;
  #window = Buffer.alloc(0);
  #start = 0;

  constructor(
    private readonly file: number,
    readonly size: number,
    readonly refuse: (why: string) => never,
  ) {}

  require(bytes: number): void {
    if (this.position + bytes > MAX_HEADER_BYTES) this.refuse("is damaged: its header claims more than 256 MiB");
    if (this.position + bytes > this.size)
      this.refuse(`is cut short: it ends inside its header, at ${this.size} bytes`);
  }

  take(bytes: number): Buffer {
    if (this.position + bytes > this.#start + this.#window.length) {
      this.require(bytes);
      const window = Buffer.allocUnsafe(Math.max(bytes, WINDOW_BYTES));
      this.#window = window.subarray(0, readSync(this.file, window, 0, window.length, this.position));
      this.#start = this.position;
    }
    this.position += bytes;
    return this.#window.subarray(this.position - bytes - this.#start, this.position - this.#start);
  }

  u32 = (): number => this.take(4).readUInt32LE();
  u64 = (): number => Number(this.take(8).readBigUInt64LE());
  text = (): string => this.take(this.u64()).toString();

  list<T>(length: number, read: () => T): T[] {
    this.require(length);
    return Array.from({ length }, read);
  }

  value(type: number, depth = 0): GgufValue {
    if (type === STRING) return this.text();
    if (type === ARRAY && depth < 4) {
      const inner = this.u32();
      return this.list(this.u64(), () => this.value(inner, depth + 1));
    }
    const [bytes, read] = SCALARS[type] ?? this.refuse(`is damaged: its header has a value of type ${type}`);
    return read(this.take(bytes));
  }
}

function parse(cursor: Cursor): Header {
  const start = cursor.take(Math.min(cursor.size, 4)).toString();
  if (start === "vers") cursor.refuse("is not a GGUF file: it looks like a Git LFS pointer. Run `git lfs pull`");
  if (start !== "GGUF") cursor.refuse("is not a GGUF file");
  const version = cursor.u32();
  if (version !== 2 && version !== 3) cursor.refuse(`has GGUF version ${version}; only 2 and 3, little-endian, load`);
  const tensorCount = cursor.u64();
  const keyCount = cursor.u64();
  const metadata = new Map(cursor.list(keyCount, () => [cursor.text(), cursor.value(cursor.u32())] as const));
  let dataBytes = 0;
  const tensors = cursor.list(tensorCount, () => {
    const name = cursor.text();
    const shape = cursor.list(cursor.u32(), cursor.u64);
    const bits = shape.reduce((product, length) => product * length, BITS_PER_WEIGHT[cursor.u32()] ?? 0);
    dataBytes = Math.max(dataBytes, cursor.u64() + bits / 8);
    return [name, shape] as const;
  });
  const alignment = Number(metadata.get("general.alignment")) || 32;
  const needed = dataBytes > 0 ? Math.ceil(cursor.position / alignment) * alignment + dataBytes : 0;
  if (cursor.size < needed) cursor.refuse(`is cut short: it has ${cursor.size} bytes of the ${needed} that it needs`);
  return { metadata, tensors: new Map(tensors), bytes: cursor.size };
}

/** Refuses, by name, a file that is not GGUF or is shorter than its header says. */
export function readHeader(path: string): Header {
  const refuse = (why: string): never => {
    throw new Fault("model_malformed", `The model ${path} ${why}.`);
  };
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    return parse(new Cursor(file, fstatSync(file).size, refuse));
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("model_malformed", `Cannot read the model ${path}: ${fileProblem(error)}.`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
