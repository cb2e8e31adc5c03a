import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { findProgram, runProgram } from "../base/programs.js";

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

/** The mirror that Maven's own settings give for Central, if any. */
export function mavenRepository(): string {
  const path = join(homedir(), ".m2/settings.xml");
  const settings = existsSync(path) ? readFileSync(path, "utf8").replace(/<!--.*?-->/gs, "") : "";
  const mirror = settings
    .match(/<mirror>.*?<\/mirror>/gs)
    ?.find((each) => /<mirrorOf>\s*([^<]*,)?(\*|central|external:\*)\s*[,<]/.test(each));
  const configured = process.env.COFFERDAM_MAVEN_MIRROR || /<url>\s*(https?:[^<]+)/.exec(mirror ?? "")?.[1];
  return withoutSlash(configured ?? "https://repo.maven.apache.org/maven2");
}

export const condaChannel = (): string =>
  withoutSlash(process.env.COFFERDAM_CONDA_MIRROR || "https://conda.anaconda.org/conda-forge");
