import { readdirSync, readFileSync } from "node:fs";
import { z } from "zod";
import { packaged } from "../../base/files.js";
import type { Hardware } from "../hardware.js";

const positive = z.int().positive();
const budgetSchema = z.strictObject({ turns: positive, tokens: positive, seconds: positive }).partial();

/** How episodes use a model. The defaults suit one that we know nothing of. */
const scaffoldSchema = z.strictObject({
  /** Whether a case goes on to the agent when guided attempts have failed. */
  usesTools: z.boolean().default(true),
  /** How much code a guided attempt shows. */
  shownLines: positive.default(120),
  /** How long it may think before each reply. */
  thoughtTokens: z.int().min(0).default(0),
  /** In place of each strategy's own. */
  budgets: z.strictObject({ guided: budgetSchema, agent: budgetSchema }).partial().default({}),
});
export type Scaffold = z.infer<typeof scaffoldSchema>;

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
  scaffold: scaffoldSchema.prefault({}),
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

let shippedCards: Card[] | undefined;

/** Every attempt asks, so the cards are read once. */
export function scaffoldOf(model: string): Scaffold {
  shippedCards ??= readCards();
  return shippedCards.find(({ id }) => id === model)?.scaffold ?? scaffoldSchema.parse({});
}

export function fits(card: Card, { cores, memoryBytes, gpus }: Hardware): boolean {
  const needed = card.memoryGiB * 2 ** 30;
  if (gpus.length > 0) return needed <= gpus.reduce((sum, gpu) => sum + gpu.memoryBytes, 0);
  // The sandboxes need memory too.
  return card.cpuCores !== null && cores >= card.cpuCores && needed <= memoryBytes * 0.65;
}
