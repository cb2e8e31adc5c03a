import { createHash } from "node:crypto";
import { open } from "node:fs/promises";

const CHUNK_BYTES = 2 ** 22;

/**
 * A byte range of a file, or less if the file ends first. The next chunk is read while this one is used, into one of two
 * buffers, so a chunk must not be kept.
 */
export async function* chunksOf(
  path: string,
  offset: number,
  bytes: number,
  signal?: AbortSignal,
): AsyncIterable<Buffer> {
  const file = await open(path);
  const buffers: Buffer[] = [];
  const read = async (at: number, bufferIndex: number): Promise<Buffer> => {
    if (at === bytes) return Buffer.alloc(0);
    buffers[bufferIndex] ??= Buffer.allocUnsafe(Math.min(bytes - at, CHUNK_BYTES));
    const buffer = buffers[bufferIndex];
    const { bytesRead } = await file.read(buffer, 0, Math.min(bytes - at, buffer.length), offset + at);
    return buffer.subarray(0, bytesRead);
  };
  try {
    let at = 0;
    let chunk = await read(0, 0);
    for (let bufferIndex = 1; chunk.length > 0; bufferIndex ^= 1) {
      signal?.throwIfAborted();
      at += chunk.length;
      const next = read(at, bufferIndex);
      next.catch(() => undefined);
      yield chunk;
      chunk = await next;
    }
  } finally {
    await file.close();
  }
}

export async function hashOf(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}
