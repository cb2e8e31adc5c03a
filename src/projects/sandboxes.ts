import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { utimes, writeFile } from "node:fs/promises";
import { createAtomically, packaged } from "../base/files.js";
import { type Entry, file } from "../base/tree.js";
import type { Project } from "../ecosystems/ecosystem.js";
import { proxyEnvironment } from "../ecosystems/protocol.js";
import { CACHE_FOLDER, REPORTS_FOLDER, RUNTIME_FOLDER, SUPPORT_FOLDER } from "../languages/language.js";
import { registryServer } from "../net/registry-server.js";
import type { Limits } from "../sandbox/limits.js";
import { type Sandbox, type Sandboxes, type SandboxSpec, succeeded } from "../sandbox/sandbox.js";
import { BATCH_BYTES, quote, readPieces } from "../sandbox/transfer.js";
import type { Registry } from "./registry.js";

/** Both disks are held in memory, and only what is used of them counts. */
export const PROJECT_LIMITS: Limits = { memoryMb: 12_288, diskMb: 8192, processes: 2048 };
export const BUILD_SECONDS = 3600;
export const TEST_SECONDS = 1800;
/** For programs that are installed without the dependencies that their packages declare, since they work without them. */
export const PROGRAMS_FOLDER = "/opt/programs";

/** Goes to the project's folder, and sets what its tools need. */
export const ENTER = `. ${SUPPORT_FOLDER}/enter`;
/** Points tools at the registry. Tests run without, since a proxy changes how code that they mock behaves. */
export const ONLINE = `. ${SUPPORT_FOLDER}/online`;

/** Many builds ask git for a commit. Committing the files too would double them. */
const START_HISTORY =
  "git init -q . && git -c user.name=project -c user.email=project@localhost commit -q --allow-empty -m start";
const CACHE_ARCHIVE = "/tmp/cache.tar";

export function enterScript(project: Project, hasOwnCommands = false): string {
  const { files, manager } = project;
  return [
    `cd ${quote(`/src/${files.folder}`)}`,
    `export PATH="${RUNTIME_FOLDER}/bin:${PROGRAMS_FOLDER}/bin:$PATH" CI=true USER=builder LOGNAME=builder`,
    // Many tests make a repository of their own.
    "export GIT_AUTHOR_NAME=builder GIT_COMMITTER_NAME=builder EMAIL=builder@localhost",
    ...(hasOwnCommands ? ["COFFERDAM_OWN_COMMANDS=1"] : []),
    // The user that runs a test of the flaw may not write what these set up, and finds it there.
    "{",
    `mkdir -p ${CACHE_FOLDER} ${REPORTS_FOLDER}`,
    ...manager.language.environment,
    ...manager.environment(project),
    "} 2>/dev/null",
    "true\n",
  ].join("\n");
}

/** A spec whose sandbox reaches `registry`, and holds our support files. */
export async function withRegistry(spec: SandboxSpec, registry: Registry, enter = ""): Promise<SandboxSpec> {
  const server = await registryServer(registry);
  const shipped = packaged("appliance/project");
  const support = new Map<string, Entry>(
    readdirSync(shipped).map((name) => [name, file(readFileSync(`${shipped}/${name}`))]),
  );
  support.set("authority.pem", file(server.authority));
  support.set("online", file(`${proxyEnvironment(`${SUPPORT_FOLDER}/authority.pem`).join("\n")}\n`));
  support.set("enter", file(enter));
  return { ...spec, readOnly: { ...spec.readOnly, [SUPPORT_FOLDER]: support }, onConnection: server.accept };
}

export function watching(sandbox: Sandbox, registry: Registry): Sandbox {
  return {
    destroy: () => sandbox.destroy(),
    feed: (job) => sandbox.feed(job),
    async run(command) {
      const outcome = await sandbox.run(command);
      registry.throwIfFailed();
      return outcome;
    },
  };
}

/** Keeps what the unpatched project downloaded and compiled. No patched build's caches are ever kept. */
export async function saveCaches(sandbox: Sandbox, path: string): Promise<void> {
  const packed = await sandbox.run({ script: `tar -c -f ${CACHE_ARCHIVE} -C ${CACHE_FOLDER} .`, seconds: 300 });
  if (succeeded(packed))
    await createAtomically(path, (partial) => writeFile(partial, readPieces(sandbox, CACHE_ARCHIVE)));
}

async function restoreCaches(sandbox: Sandbox, path: string): Promise<void> {
  await utimes(path, new Date(), new Date());
  for await (const bytes of createReadStream(path, { highWaterMark: BATCH_BYTES }))
    await sandbox.run({ script: `cat >>${CACHE_ARCHIVE}`, input: { bytes }, seconds: 300 });
  // A cache that cannot be unpacked is deleted, and the build starts without one.
  const unpack = `mkdir -p ${CACHE_FOLDER} && tar -x -f ${CACHE_ARCHIVE} -C ${CACHE_FOLDER} || rm -rf ${CACHE_FOLDER}`;
  await sandbox.run({ script: `${unpack}; rm ${CACHE_ARCHIVE}`, seconds: 300 });
}

/** Sandboxes for one project. Each reaches the registry, and starts with the caches at `caches` if there are any. */
export function projectSandboxes(base: Sandboxes, registry: Registry, enter: string, caches?: string): Sandboxes {
  return {
    imageId: (name) => base.imageId(name),
    workingFolder: (image) => base.workingFolder(image),
    buildImage: (spec, name, install) => base.buildImage(spec, name, install),
    startGroup: (spec) => base.startGroup(spec),
    async start(spec) {
      const sandbox = await base.start(await withRegistry(spec, registry, enter));
      await sandbox.run({ script: START_HISTORY, seconds: 30 });
      if (caches && existsSync(caches)) await restoreCaches(sandbox, caches);
      return watching(sandbox, registry);
    },
  };
}
