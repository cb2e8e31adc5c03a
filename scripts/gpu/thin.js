// A CUDA library holds kernels for many GPUs. Blanking those that one GPU never loads makes it compress far better.

const FAT_BINARY = Buffer.from("50ed55ba01001000", "hex");
const FAT_HEADER_BYTES = 16;
const KIND = { ptx: 1, machineCode: 2 };

/** @type {(library: Buffer, from: number, to: number) => { kind: number, arch: number, start: number, end: number }[]} */
function entriesOf(library, from, to) {
  const entries = [];
  for (let at = from; at < to; ) {
    const start = at + library.readUInt32LE(at + 4);
    const end = start + Number(library.readBigUInt64LE(at + 8));
    entries.push({ kind: library.readUInt16LE(at), arch: library.readUInt32LE(at + 28), start, end });
    at = end;
  }
  return entries;
}

/**
 * Keeps the machine code that the GPU can run, and the newest PTX that it can compile. Changes `library` in place.
 * @param {Buffer} library
 * @param {number} capability Such as 9.0.
 */
export function thin(library, capability) {
  const gpu = Math.round(capability * 10);
  for (let at = library.indexOf(FAT_BINARY); at >= 0; ) {
    const end = at + FAT_HEADER_BYTES + Number(library.readBigUInt64LE(at + 8));
    const entries = entriesOf(library, at + FAT_HEADER_BYTES, end);
    const newestPtx = Math.max(...entries.flatMap(({ kind, arch }) => (kind === KIND.ptx && arch <= gpu ? arch : [])));
    for (const { kind, arch, start, end } of entries) {
      const runs = kind === KIND.machineCode && arch <= gpu && arch >= Math.floor(capability) * 10;
      if (!runs && !(kind === KIND.ptx && arch === newestPtx)) library.fill(0, start, end);
    }
    at = library.indexOf(FAT_BINARY, end);
  }
  return library;
}
