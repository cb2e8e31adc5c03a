import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import type { Package } from "../ecosystems/component.js";
import { CHANNEL, condaRecordSchema } from "../ecosystems/conda/registry.js";
import { type Project, ToolFailure } from "../ecosystems/ecosystem.js";
import type { Runtime } from "../ecosystems/order.js";
import { REGISTRY_URL } from "../ecosystems/protocol.js";
import { COMPILE_LIBRARY } from "../languages/go/index.js";
import { RUNTIME_FOLDER } from "../languages/language.js";
import { type Command, type Sandbox, type Sandboxes, succeeded } from "../sandbox/sandbox.js";
import { DEBIAN_SUITE, toolchainImage } from "../sandbox/toolchains.js";
import { quote } from "../sandbox/transfer.js";
import type { BuildSettings } from "./find.js";
import { type PackageSources, Registry } from "./registry.js";
import { BUILD_SECONDS, ONLINE, PROGRAMS_FOLDER, PROJECT_LIMITS, watching, withRegistry } from "./sandboxes.js";
import { toolFailure } from "./workspace.js";

// A runtime is the `c` image with a project's language, package manager and system packages installed in it, by
// micromamba, npm, pip and apt, from the package store.

export interface ProjectHost extends PackageSources {
  home: string;
  sandboxes: Sandboxes;
  signal: AbortSignal;
  say(step: string): void;
}

const MICROMAMBA = {
  name: CHANNEL,
  version: "linux-64/micromamba-2.9.0-0.tar.bz2",
  filename: "micromamba-2.9.0-0.tar.bz2",
  sha256: "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd",
};
/** Their recipes ask for a JDK or a C compiler of conda's choosing, where the project's own are wanted. */
const STANDALONE = /^(gradle|maven|rust)\b/;
const SCRATCH = "/tmp/runtime";
const PYTHON_TOOLS = "/opt/python-tools";

export function runtimeOf(project: Project, { packages = [] }: BuildSettings): Runtime {
  const { manager, files } = project;
  const programs = manager.language.runtimeOf(files).programs.map((program) => `conda ${program}`);
  return { programs: [...programs, ...manager.tools(project)], system: packages.toSorted() };
}

export const describeRuntime = ({ programs, system }: Runtime): string =>
  [...programs.map((program) => program.replace(/^\w+ /, "")), ...system].join(", ");

const programsFrom = ({ programs }: Runtime, registry: string): string[] =>
  programs.flatMap((program) => (program.startsWith(`${registry} `) ? program.slice(registry.length + 1) : []));

const shellWords = (items: string[]): string => items.map(quote).join(" ");

function aptScript(packages: string[]): string {
  const sources = [DEBIAN_SUITE, `${DEBIAN_SUITE}-security`].map((suite) => `deb ${REGISTRY_URL}/debian ${suite} main`);
  // The indexes are as old as the bundle that brought them.
  const options = `-o Dir::Etc::SourceList=${SCRATCH}/sources.list -o Acquire::Check-Valid-Until=false -o Acquire::Languages=none -o APT::Sandbox::User=root`;
  return [
    `printf '%s\\n' ${shellWords(sources)} >${SCRATCH}/sources.list`,
    `apt-get ${options} update`,
    `DEBIAN_FRONTEND=noninteractive apt-get ${options} install -y --no-install-recommends ${shellWords(packages)}`,
    "apt-get clean && rm -rf /var/lib/apt/lists/*",
  ].join(" && ");
}

function scriptsFor(runtime: Runtime): string[] {
  const create = (prefix: string, specs: string[], flags = ""): string[] =>
    specs.length > 0
      ? [
          `${SCRATCH}/bin/micromamba create --yes --no-rc --ssl-verify "$SSL_CERT_FILE" --root-prefix ${SCRATCH}/conda --prefix ${prefix} --override-channels --channel ${REGISTRY_URL}/conda ${flags} ${shellWords(specs)}`,
        ]
      : [];
  const conda = programsFrom(runtime, "conda");
  const npmPrograms = programsFrom(runtime, "npm");
  const pypiPrograms = programsFrom(runtime, "pypi");
  const link = `for tool in uv poetry pipenv pip-compile; do [ ! -x ${PYTHON_TOOLS}/bin/$tool ] || ln -s ${PYTHON_TOOLS}/bin/$tool ${RUNTIME_FOLDER}/bin/; done`;
  return [
    ...create(
      RUNTIME_FOLDER,
      conda.filter((spec) => !STANDALONE.test(spec)),
    ),
    ...create(
      PROGRAMS_FOLDER,
      conda.filter((spec) => STANDALONE.test(spec)),
      "--no-deps",
    ),
    ...(conda.some((spec) => spec.startsWith("go-")) ? [COMPILE_LIBRARY] : []),
    ...(npmPrograms.length > 0
      ? [
          `npm install --global --force --no-audit --no-fund --no-update-notifier --cache ${SCRATCH}/npm ${shellWords(npmPrograms)}`,
        ]
      : []),
    ...(pypiPrograms.length > 0
      ? [
          `python -m venv ${PYTHON_TOOLS} && ${PYTHON_TOOLS}/bin/pip install --quiet --no-cache-dir --disable-pip-version-check ${shellWords(pypiPrograms)} && ${link}`,
        ]
      : []),
    ...(runtime.system.length > 0 ? [aptScript(runtime.system)] : []),
  ];
}

