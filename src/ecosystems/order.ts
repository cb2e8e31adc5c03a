import { z } from "zod";
import { affectedSchema } from "../advisories/advisory.js";

// An order is written on the air-gapped site, read by the person who releases it, and carried out on the connected
// side.

/** One line of text, which no shell, XML or Groovy that it is put in can take for more than a word. */
const word = z
  .string()
  .max(500)
  .regex(/^[^\p{Cc}\\`]*$/u);

const ROLES = [
  "locked",
  "wanted",
  "tool",
  "missing",
  "import",
  "module",
  "parent",
  "bom",
  "managed",
  "plugin",
  "managed-plugin",
  "property",
] as const;

export const requirementSchema = z.strictObject({
  role: z.enum(ROLES),
  name: word,
  version: word.optional(),
  module: z.int().min(0).optional().describe("The number of the part of the project that has it"),
  for: word.optional().describe("The package or plugin that it belongs to"),
  with: z.array(word).max(500).optional().describe("Its scope, goals, extras or exclusions"),
});
export type Requirement = z.infer<typeof requirementSchema>;

export const runtimeSchema = z.strictObject({
  programs: z.array(word.regex(/^(conda|npm|pypi) [\w@][\w@/.=<>,*^~+!-]*$/)).describe("Each with its registry"),
  system: z.array(word.regex(/^[a-z\d][a-z\d.+-]*$/)).describe("Debian packages"),
});
export type Runtime = z.infer<typeof runtimeSchema>;

export const orderSchema = z.strictObject({
  ids: z
    .array(z.string().regex(/^[\da-f]{16}$/))
    .min(1)
    .describe("By these the site knows what has been answered"),
  ecosystem: word,
  manager: word,
  runtime: runtimeSchema,
  own_image: z.boolean().optional().describe("The site has its own image, so the runtime need not be carried"),
  withheld: z.int().min(0).optional().describe("How many names were left out, as they may be private"),
  upgrades: z
    .array(affectedSchema)
    .max(10_000)
    .default([])
    .describe("The packages to move, with the versions that are affected"),
  requirements: z.array(requirementSchema).max(200_000).default([]),
});
export type PackageOrder = z.infer<typeof orderSchema>;

export const withRole = ({ requirements }: PackageOrder, ...roles: Requirement["role"][]): Requirement[] =>
  requirements.filter(({ role }) => roles.includes(role));
