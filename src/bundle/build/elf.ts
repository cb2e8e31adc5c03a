import { closeSync, openSync, readSync } from "node:fs";

export interface Binary {
  machine: string;
  libraries: string[];
  /** Symbol versions, such as GLIBC_2.34. */
  needs: string[];
  defines: string[];
}

const MACHINES: Record<number, string> = { 62: "x86_64", 183: "aarch64" };
const SECTION = { dynamic: 6, defines: 0x6ffffffd, needs: 0x6ffffffe };
const SECTION_BYTES = 64;
const NEEDED = 1;
const MOST_TABLE_BYTES = 2 ** 26;

/** The offsets of a linked list's records. Each record holds, at `link`, the distance to the next. */
function* chain(table: Buffer, first: number, link: number): Iterable<number> {
  let step = 1;
  for (let at = first; step > 0; at += step) {
    yield at;
    step = table.readUInt32LE(at + link);
  }
}

/** What a 64-bit little-endian ELF file asks of its host. Undefined for a file that is not ELF. */
export function readBinary(path: string): Binary | undefined {
  const fd = openSync(path, "r");
  const read = (offset: number | bigint, bytes: number | bigint): Buffer => {
    const buffer = Buffer.alloc(Math.min(Number(bytes), MOST_TABLE_BYTES));
    return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, Number(offset)));
  };
  try {
    const header = read(0, 64);
    if (header.toString("latin1", 0, 4) !== "\x7fELF") return undefined;
    const machine = header[4] === 2 && header[5] === 1 ? MACHINES[header.readUInt16LE(18)] : undefined;
    if (!machine) return { machine: "another architecture", libraries: [], needs: [], defines: [] };
    const sections = Array.from({ length: header.readUInt16LE(60) }, (_, at) =>
      read(header.readBigUInt64LE(40) + BigInt(at * SECTION_BYTES), SECTION_BYTES),
    );
    if (sections.length === 0) throw new Error("it has no section table");
    const contentOf = (section = Buffer.alloc(0) as Buffer): Buffer =>
      read(section.readBigUInt64LE(24), section.readBigUInt64LE(32));
    const names = (type: number, offsetsIn: (table: Buffer) => number[]): string[] => {
      const section = sections.find((each) => each.readUInt32LE(4) === type);
      if (!section) return [];
      const strings = contentOf(sections[section.readUInt32LE(40)]);
      return offsetsIn(contentOf(section)).map((at) => strings.toString("latin1", at, strings.indexOf(0, at)));
    };
    return {
      machine,
      libraries: names(SECTION.dynamic, (table) =>
        Array.from({ length: table.length / 16 }, (_, at) => 16 * at)
          .filter((at) => table.readUInt32LE(at) === NEEDED)
          .map((at) => table.readUInt32LE(at + 8)),
      ),
      needs: names(SECTION.needs, (table) =>
        [...chain(table, 0, 12)]
          .flatMap((at) => [...chain(table, at + table.readUInt32LE(at + 8), 12)])
          .map((at) => table.readUInt32LE(at + 8)),
      ),
      defines: names(SECTION.defines, (table) =>
        [...chain(table, 0, 16)].map((at) => table.readUInt32LE(at + table.readUInt32LE(at + 12))),
      ),
    };
  } finally {
    closeSync(fd);
  }
}