async function micromamba(registry: Registry): Promise<Buffer> {
  const index = registry.index("conda");
  const found = await index.find(MICROMAMBA);
  if (!found) {
    index.miss(MICROMAMBA);
    throw new ToolFailure(`${MICROMAMBA.filename}, which installs runtimes, is not at hand`);
  }
  if (found.sha256 !== MICROMAMBA.sha256)
    throw new Fault(
      "hash_mismatch",
      `${MICROMAMBA.filename} was refused: its SHA-256 is ${found.sha256}, not ${MICROMAMBA.sha256}.`,
    );
  return readFileSync((await index.open(found)).path);
}

async function install(sandbox: Sandbox, runtime: Runtime, registry: Registry, installer?: Buffer): Promise<void> {
  const run = async (script: string, input?: Command["input"]): Promise<string> => {
    const start = `${ONLINE}; export PATH=${RUNTIME_FOLDER}/bin:$PATH; mkdir -p ${SCRATCH}`;
    const outcome = await sandbox.run({ script: `${start}; ${script}`, input, seconds: BUILD_SECONDS });
    if (!succeeded(outcome)) throw toolFailure("its installer", outcome);
    return outcome.stdout.toString();
  };
  if (installer) await run(`tar -x -j -f - -C ${SCRATCH} bin/micromamba`, { bytes: installer });
  for (const script of scriptsFor(runtime)) await run(script);
  const records = await run(
    `[ ! -d ${SCRATCH}/conda ] || find ${SCRATCH}/conda -name repodata_record.json -exec sh -c 'cat "$1"; printf "\\0"' sh {} \\;`,
  );
  for (const text of records.split("\0").filter(Boolean)) {
    const { url: _, channel: __, ...record } = condaRecordSchema.parse(JSON.parse(text));
    const needs = STANDALONE.test(record.fn) ? { depends: [], constrains: [] } : {};
    registry
      .index("conda")
      .describe(CHANNEL, { version: `${record.subdir}/${record.fn}`, record: { ...record, ...needs } });
  }
  await run(`rm -rf ${SCRATCH} /root/.cache /root/.conda && chmod -R go+rX /opt`);
}

export interface RuntimeImage {
  image: string;
  /** The packages that went into it. */
  files: Package[];
}

/** Builds a runtime on top of another image, once in each home. */
async function layerOn(host: ProjectHost, base: RuntimeImage, runtime: Runtime): Promise<RuntimeImage> {
  const { home, sandboxes, signal } = host;
  const scripts = scriptsFor(runtime);
  if (scripts.length === 0) return base;
  const records = join(home, "runtimes");
  mkdirSync(records, { recursive: true });
  // Homes may share an engine, and each knows only what went into its own images.
  const key = sha256(JSON.stringify([realpathSync(records), base.image, scripts])).slice(0, 24);
  const name = `localhost/cofferdam-runtime:${key}`;
  const record = join(records, `${key}.json`);
  const buildIfMissing = async (): Promise<RuntimeImage> => {
    if (!existsSync(record) || !(await sandboxes.imageId(name))) {
      const registry = new Registry(host);
      const installer = programsFrom(runtime, "conda").length > 0 ? await micromamba(registry) : undefined;
      host.say(`Installing ${describeRuntime(runtime)}`);
      const spec = await withRegistry({ image: base.image, limits: PROJECT_LIMITS }, registry);
      await sandboxes.buildImage(spec, name, (sandbox) =>
        install(watching(sandbox, registry), runtime, registry, installer),
      );
      await writeAtomically(record, JSON.stringify(registry.indexes.flatMap(({ used }) => [...used.values()])));
    }
    const files = JSON.parse(readFileSync(record, "utf8")) as Package[];
    return { image: (await sandboxes.imageId(name)) ?? name, files: [...base.files, ...files] };
  };
  return withLock(`${record}.lock`, buildIfMissing, signal);
}

/** Throws a `ToolFailure` if its packages are not at hand. Projects that differ only in their tools share a layer. */
export async function runtimeImage(host: ProjectHost, { programs, system }: Runtime): Promise<RuntimeImage> {
  const image = await host.sandboxes.imageId(toolchainImage("c"));
  if (!image) throw new Fault("not_set_up", "The c toolchain is not built. Run `cofferdam setup --toolchain c`.");
  const isLanguage = (program: string): boolean =>
    program.startsWith("conda ") && !/^conda (gradle|maven)\b/.test(program);
  const language = await layerOn(host, { image, files: [] }, { programs: programs.filter(isLanguage), system: [] });
  return layerOn(host, language, { programs: programs.filter((program) => !isLanguage(program)), system });
}
