import { createWriteStream, existsSync, readdirSync, statSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { asFault, Fault } from "../../base/errors.js";
import { createAtomically, writeAtomically } from "../../base/files.js";
import { hashFile } from "../../base/hash.js";
import { runProgram } from "../../base/programs.js";
import { download } from "../../net/download.js";
import type { Guard } from "../../net/guard.js";
import { modelHub } from "../../net/mirrors.js";
import type { Engine } from "../../sandbox/engine.js";
import { inside, textAt } from "../files.js";
import { framingOf, loadSuite } from "../plan.js";
import { chooseItems, type Subset } from "../selection.js";
import type { SuiteName } from "../shapes.js";
import { CONTENTS, IMAGES, type SuiteContents, TASK_LIST } from "./fetched-suite.js";
import type { SuiteOrigin } from "./origins.js";

/** Says which commit a folder holds, so that a fetch can go on where it stopped. */
const COMMIT_FILE = "cofferdam-commit.txt";

export interface Fetch {
  suite: SuiteName;
  origin: SuiteOrigin;
  subset: Subset;
  out: string;
  guard: Guard;
  engine(): Promise<Engine>;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  say(step: string): void;
  /** Called once the tasks are known, before anything large is fetched. It may throw. */
  approve(tasks: number): Promise<void>;
}

export async function checkOut({
  origin: { repository, commit },
  out,
  env,
  signal,
  say,
}: Pick<Fetch, "origin" | "out" | "env" | "signal" | "say">): Promise<void> {
  const commitFile = join(out, COMMIT_FILE);
  const fetchedCommit = existsSync(commitFile) ? textAt(commitFile).trim() : undefined;
  if (fetchedCommit === commit && !existsSync(join(out, ".git"))) return;
  if (fetchedCommit !== commit && existsSync(out) && readdirSync(out).length > 0)
    throw new Fault("usage", `${out} holds something else. Name a new folder.`);
  say(`fetching ${repository}`);
  await mkdir(join(out, ".git"), { recursive: true });
  await writeAtomically(commitFile, `${commit}\n`);
  const url = `${env.COFFERDAM_GIT_MIRROR?.replace(/\/$/, "") || "https://github.com"}/${repository}`;
  const git = (...args: string[]): Promise<string> => runProgram(["git", ...args], { cwd: out, signal });
  await git("init", "-q");
  await git("fetch", "-q", "--depth", "1", "--", url, commit);
  await git("-c", "core.autocrlf=false", "checkout", "-q", "-f", "FETCH_HEAD");
  await rm(join(out, ".git"), { recursive: true });
}

async function fetchData({ origin: { dataSet }, out, guard, env, signal, say }: Fetch, name: string): Promise<void> {
  const path = dataSet && inside(out, join(out, dataSet.folder, name));
  if (!path || existsSync(path)) return;
  const { url: hub, storage } = modelHub();
  for (const address of [hub, ...storage]) guard.allow(address);
  say(`fetching ${name}`);
  const url = `${hub}/datasets/${dataSet.name}/resolve/main/${name.split("/").map(encodeURIComponent).join("/")}`;
  await download(guard, { url, path, signal, token: env.HF_TOKEN });
}

async function saveImage(job: Fetch, name: string): Promise<SuiteContents["images"][number]> {
  const engine = await job.engine();
  if (!(await engine.imageId(name))) {
    job.say(`pulling ${name}`);
    await engine.pullImage(name);
  }
  const id = (await engine.imageId(name)) ?? "";
  const file = `${IMAGES}/${id.replace("sha256:", "")}.tar`;
  if (!existsSync(join(job.out, file))) {
    job.say(`saving ${name}`);
    const save = async (partial: string): Promise<void> =>
      pipeline(await engine.call(`saving ${name}`, (api) => api.getImage(id).get()), createWriteStream(partial), {
        signal: job.signal,
      });
    await createAtomically(join(job.out, file), save);
  }
  return { name, id, file };
}

/** Gathers a subset of a suite into one folder. Run again, it fetches only what is missing. */
export async function fetchSuite(job: Fetch): Promise<SuiteContents> {
  const { suite, origin, out, signal } = job;
  await checkOut(job);
  if (origin.dataSet?.index) await fetchData(job, origin.dataSet.index);
  const items = chooseItems(loadSuite(suite, out, framingOf(suite, {})).items, job.subset);
  await job.approve(items.length);

  const images = new Map<string, SuiteContents["images"][number]>();
  const tasks: string[] = [];
  const missing: SuiteContents["missing"] = [];
  for (const { id, needs } of items) {
    try {
      const { images: names = [], files = [] } = needs?.() ?? {};
      for (const name of files) await fetchData(job, name);
      for (const name of names) images.set(name, images.get(name) ?? (await saveImage(job, name)));
      tasks.push(id);
    } catch (error) {
      signal.throwIfAborted();
      if (asFault(error).code === "store_failed") throw error;
      missing.push({ task: id, reason: asFault(error).message });
    }
  }

  await writeAtomically(join(out, TASK_LIST), tasks.map((id) => `${id}\n`).join(""));
  const files: SuiteContents["files"] = {};
  let bytes = 0;
  for (const entry of readdirSync(out, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (!entry.isFile() || relative(out, path) === CONTENTS || path.endsWith(".partial")) continue;
    files[relative(out, path)] = await hashFile(path, "sha256", signal);
    bytes += statSync(path).size;
  }
  const { repository, commit, licence, shippable } = origin;
  const contents: SuiteContents = {
    format: 1,
    suite,
    repository,
    commit,
    licence,
    shippable,
    tasks,
    files,
    images: [...images.values()],
    missing,
    bytes,
  };
  await writeAtomically(join(out, CONTENTS), `${JSON.stringify(contents, null, 2)}\n`);
  return contents;
}
