import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { packaged } from "../../base/files.js";
import { oneLine } from "../../base/text.js";
import { parseYamlFile } from "../../base/yaml-file.js";
import { orderSchema } from "../../ecosystems/order.js";
import { bytesAt, isFolder, namesIn } from "../../eval/files.js";
import { proofOrderSchema } from "../../proofs/order.js";
import { TOOLCHAINS } from "../../sandbox/toolchains.js";
import { list, text } from "../../task/release-schema.js";
import { applicationSchema, nameSchema } from "../manifest.js";
import { TARGET_NAMES } from "./targets.js";

const MOST_DEPTH = 8;
/** A request takes about 80 bytes for each package. */
const MOST_BYTES = 2 ** 24;
const UNITS: Record<string, number> = { "": 0, k: 1, m: 2, g: 3, t: 4 };
const VOLUME_BYTES = { least: 2 ** 16, usual: 2e9 };

/** The keys that list files and folders. `--with` has a folder of each name. */
export const SUPPLIES = ["feeds", "fixes", "packages", "tasks", "suites", "engine"] as const;

/** Such as 2GB, 4.7 GB or 700MiB. Undefined for anything else. */
export function parseSize(given: string): number | undefined {
  const [, amount, unit = "", binary] = /^(\d+(?:\.\d+)?)\s*([kmgt]?)(i?)b?$/.exec(given.trim().toLowerCase()) ?? [];
  const bytes = Math.floor(Number(amount) * (binary ? 1024 : 1000) ** (UNITS[unit] ?? 0));
  return bytes >= VOLUME_BYTES.least && Number.isSafeInteger(bytes) ? bytes : undefined;
}
export const SIZE_FORM = "must be a size of 64 KiB or more, such as 2GB or 700MiB";

const lower = <T extends z.ZodType>(schema: T): z.ZodType<z.infer<T>> =>
  z.preprocess((value) => (typeof value === "object" ? value : String(value).trim().toLowerCase()), schema);

const fileSchema = z
  .strictObject({
    format: z.literal(1),
    extends: text,
    name: lower(nameSchema),
    application: z.boolean(),
    runtime: text,
    targets: list(lower(z.enum(TARGET_NAMES))).refine((names) => names.length > 0, "must name one or more"),
    gpu: lower(applicationSchema.shape.gpu),
    models: list(text),
    toolchains: list(lower(z.enum(TOOLCHAINS))),
    needs: z.array(orderSchema),
    proofs: z.array(proofOrderSchema),
    volume_size: z.coerce.string().transform(parseSize).pipe(z.number(SIZE_FORM)),
    ...(Object.fromEntries(SUPPLIES.map((key) => [key, list(text)])) as Record<
      (typeof SUPPLIES)[number],
      z.ZodType<string[]>
    >),
  })
  .partial();

export type BundleRecipe = Required<Omit<z.infer<typeof fileSchema>, "format" | "extends" | "runtime">> & {
  runtime?: string;
};

const DEFAULTS: Omit<BundleRecipe, "name"> = {
  application: true,
  targets: [...TARGET_NAMES],
  gpu: "none",
  volume_size: VOLUME_BYTES.usual,
  models: [],
  toolchains: [],
  feeds: [],
  fixes: [],
  packages: [],
  tasks: [],
  suites: [],
  engine: [],
  needs: [],
  proofs: [],
};

export const isUrl = (entry: string): boolean => /^https?:\/\//i.test(entry);
export const isGguf = (entry: string): boolean => /\.gguf$/i.test(entry);

function locate(given: string, from: string, seen: string[]): string {
  const own = resolve(from, given);
  const shipped = join(packaged("bundles"), `${given.toLowerCase()}.yaml`);
  const path = [own, shipped].find((each) => existsSync(each) && !isFolder(each));
  if (path && !seen.includes(path) && seen.length < MOST_DEPTH) return path;
  if (path) throw new Fault("usage", `${seen.at(-1)} extends recipes in a circle, or more than ${MOST_DEPTH} deep.`);
  const names = readdirSync(packaged("bundles")).map((name) => name.replace(".yaml", ""));
  throw new Fault("usage", `There is no recipe ${oneLine(given)}. Name a file, or one of ${names.join(", ")}.`);
}

/** A key replaces the one in the recipe that it extends. Paths are read from the folder of the file that has them. */
export function readRecipe(given: string, from = ".", seen: string[] = []): BundleRecipe {
  const path = locate(given, from, seen);
  const refuse = (problems: string[]): Fault => new Fault("input_malformed", problems.join("\n"));
  const { values, problem } = parseYamlFile(bytesAt(path, MOST_BYTES), path, {
    schema: fileSchema,
    noun: "recipe",
    refuse,
  });
  const resolveEntry = (key: string, entry: string): string => {
    if (key === "feeds" && isUrl(entry)) return entry;
    if (existsSync(resolve(dirname(path), entry))) return resolve(dirname(path), entry);
    throw refuse([problem(key, `${oneLine(entry)} does not exist`)]);
  };
  const { format: _, extends: base, ...own } = values;
  for (const key of SUPPLIES) if (own[key]) own[key] = own[key].map((entry) => resolveEntry(key, entry));
  if (own.models) own.models = own.models.map((entry) => (isGguf(entry) ? resolveEntry("models", entry) : entry));
  if (own.runtime) own.runtime = resolveEntry("runtime", own.runtime);
  const name =
    basename(path)
      .replace(/\.\w+$/, "")
      .toLowerCase()
      .replace(/[^a-z\d.]+/g, "-")
      .replace(/^\W+/, "")
      .slice(0, 64) || "site";
  return { ...(base ? readRecipe(base, dirname(path), [...seen, path]) : DEFAULTS), name, ...own };
}

export function withSupplies(recipe: BundleRecipe, folder: string): BundleRecipe {
  const names = namesIn(folder).filter((name) => SUPPLIES.some((key) => key === name.toLowerCase()));
  const others = namesIn(folder).filter((name) => !names.includes(name));
  if (names.length === 0 || others.length > 0) {
    const stray = others.length > 0 ? ` It holds ${oneLine(others.join(", "))}.` : "";
    throw new Fault(
      "usage",
      `${folder} must hold one or more of the folders ${SUPPLIES.join(", ")}, and no more.${stray}`,
    );
  }
  const extended = { ...recipe };
  for (const name of names) {
    const key = name.toLowerCase() as (typeof SUPPLIES)[number];
    extended[key] = [...extended[key], ...namesIn(join(folder, name)).map((each) => resolve(folder, name, each))];
  }
  return extended;
}
