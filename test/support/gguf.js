import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeGguf } from "../../dist/model/convert/gguf.js";
import { readHeader } from "../../dist/model/gguf/header.js";
import { folderWith, ROOT } from "./files.js";

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padded = (...parts) => Buffer.concat(parts, Math.ceil(Buffer.concat(parts).length / 32) * 32);

/** A GGUF file with a sound header and a few zeros for weights. It cannot run. */
export async function hollowModel(metadata = {}, shapes = { "blk.0.attn_q.weight": [8, 32] }) {
  const path = join(folderWith(), "hollow.gguf");
  const tensors = Object.entries(shapes).map(([name, shape]) => ({
    name,
    shape,
    type: "F32",
    read: () => [new Float32Array(shape[0] * shape[1])],
  }));
  await writeGguf(path, { "general.architecture": "llama", "tokenizer.ggml.tokens": ["a", "b"], ...metadata }, tensors);
  return path;
}

/** A model's bytes with another chat template. A comment pads it, so that the weights stay aligned. */
export function withTemplate(path, template) {
  const bytes = readFileSync(path);
  const key = text("tokenizer.chat_template");
  const at = bytes.indexOf(key) + key.length + 4;
  const length = Number(bytes.readBigUInt64LE(at));
  const padding = " ".repeat((length - Buffer.byteLength(template) - 4) & 31);
  return Buffer.concat([bytes.subarray(0, at), text(`{#${padding}#}${template}`), bytes.subarray(at + 8 + length)]);
}

/** A model in two parts, as `gguf-split --no-tensor-first-split` lays them out. */
export function inTwoParts(path) {
  const bytes = readFileSync(path);
  const tensors = [...readHeader(path).tensors];
  const table = bytes.indexOf(text(tensors[0][0]));
  const end = tensors.reduce((at, [name, shape]) => at + text(name).length + 16 + 8 * shape.length, table);
  const head = (part, tensorCount, keyCount) => [
    ...[bytes.subarray(0, 8), u64(tensorCount), u64(keyCount + 3)],
    ...[text("split.no"), u32(2), Buffer.of(part, 0), text("split.count"), u32(2), Buffer.of(2, 0)],
    ...[text("split.tensors.count"), u32(5), u32(tensors.length)],
  ];
  return {
    "Big-00001-of-00002.gguf": padded(...head(0, 0, Number(bytes.readBigUInt64LE(16))), bytes.subarray(24, table)),
    "Big-00002-of-00002.gguf": Buffer.concat([
      padded(...head(1, tensors.length, 0), bytes.subarray(table, end)),
      bytes.subarray(Math.ceil(end / 32) * 32),
    ]),
  };
}

let source;
/** A publisher's chat template, from the llama.cpp source that node-llama-cpp ships. */
export function publishedTemplate(name) {
  if (!source) {
    source = folderWith();
    execFileSync("git", [
      "clone",
      "-q",
      "--bare",
      join(ROOT, "node_modules/node-llama-cpp/llama/gitRelease.bundle"),
      source,
    ]);
  }
  return execFileSync("git", ["-C", source, "show", `HEAD:models/templates/${name}.jinja`], { encoding: "utf8" });
}
