// `npm run gpu:pack`: packs the GPU check for a host that has no Node and no network. `sh run.sh` runs it there.
//   node scripts/gpu-pack.js --out FOLDER [--capability 9.0] [--part-mib 50] [--model GGUF]
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { closureOf } from "../dist/bundle/build/application.js";
import { App } from "../dist/cli/app.js";
import { ensureCudaLibraries } from "../dist/setup/cuda-libraries.js";
import { thin } from "./gpu/thin.js";
import { root } from "./refresh.js";

const OWN = ["package.json", "dist", "prompts", "models", "appliance", "scripts", "test/gpu", "test/support"];
const BUILDS = /^@node-llama-cpp\/linux-x64(-cuda|-cuda-ext)?$/;
const CUDA_LIBRARY = /\/lib(ggml-cuda\.so|cublas(Lt)?\.so\.12)$/;
const UNUSED = /\.(map|d\.[cm]?ts|bundle)$|\/better-sqlite3\/(deps|build\/Release\/(obj.*|.*\.a))$|\/bench\/sets$/;

/** @type {(message: string) => never} */
function refuse(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

const { values } = parseArgs({
  options: {
    out: { type: "string" },
    capability: { type: "string", default: "9.0" },
    "part-mib": { type: "string", default: "50" },
    model: { type: "string", default: "smollm2-135m" },
  },
});
const out = resolve(values.out ?? refuse("give --out, a folder to make."));
if (existsSync(out)) refuse(`${out} exists. Give a new folder.`);
if (!/^\d+\.\d$/.test(values.capability)) refuse("--capability is the GPU's compute capability, such as 9.0.");
if (!/^[1-9]\d*$/.test(values["part-mib"])) refuse("--part-mib takes a whole number.");

const app = new App(process.env, new AbortController().signal);
const model = await app.modelStore.open(values.model).catch((error) => refuse(error.message));
const libraries = await ensureCudaLibraries(
  { home: app.home, releases: app.releases("online") },
  { say: console.error, signal: app.signal },
);
await app.close();

const stage = join(out, "stage");
/** @type {(from: string, to: string) => void} */
function copy(from, to) {
  cpSync(from, join(stage, to), {
    recursive: true,
    filter(source, target) {
      if (!CUDA_LIBRARY.test(source)) return !UNUSED.test(source);
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, thin(readFileSync(source), Number(values.capability)));
      return false;
    },
  });
}

const checkout = root.replace(/\/$/, "");
const packages = closureOf(checkout, (name) => !name.startsWith("@node-llama-cpp/") || BUILDS.test(name));
packages.delete(checkout);
for (const folder of [...packages.keys(), `${root}node_modules/openai`]) copy(folder, `app/${relative(root, folder)}`);
for (const name of OWN) copy(root + name, `app/${name}`);
for (const { folder } of libraries) copy(folder, `home/${relative(app.home, folder)}`);
copy(model.path, "home/models/small.gguf");
copy(realpathSync(process.execPath), "runtime/bin/node");

// The peer is the very release of llama.cpp that the runtime was built from.
const script = `
  git clone --quiet --bare "$1" stage/llama.git
  git -C stage/llama.git archive --prefix llama.cpp/ HEAD -- . :!models :!docs :!benches | zstd -9 -q >source.tar.zst
  tar -C stage -c app home runtime | zstd -9 -q -T0 --long=27 | split -d -b "$2M" - part.
  sha256sum part.* >SHA256SUMS`;
const source = `${root}node_modules/node-llama-cpp/llama/gitRelease.bundle`;
execFileSync("bash", ["-euo", "pipefail", "-c", script, "pack", source, values["part-mib"]], {
  cwd: out,
  stdio: "inherit",
});
rmSync(stage, { recursive: true });
cpSync(`${root}scripts/gpu/run.sh`, join(out, "run.sh"));
console.log(`Carry the files of ${out} to one folder on the host, and run \`sh run.sh\` there.`);
