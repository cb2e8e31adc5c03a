import { z } from "zod";
import { repositoryOf } from "../ecosystems/git/forges.js";

export const text = z.string().trim().min(1, "must not be empty");
export const list = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((value) => (Array.isArray(value) || value === undefined ? value : [value]), z.array(item));
export const isInside = (path: string): boolean => !path.startsWith("/") && !path.split("/").includes("..");

const sha256 = text.toLowerCase().regex(/^[0-9a-f]{64}$/, "must be 64 hexadecimal digits");
const underSource = text
  .transform((path) => path.replace(/^(\/src\/|\.\/)/, "").replace(/\/+$/, ""))
  .refine((path) => path !== "" && isInside(path), "must lie under /src");

const isCommitOnForge = (name: string): boolean => {
  const [, address] = /^(.+)@[\da-f]{40}$/.exec(name) ?? [];
  return address !== undefined && repositoryOf(address) === address;
};

/** By the key that names a release of each registry. */
const RELEASES = {
  npm: z.strictObject({
    npm: text.regex(/^(@[\w.-]+\/)?[\w.-]+@\d+\.\d+\.\d+[\w.+-]*$/, "must be NAME@VERSION, with an exact version"),
    integrity: text.regex(/^sha512-[A-Za-z0-9+/]{86}==$/, "must be the release's sha512-… value"),
  }),
  pypi: z.strictObject({ pypi: text.regex(/^\w[\w.-]*==\w[\w.!+]*$/, "must be NAME==VERSION"), sha256 }),
  maven: z.strictObject({
    maven: text.regex(/^\w[\w.-]*(:\w[\w.-]*){2,3}$/, "must be GROUP:ARTIFACT:VERSION, then :CLASSIFIER if any"),
    sha256,
  }),
  go: z.strictObject({
    go: text.regex(/^\w[\w.~-]*(\/\w[\w.~-]*)*@v\d[\w.+-]*$/, "must be MODULE@VERSION"),
    sum: text.regex(/^h1:[A-Za-z0-9+/]{43}=$/, "must be the module's h1:… value, as in go.sum"),
  }),
  debian: z.strictObject({
    debian: text.regex(/^[a-z0-9][a-z0-9+.-]+_[\w.+~-]+$/, "must be the name of a file in Debian's pool"),
    sha256,
  }),
  git: z.strictObject({
    git: text.refine(
      isCommitOnForge,
      "must be https://FORGE/OWNER/NAME@COMMIT, with a public forge and the whole hash",
    ),
    sha256,
  }),
};

export const npmRelease = RELEASES.npm;
export type GitRelease = z.infer<typeof RELEASES.git>;
export type RegistryRelease = z.infer<(typeof RELEASES)[keyof typeof RELEASES]>;

export function nameOf(release: RegistryRelease): string {
  return Object.entries(release).find(([key]) => key in RELEASES)?.[1] as string;
}

/** Picks its branch by the value's shape, so that an error names the key at fault. */
function pathOrRelease<More extends z.ZodRawShape>(
  more: More,
): z.ZodType<string | (RegistryRelease & z.infer<z.ZodObject<More>>)> {
  return z.unknown().transform((value, context) => {
    const isMap = typeof value === "object" && value !== null && !Array.isArray(value);
    const release: z.ZodObject | undefined = Object.entries(RELEASES).find(([key]) => isMap && key in value)?.[1];
    if (isMap && !release) {
      context.addIssue(`must be a path, or a release with one of the keys ${Object.keys(RELEASES).join(", ")}`);
      return z.NEVER;
    }
    const parsed = (release?.extend(more) ?? text).safeParse(value, { reportInput: true });
    if (parsed.success) return parsed.data as string | (RegistryRelease & z.infer<z.ZodObject<More>>);
    context.issues.push(...(parsed.error.issues as z.core.$ZodRawIssue[]));
    return z.NEVER;
  });
}

const into = underSource.optional();
const only = list(text).optional();
export const sourceSchema = pathOrRelease({ into, only });
export const dependenciesSchema = list(
  pathOrRelease({ into, as: underSource.optional() }).refine(
    (item) => typeof item === "string" || (item.into === undefined) !== (item.as === undefined),
    "give either `into`, a folder to unpack it in, or `as`, a path for the whole file",
  ),
);
export const heldOutFilesSchema = pathOrRelease({ into, only }).refine(
  (item) => typeof item !== "string",
  "must be a release; the task's own files are at /oracle already",
);
export const referenceSchema = pathOrRelease({ into, patch: list(text).optional(), only });
