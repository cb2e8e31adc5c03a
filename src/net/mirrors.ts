import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { Fault, fileProblem } from "../base/errors.js";
import { findProgram, runProgram } from "../base/programs.js";
import { decodeText } from "../base/text.js";
import { parseXml, repeated } from "../base/xml.js";

// Package sources come from the machine's own configuration. The public ones are the fall-back.

const withoutSlash = (url: string): string => url.trim().replace(/\/+$/, "");

export async function npmRegistry(): Promise<string> {
  const configured =
    process.env.npm_config_registry ?? (await runProgram(["npm", "config", "get", "registry"]).catch(() => ""));
  return withoutSlash(configured) || "https://registry.npmjs.org";
}

export interface DebianMirrors {
  main: string;
  security: string;
}

export async function debianMirrors(): Promise<DebianMirrors> {
  const query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"] as const;
  const targets = findProgram("apt-get") ? await runProgram(query).catch(() => "") : "";
  const configured = (suffix: string): string | undefined =>
    new RegExp(`^(https?://\\S*debian\\S*) (?:bullseye|bookworm|trixie|forky|stable|oldstable)${suffix}$`, "m").exec(
      targets,
    )?.[1];
  const main = withoutSlash(process.env.COFFERDAM_DEBIAN_MIRROR || configured("") || "http://deb.debian.org/debian");
  const security = process.env.COFFERDAM_DEBIAN_MIRROR ? undefined : configured("-security");
  return { main, security: withoutSlash(security ?? `${main}-security`) };
}

/** The model hub's address, and the hosts to which it sends large downloads. */
export function modelHub(): { url: string; storage: string[] } {
  const url = withoutSlash(process.env.HF_ENDPOINT || "https://huggingface.co");
  return { url, storage: process.env.HF_ENDPOINT ? [] : ["https://*.huggingface.co", "https://*.hf.co"] };
}

export async function pythonIndex(): Promise<string> {
  const configured =
    process.env.PIP_INDEX_URL ?? (await runProgram(["pip", "config", "get", "global.index-url"]).catch(() => ""));
  return withoutSlash(configured) || "https://pypi.org/simple";
}

export async function goProxy(): Promise<string> {
  const configured = process.env.GOPROXY ?? (await runProgram(["go", "env", "GOPROXY"]).catch(() => ""));
  return withoutSlash(/https?:\/\/[^,|\s]+/.exec(configured)?.[0] ?? "https://proxy.golang.org");
}

const mirrorSchema = z.object({ mirrorOf: z.string().catch(""), url: z.string().catch("") });
const settingsSchema = z.object({ settings: z.object({ mirrors: z.object({ mirror: repeated(mirrorSchema) }) }) });

/** The mirror that Maven's own settings give for Central, if any. */
function mirrorOfCentral(): string | undefined {
  const path = join(homedir(), ".m2/settings.xml");
  if (!existsSync(path)) return undefined;
  let settings: unknown;
  try {
    settings = parseXml(decodeText(readFileSync(path)));
  } catch (error) {
    throw new Fault("usage", `Cannot read ${path}: ${fileProblem(error)}.`);
  }
  const mirrors = settingsSchema.safeParse(settings).data?.settings.mirrors.mirror ?? [];
  const coversCentral = (pattern: string): boolean => ["*", "central", "external:*"].includes(pattern.trim());
  return mirrors.find(({ mirrorOf, url }) => /^https?:/.test(url) && mirrorOf.split(",").some(coversCentral))?.url;
}

export function mavenRepository(): string {
  return withoutSlash(
    process.env.COFFERDAM_MAVEN_MIRROR || mirrorOfCentral() || "https://repo.maven.apache.org/maven2",
  );
}

export const condaChannel = (): string =>
  withoutSlash(process.env.COFFERDAM_CONDA_MIRROR || "https://conda.anaconda.org/conda-forge");
