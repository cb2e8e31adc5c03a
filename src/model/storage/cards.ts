import { readdirSync, readFileSync } from "node:fs";
import { z } from "zod";
import { packaged } from "../../base/files.js";
import type { Hardware } from "../hardware.js";

const cardSchema = z.strictObject({
  id: z.string(),
  /** Set-up takes the highest that fits the machine and can be fetched. */
  preference: z.number(),
  licence: z.string(),
  /** Who trained it, and where. */
  origin: z.string(),
  provenance: z.string(),
  context: z.int(),
  /** For the weights and the cache together. */
  memoryGiB: z.number(),
  /** The cores that make it usable without a GPU. Null: it needs one. */
  cpuCores: z.int().nullable(),
  repository: z.string(),
  revision: z.string(),
  downloadGiB: z.number(),
  /** Each file's SHA-256, or null where we do not have it from the source: the first pull then pins it. */
  files: z.record(z.string(), z.string().length(64).nullable()),
  /** Present when the files are safetensors, to be converted. */
  preTokenizer: z.string().optional(),
});
export type Card = z.infer<typeof cardSchema>;

export function readCards(): Card[] {
  return readdirSync(packaged("models"))
    .filter((name) => name.endsWith(".json"))
    .map((name) => cardSchema.parse(JSON.parse(readFileSync(packaged(`models/${name}`), "utf8"))))
    .sort((a, b) => b.preference - a.preference);
}

export function fits(card: Card, { cores, memoryBytes, gpus }: Hardware): boolean {
  const needed = card.memoryGiB * 2 ** 30;
  if (gpus.length > 0) return needed <= gpus.reduce((sum, gpu) => sum + gpu.memoryBytes, 0);
  // The sandboxes need memory too.
  return card.cpuCores !== null && cores >= card.cpuCores && needed <= memoryBytes * 0.65;
}
