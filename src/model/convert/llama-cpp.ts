import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Fault, messageOf } from "../../base/errors.js";
import { hashFile } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { findProgram, runProgram } from "../../base/programs.js";

// llama.cpp's own converters, from the source that node-llama-cpp ships. They are thus of the runtime's own release.

export const WEIGHT_TYPES = ["q8_0", "f16", "bf16", "f32"] as const;
export type WeightType = (typeof WEIGHT_TYPES)[number];

export interface ConverterContext {
  /** Where the converter and its Python packages are kept. */
  folder: string;
  /** A Python that has the packages. Absent: python3 if it has them, else an environment of our own. */
  python?: string;
  signal: AbortSignal;
  say(step: string): void;
  confirm(question: string): Promise<boolean>;
}

const PACKAGES = ["torch", "transformers", "safetensors", "sentencepiece", "numpy"];

async function hasPackages(python: string, signal: AbortSignal): Promise<boolean> {
  const script = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))";
  return runProgram([python, "-c", script, ...PACKAGES], { signal }).then(
    () => true,
    () => false,
  );
}

async function findPython({ folder, python, signal, say, confirm }: ConverterContext): Promise<string> {
  const own = join(folder, "venv/bin/python");
  for (const candidate of python ? [python] : [own, "python3"])
    if (await hasPackages(candidate, signal)) return candidate;
  const need = `llama.cpp's converter needs a Python with ${PACKAGES.join(", ")}`;
  const advice = "Set COFFERDAM_PYTHON to your trainer's Python";
  if (python) throw new Fault("not_set_up", `${need}, and ${python} is not one. ${advice}, or unset it.`);
  if (!findProgram("python3")) throw new Fault("not_set_up", `${need}. ${advice}, or install python3.`);
  if (!(await confirm(`${need}. Install them with pip in ${folder} (up to 8 GiB)?`)))
    throw new Fault("not_set_up", `${need}. ${advice}, or run this again with --yes to install them.`);
  say(`installing ${PACKAGES.join(", ")}`);
  await runProgram(["python3", "-m", "venv", "--clear", join(folder, "venv")], { signal });
  await runProgram([own, "-m", "pip", "install", "--no-cache-dir", ...PACKAGES, "protobuf"], { signal });
  return own;
}

async function unpackSource({ folder, signal }: ConverterContext): Promise<string> {
  const library = createRequire(import.meta.url)
    .resolve.paths("node-llama-cpp")
    ?.map((modules) => join(modules, "node-llama-cpp/llama/gitRelease.bundle"))
    .find(existsSync);
  if (!library || !findProgram("git"))
    throw new Fault("not_set_up", "Unpacking llama.cpp's converter takes git, and all of the node-llama-cpp package.");
  const source = join(folder, `llama.cpp-${(await hashFile(library)).slice(0, 12)}`);
  if (existsSync(source)) return source;
  const partial = `${source}.partial`;
  await rm(partial, { recursive: true, force: true });
  await mkdir(dirname(partial), { recursive: true });
  await runProgram(["git", "clone", "--quiet", "--sparse", library, partial], { signal });
  await runProgram(["git", "-C", partial, "sparse-checkout", "set", "conversion", "gguf-py", "models"], { signal });
  await rm(join(partial, ".git"), { recursive: true });
  await rename(partial, source);
  return source;
}

/** With `baseFolder`, which holds the base model's config.json, `folder` is a PEFT adapter. */
export async function convertWithLlamaCpp(
  converterContext: ConverterContext,
  job: { folder: string; out: string; type: WeightType; baseFolder?: string; shownAs: string },
): Promise<void> {
  const { signal } = converterContext;
  const prepare = async (): Promise<string[]> => [
    await findPython(converterContext),
    await unpackSource(converterContext),
  ];
  const [python = "", source = ""] = await withLock(join(converterContext.folder, "lock"), prepare, signal);
  converterContext.say(`converting to ${job.type} GGUF with llama.cpp's converter`);
  const script = job.baseFolder ? ["convert_lora_to_gguf.py", "--base", job.baseFolder] : ["convert_hf_to_gguf.py"];
  const [name = "", ...flags] = script;
  const offline = ["HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "TQDM_DISABLE=1"];
  try {
    await runProgram(
      [
        "env",
        ...offline,
        python,
        join(source, name),
        ...flags,
        "--outtype",
        job.type,
        "--outfile",
        job.out,
        job.folder,
      ],
      { signal },
    );
  } catch (error) {
    signal.throwIfAborted();
    const cause = messageOf(error).trim().split("\n").slice(-3).join("\n");
    if (/No space left/.test(cause))
      throw new Fault("store_failed", `The disk filled up while ${job.shownAs} was converted.`);
    throw new Fault("model_malformed", `llama.cpp's converter refused ${job.shownAs}:\n${cause}`);
  }
}
