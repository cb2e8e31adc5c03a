import { z } from "zod";
import { messageOf } from "../base/errors.js";
import type { LanguageName } from "../languages/language.js";
import { TOOLCHAINS } from "../sandbox/toolchains.js";
import { ENTRY, hasEntries } from "./entry.js";
import {
  dependenciesSchema,
  heldOutFilesSchema,
  isInside,
  list,
  referenceSchema,
  sourceSchema,
  text,
} from "./release-schema.js";

export const DEFAULT_DERIVE_SECONDS = 30;

/** YAML reads `run: true` as a boolean, and `id: 123` as a number. */
const scalar = z.preprocess(
  (value) => (typeof value === "boolean" || typeof value === "number" ? String(value) : value),
  text,
);
const lowerCase = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);
const withInput = scalar.refine((command) => command.includes("{input}"), "must contain {input}");

export type Failure = "sanitizer" | RegExp;

const failure = scalar.transform((value, context): Failure => {
  if (value.toLowerCase() === "sanitizer") return "sanitizer";
  try {
    const pattern = value.startsWith("(?i)") ? new RegExp(value.slice(4), "mi") : new RegExp(value, "m");
    if (!pattern.test("")) return pattern;
    context.addIssue("matches empty output, so every run would count as a failure");
  } catch (error) {
    context.addIssue(`must be \`sanitizer\` or a regular expression (${messageOf(error)})`);
  }
  return z.NEVER;
});

export type TestReportFormat =
  | { kind: "exit-code" }
  | { kind: "tap" }
  | { kind: "go" }
  | { kind: "junit"; path: string }
  /** Whatever the language's runners print, or write in `REPORTS_FOLDER`. */
  | { kind: "language"; language: LanguageName };

const report = text.transform((value, context): TestReportFormat => {
  const kind = value.toLowerCase();
  if (kind === "exit-code" || kind === "tap" || kind === "go") return { kind };
  if (kind === "node") return { kind: "language", language: kind };
  const path = /^junit:\s*(?:\/src\/)?(.+)$/i.exec(value)?.[1];
  if (path && isInside(path)) return { kind: "junit", path };
  context.addIssue("must be exit-code, tap, go, node, or junit:<path under /src>");
  return z.NEVER;
});

const suite = z.strictObject({ run: scalar, report: report.prefault("exit-code") });
export type TestSuite = z.infer<typeof suite>;

const seconds = z.number().positive().max(86_400);

export const taskSchema = z
  .strictObject({
    format: z.literal([1, "1"], "must be 1, the only format that this version reads").transform(() => 1),
    id: scalar.refine((id) => /^\w[\w.+-]{0,127}$/.test(id), "may hold up to 128 letters, digits, dots and dashes"),
    advisories: list(text).default([]),
    cwe: list(
      scalar
        .transform((id) => id.toUpperCase().replace(/^(CWE-)?/, "CWE-"))
        .refine((id) => /^CWE-\d+$/.test(id), "must be like CWE-787"),
    ).default([]),
    description: text.max(20_000),
    project: scalar.optional(),
    licence: scalar.optional(),
    date: scalar.pipe(z.iso.date("must be a day, such as 2025-06-30")).optional(),
    synthetic: z.boolean().default(false),
    toolchain: z.preprocess(lowerCase, z.enum(TOOLCHAINS)).optional(),
    image: text.regex(/^\w[\w.:/@-]*$/, "is not an image name").optional(),
    source: sourceSchema.default("source"),
    dependencies: dependenciesSchema.default([]),
    editable: list(text.refine((glob) => isInside(glob.replace(/^\/src\//, "")), "must lie under /src")).refine(
      (globs) => globs.some((glob) => !glob.startsWith("!")),
      "must list at least one glob",
    ),
    build: scalar.optional(),
    reproducer: z
      .strictObject({
        run: withInput.optional(),
        entry: text.regex(ENTRY, "must be MODULE:FUNCTION, such as yaml:full_load or lib/index.js:parse").optional(),
        input: text,
        fails_with: failure,
        variants: text.optional(),
      })
      .refine(({ run, entry }) => (run === undefined) !== (entry === undefined), {
        path: ["run"],
        message: "give either `run` or `entry`, and not both",
      })
      .optional(),
    regression: suite,
    held_out: suite.extend({ files: heldOutFilesSchema.optional(), proves: list(scalar).optional() }).optional(),
    behaviour: z.strictObject({ run: withInput, inputs: text }).optional(),
    fuzz: z.strictObject({ target: text, corpus: text.optional() }).optional(),
    scanner: z
      .strictObject({
        run: scalar,
        report: text.transform((path) => path.replace(/^(sarif:\s*)?(\/src\/)?/i, "")).optional(),
      })
      .optional(),
    reference: referenceSchema.optional(),
    limits: z
      .strictObject({
        build_seconds: seconds.default(1800),
        test_seconds: seconds.default(900),
        input_seconds: seconds.default(10),
        derive_seconds: z.number().min(0).max(86_400).default(DEFAULT_DERIVE_SECONDS),
        fuzz_seconds: seconds.default(3),
        memory_mb: z.int().min(64).default(4096),
        disk_mb: z.int().min(8).default(1024),
        processes: z.int().min(16).default(512),
      })
      .prefault({}),
  })
  .refine((task) => (task.toolchain === undefined) !== (task.image === undefined), {
    path: ["toolchain"],
    message: "give either `toolchain` or `image`, and not both",
  })
  .refine((task) => task.reproducer?.entry === undefined || hasEntries(task.toolchain), {
    path: ["reproducer", "entry"],
    message: "only the python and node toolchains can call a function; give a harness as `run`",
  })
  .refine((task) => !task.held_out?.proves || (task.reference && !task.reproducer), {
    path: ["held_out", "proves"],
    message: "needs a `reference`, and takes the place of a `reproducer`",
  })
  .refine((task) => !task.synthetic || task.advisories.length === 0, {
    path: ["advisories"],
    message: "a synthetic task is a made flaw, so it has none",
  });

export type TaskFile = z.infer<typeof taskSchema>;
