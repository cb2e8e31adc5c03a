import { constants, deflateSync, gunzipSync, gzipSync, inflateSync } from "node:zlib";
import { unzipSync, zipSync } from "fflate";
import { bytesOf, dataOf } from "../derive/sample.js";

// A change to a compressed input only breaks its checksum. So the search changes what is inside, and packs it again.

export interface Member {
  name: string;
  content: string;
  /** A tar member's type, such as `0` for a file or `2` for a symbolic link, and a link's target. */
  type?: string;
  target?: string;
  /** What a tar member's header gives as its size, where that is not the truth. */
  claimedSize?: number;
}

export interface Container {
  format: "gzip" | "zlib" | "zip" | "tar";
  members: Member[];
  /** False for a plain stream, whose one member has no name. */
  isArchive: boolean;
  /** The optional parts of a gzip header, such as a name or an extra field. Packing keeps them. */
  header?: string;
  pack(members: Member[]): string;
}

const MOST_UNPACKED = 2 ** 20;
/** Deflate gives at most about a thousand bytes for one. */
const START_OF_A_BOMB = 256;
const BLOCK = 512;
const ZIP_TIME = new Date(2020, 0, 1);

const GZIP_HEADER = 10;
const GZIP_FLAGS = { checksum: 2, extra: 4, name: 8, comment: 16 };

function gzipHeaderEnd(data: string): number {
  const flags = data.charCodeAt(3);
  let end = GZIP_HEADER;
  if (flags & GZIP_FLAGS.extra) end += 2 + data.charCodeAt(end) + 256 * data.charCodeAt(end + 1);
  for (const flag of [GZIP_FLAGS.name, GZIP_FLAGS.comment]) if (flags & flag) end = data.indexOf("\0", end) + 1;
  return flags & GZIP_FLAGS.checksum ? end + 2 : end;
}

function stream(data: string, format: "gzip" | "zlib"): Container {
  const unpack = format === "gzip" ? gunzipSync : inflateSync;
  const pack = format === "gzip" ? gzipSync : deflateSync;
  let content: Buffer;
  try {
    content = unpack(bytesOf(data), { maxOutputLength: MOST_UNPACKED });
  } catch {
    content = unpack(bytesOf(data.slice(0, START_OF_A_BOMB)), { finishFlush: constants.Z_SYNC_FLUSH });
  }
  const header = format === "gzip" ? data.slice(0, gzipHeaderEnd(data)) : "";
  return {
    format,
    members: [{ name: "", content: dataOf(content) }],
    isArchive: false,
    header: header.slice(GZIP_HEADER),
    pack(members) {
      const packed = dataOf(pack(bytesOf(members.map((member) => member.content).join("")), { level: 1 }));
      return header ? header + packed.slice(GZIP_HEADER) : packed;
    },
  };
}

function zip(data: string): Container {
  const large: Member[] = [];
  const files = unzipSync(bytesOf(data), {
    filter({ name, originalSize }) {
      if (originalSize > MOST_UNPACKED) large.push({ name, content: "0".repeat(1024) });
      return originalSize <= MOST_UNPACKED;
    },
  });
  const small = Object.entries(files).map(([name, bytes]) => ({ name, content: dataOf(Buffer.from(bytes)) }));
  const pack = (members: Member[]): string => {
    const entries = members.map(({ name, content }) => [bytesOf(name).toString(), bytesOf(content)]);
    return dataOf(Buffer.from(zipSync(Object.fromEntries(entries), { mtime: ZIP_TIME, level: 1 })));
  };
  const members = [...small, ...large].map((member) => ({ ...member, name: dataOf(Buffer.from(member.name)) }));
  return { format: "zip", members, isArchive: true, pack };
}

// The tar library is asynchronous, and tidies the very names that a search must leave as they are.

function tarMember({ name, content, type = "0", target = "", claimedSize = content.length }: Member): string {
  const field = (text: string, width: number): string => text.slice(0, width).padEnd(width, "\0");
  const octal = (value: number, width: number): string => field(value.toString(8).padStart(width - 1, "0"), width);
  const start = field(name, 100) + octal(0o755, 8) + octal(0, 8) + octal(0, 8) + octal(claimedSize, 12) + octal(0, 12);
  const rest = field(`${type}${field(target, 100)}ustar\x0000`, BLOCK - 156);
  const checksum = bytesOf(`${start}        ${rest}`).reduce((sum, byte) => sum + byte, 0);
  return `${start}${octal(checksum, 7)} ${rest}${field(content, Math.ceil(content.length / BLOCK) * BLOCK)}`;
}

function tar(data: string): Container {
  const members: Member[] = [];
  for (let at = 0; data.startsWith("ustar", at + 257); ) {
    const field = (from: number, width: number): string =>
      data.slice(at + from, at + from + width).split("\0")[0] ?? "";
    const size = Math.max(0, Number.parseInt(field(124, 12), 8) || 0);
    const content = data.slice(at + BLOCK, at + BLOCK + size);
    members.push({ name: field(0, 100), type: field(156, 1) || "0", target: field(157, 100), content });
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
  return {
    format: "tar",
    members,
    isArchive: true,
    pack: (all) => all.map(tarMember).join("") + "\0".repeat(2 * BLOCK),
  };
}

/** Undefined for an input that is no gzip, zlib, zip or tar file, or is a broken one. */
export function openContainer(data: string): Container | undefined {
  try {
    if (data.startsWith("\x1f\x8b")) return stream(data, "gzip");
    if (["x\x9c", "x\xda", "x\x01"].includes(data.slice(0, 2))) return stream(data, "zlib");
    if (data.startsWith("PK\x03\x04")) return zip(data);
    return data.startsWith("ustar", 257) ? tar(data) : undefined;
  } catch {
    return undefined;
  }
}
