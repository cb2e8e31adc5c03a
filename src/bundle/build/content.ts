import { createReadStream, existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { idsIn } from "../../advisories/findings/ids.js";
import { feedProblem } from "../../advisories/import.js";
import { Fault, isFault } from "../../base/errors.js";
import { hashFile, sha256 } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { packageProblems } from "../../cases/intake/supplies.js";
import { bytesAt, foldersIn, inside, isFolder, namesIn, parsedAt } from "../../eval/files.js";
import { CONTENTS, contentsSchema, IMAGES } from "../../eval/transfer/crate.js";
import { download } from "../../net/download.js";
import { parsePatch } from "../../patch/parse.js";
import { shippedTasks } from "../../task/catalogue.js";
import { fetchTask, loadTask } from "../../task/load.js";
import { isInside } from "../../task/release-schema.js";
import { readTaskFile } from "../../task/task-file.js";
import type { Cargo } from "./cargo.js";
import { addImage } from "./images.js";
import { isUrl, type Recipe } from "./recipe.js";
import { cacheOf, type Workshop } from "./workshop.js";

const FEED_MS = 86_400_000;

/** A feed changes under its address, so a copy serves for a day. */
async function fetchFeed(workshop: Workshop, url: string): Promise<void> {
  const { cargo, guard, signal, say, offline } = workshop;
  const name = `${sha256(url).slice(0, 8)}-${basename(new URL(url).pathname).replace(/[^\w.-]/g, "_")}`;
  const path = cacheOf(workshop, name);
  const isStale = (): boolean => Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > FEED_MS;
  if (!offline && isStale()) {
    say(`fetching ${url}`);
    guard.allow(url);
    await withLock(`${path}.lock`, () => download(guard, { url, path, signal }), signal).catch((error: unknown) => {
      if (!isFault(error, "download_failed")) throw error;
      throw new Fault(error.code, `${error.message} Give --offline to do without, and bring feeds in with --with.`);
    });
  }
  if (isStale()) cargo.warnings.push(`The feed ${url} is ${existsSync(path) ? "an old copy" : "left out"}.`);
  if (!existsSync(path)) return;
  await requireFeed(workshop, path, `${url}, as kept in ${path},`);
  cargo.components.push({ type: "data", name: url, sha256: await cargo.addFile(`feeds/${name}`, path) });
}

async function requireFeed({ home }: Workshop, path: string, name: string): Promise<void> {
  const problem = await feedProblem(path, home);
  if (problem) throw new Fault("input_malformed", `${name} is no feed that the site could read: ${problem}.`);
}

async function addFeed(workshop: Workshop, path: string): Promise<void> {
  await requireFeed(workshop, path, path);
  await workshop.cargo.add(`feeds/${basename(path)}`, path);
}

async function addPackage({ cargo, signal }: Workshop, path: string): Promise<void> {
  const problems = await packageProblems({ name: path, path }, signal);
  if (problems.length > 0) throw new Fault("input_malformed", problems.join("\n"));
  await cargo.add(`packages/${basename(path)}`, path);
}

/** Each lies in a folder that is named after its advisory, or else is named so itself. */
async function addFixes(cargo: Cargo, path: string, given?: string): Promise<void> {
  const named = idsIn(basename(path).replace(/\.(patch|diff)$/i, "")).ids[0];
  const advisory = isFolder(path) ? (named ?? given) : (given ?? named);
  if (isFolder(path)) {
    for (const name of namesIn(path)) await addFixes(cargo, join(path, name), advisory);
    return;
  }
  if (!advisory) throw new Fault("input_malformed", `Name ${path} after its advisory, as in CVE-2021-44906.patch.`);
  if (parsePatch(bytesAt(path), path).files.length === 0) throw new Fault("patch_malformed", `${path} is empty.`);
  await cargo.addFile(`fixes/${advisory}/${basename(path)}`, path);
}

/** Tasks lie with the shipped ones, so that they change with the release. */
async function addTask(workshop: Workshop, folder: string): Promise<void> {
  const { cargo, releases } = workshop;
  const { id, image } = readTaskFile(folder).values;
  const archives = await fetchTask(folder, releases);
  for (const path of archives) await cargo.addFile(`archives/${basename(path)}`, path);
  await cargo.add(`app/appliance/tasks/${basename(folder)}`, folder);
  if (image) await addImage(workshop, image);
  cargo.components.push({ type: "data", name: `task ${id}` });
}

/** A task that would not run at the site is better found on this side of the gap. */
async function addOwnTask(workshop: Workshop, { application, toolchains }: Recipe, folder: string): Promise<void> {
  const { source, toolchain } = readTaskFile(folder).values;
  await loadTask(folder, workshop.releases);
  if (typeof source === "string" && !isInside(source))
    throw new Fault("usage", `The source of ${folder} lies outside it, and would stay behind. Move ${source} into it.`);
  if (toolchain && !toolchains.includes(toolchain)) {
    const lack = `${folder} needs the ${toolchain} toolchain, which the recipe's toolchains do not list.`;
    if (application) throw new Fault("usage", lack);
    workshop.cargo.warnings.push(`${lack} It will run only at a site that has it.`);
  }
  await addTask(workshop, folder);
}

async function addShippedTasks(workshop: Workshop, { toolchains }: Recipe, replaced: string[]): Promise<void> {
  for (const folder of shippedTasks().filter((each) => !replaced.includes(basename(each)))) {
    if (!toolchains.some((name) => name === readTaskFile(folder).values.toolchain)) continue;
    // Registries retire old files.
    await addTask(workshop, folder).catch((error: unknown) => {
      if (!isFault(error, "download_failed", "not_set_up")) throw error;
      workshop.cargo.warnings.push(`The task ${basename(folder)} is left out. ${error.message}`);
    });
  }
}

/** What `eval fetch` gathered, or any folder or file of one's own. */
async function addSuite(workshop: Workshop, path: string): Promise<void> {
  const { cargo, signal } = workshop;
  const place = `suites/${basename(path)}`;
  const list = join(path, CONTENTS);
  if (!existsSync(list)) return cargo.add(place, path);
  const { repository, commit, licence, shippable, files, images } = parsedAt(list, (text) =>
    contentsSchema.parse(JSON.parse(text)),
  );
  if (!shippable)
    throw new Fault("usage", `${path} may not be passed on in a bundle. ${licence} Carry it across for \`eval load\`.`);
  await cargo.add(place, path, (within) => within !== CONTENTS && within !== `${IMAGES}/`);
  for (const [name, hash] of Object.entries(files)) {
    const found =
      cargo.files.get(`${place}/${name}`)?.sha256 ??
      (await hashFile(inside(path, join(path, name)), "sha256", signal).catch(() => ""));
    if (found !== hash)
      throw new Fault("input_malformed", `${name} in ${path} is missing or changed. Fetch the suite again.`);
  }
  for (const { name, id, file } of images) {
    if (/(^|\/)cofferdam-/.test(name)) throw new Fault("input_malformed", `A suite may not bring the image ${name}.`);
    await addImage(workshop, name, { id, archive: () => createReadStream(inside(path, join(path, file))) });
  }
  cargo.components.push({ type: "data", name: repository, version: commit, licence });
}

export async function addContent(workshop: Workshop, recipe: Recipe): Promise<void> {
  const { cargo } = workshop;
  for (const feed of recipe.feeds) await (isUrl(feed) ? fetchFeed : addFeed)(workshop, feed);
  for (const path of recipe.fixes) await addFixes(cargo, path);
  for (const path of recipe.packages) await addPackage(workshop, path);
  for (const path of recipe.engine) await cargo.add(`engine/${basename(path)}`, path);
  for (const path of recipe.suites) await addSuite(workshop, path);
  const isTask = (path: string): boolean =>
    !isFolder(path) || namesIn(path).some((name) => /^task\.ya?ml$/i.test(name));
  const tasks = recipe.tasks.flatMap((path) => (isTask(path) ? path : foldersIn(path).map((name) => join(path, name))));
  for (const folder of tasks.map((path) => readTaskFile(path).folder)) await addOwnTask(workshop, recipe, folder);
  await addShippedTasks(
    workshop,
    recipe,
    tasks.map((folder) => basename(folder)),
  );
}
