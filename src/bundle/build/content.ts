import { createReadStream, existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { idsIn } from "../../advisories/findings/ids.js";
import { feedProblem } from "../../advisories/import.js";
import { Fault, isFault } from "../../base/errors.js";
import { hashFile, sha256 } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { packageProblems } from "../../cases/intake/supplies.js";
import { bytesAt, foldersIn, inside, isFolder, namesIn, parsedAt } from "../../eval/files.js";
import { CONTENTS, contentsSchema, IMAGES } from "../../eval/transfer/fetched-suite.js";
import { download } from "../../net/download.js";
import { parsePatch } from "../../patch/parse.js";
import { shippedTasks } from "../../task/catalogue.js";
import { fetchTask, loadTask } from "../../task/load.js";
import { isInside } from "../../task/release-schema.js";
import { readTaskFile } from "../../task/task-file.js";
import type { BundleContents } from "./bundle-contents.js";
import { type BuildContext, cacheOf } from "./context.js";
import { addImage } from "./images.js";
import { type BundleRecipe, isUrl } from "./recipe.js";

const FEED_MS = 86_400_000;

/** The content at a feed's URL changes, so a cached copy is used for one day only. */
async function fetchFeed(buildContext: BuildContext, url: string): Promise<void> {
  const { contents, guard, signal, say, offline } = buildContext;
  const name = `${sha256(url).slice(0, 8)}-${basename(new URL(url).pathname).replace(/[^\w.-]/g, "_")}`;
  const path = cacheOf(buildContext, name);
  const isStale = (): boolean => Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > FEED_MS;
  if (!offline && isStale()) {
    say(`fetching ${url}`);
    guard.allow(url);
    await withLock(`${path}.lock`, () => download(guard, { url, path, signal }), signal).catch((error: unknown) => {
      if (!isFault(error, "download_failed")) throw error;
      throw new Fault(error.code, `${error.message} Give --offline to do without, and bring feeds in with --with.`);
    });
  }
  if (isStale()) contents.warnings.push(`The feed ${url} is ${existsSync(path) ? "an old copy" : "left out"}.`);
  if (!existsSync(path)) return;
  await requireFeed(buildContext, path, `${url}, as kept in ${path},`);
  contents.components.push({ type: "data", name: url, sha256: await contents.addFile(`feeds/${name}`, path) });
}

async function requireFeed({ home }: BuildContext, path: string, name: string): Promise<void> {
  const problem = await feedProblem(path, home);
  if (problem) throw new Fault("input_malformed", `${name} is no feed that the site could read: ${problem}.`);
}

async function addFeed(buildContext: BuildContext, path: string): Promise<void> {
  await requireFeed(buildContext, path, path);
  await buildContext.contents.add(`feeds/${basename(path)}`, path);
}

async function addPackage({ contents, signal }: BuildContext, path: string): Promise<void> {
  const problems = await packageProblems({ name: path, path }, signal);
  if (problems.length > 0) throw new Fault("input_malformed", problems.join("\n"));
  await contents.add(`packages/${basename(path)}`, path);
}

/** A fix's advisory comes from the name of its folder, or else from its own file name. */
async function addFixes(contents: BundleContents, path: string, given?: string): Promise<void> {
  const named = idsIn(basename(path).replace(/\.(patch|diff)$/i, "")).ids[0];
  const advisory = isFolder(path) ? (named ?? given) : (given ?? named);
  if (isFolder(path)) {
    for (const name of namesIn(path)) await addFixes(contents, join(path, name), advisory);
    return;
  }
  if (!advisory) throw new Fault("input_malformed", `Name ${path} after its advisory, as in CVE-2021-44906.patch.`);
  if (parsePatch(bytesAt(path), path).files.length === 0) throw new Fault("patch_malformed", `${path} is empty.`);
  await contents.addFile(`fixes/${advisory}/${basename(path)}`, path);
}

/** Tasks go in the same folder as the shipped ones, so that they are replaced with the release. */
async function addTask(buildContext: BuildContext, folder: string): Promise<void> {
  const { contents, releases } = buildContext;
  const { id, image } = readTaskFile(folder).values;
  const archives = await fetchTask(folder, releases);
  for (const path of archives) await contents.addFile(`archives/${basename(path)}`, path);
  await contents.add(`app/appliance/tasks/${basename(folder)}`, folder);
  if (image) await addImage(buildContext, image);
  contents.components.push({ type: "data", name: `task ${id}` });
}

/** Checks the task now, so that one that cannot run is found before the bundle is taken to the site. */
async function addOwnTask(
  buildContext: BuildContext,
  { application, toolchains }: BundleRecipe,
  folder: string,
): Promise<void> {
  const { source, toolchain } = readTaskFile(folder).values;
  await loadTask(folder, buildContext.releases);
  if (typeof source === "string" && !isInside(source))
    throw new Fault("usage", `The source of ${folder} lies outside it, and would stay behind. Move ${source} into it.`);
  if (toolchain && !toolchains.includes(toolchain)) {
    const lack = `${folder} needs the ${toolchain} toolchain, which the recipe's toolchains do not list.`;
    if (application) throw new Fault("usage", lack);
    buildContext.contents.warnings.push(`${lack} It will run only at a site that has it.`);
  }
  await addTask(buildContext, folder);
}

async function addShippedTasks(
  buildContext: BuildContext,
  { toolchains }: BundleRecipe,
  replaced: string[],
): Promise<void> {
  for (const folder of shippedTasks().filter((each) => !replaced.includes(basename(each)))) {
    if (!toolchains.some((name) => name === readTaskFile(folder).values.toolchain)) continue;
    // Registries remove old files, so a failed download only leaves the task out.
    await addTask(buildContext, folder).catch((error: unknown) => {
      if (!isFault(error, "download_failed", "not_set_up")) throw error;
      buildContext.contents.warnings.push(`The task ${basename(folder)} is left out. ${error.message}`);
    });
  }
}

/** What `eval fetch` gathered, or any folder or file of one's own. */
async function addSuite(buildContext: BuildContext, path: string): Promise<void> {
  const { contents, signal } = buildContext;
  const place = `suites/${basename(path)}`;
  const list = join(path, CONTENTS);
  if (!existsSync(list)) return contents.add(place, path);
  const { repository, commit, licence, shippable, files, images } = parsedAt(list, (text) =>
    contentsSchema.parse(JSON.parse(text)),
  );
  if (!shippable)
    throw new Fault("usage", `${path} may not be passed on in a bundle. ${licence} Carry it across for \`eval load\`.`);
  await contents.add(place, path, (within) => within !== CONTENTS && within !== `${IMAGES}/`);
  for (const [name, hash] of Object.entries(files)) {
    const found =
      contents.files.get(`${place}/${name}`)?.sha256 ??
      (await hashFile(inside(path, join(path, name)), "sha256", signal).catch(() => ""));
    if (found !== hash)
      throw new Fault("input_malformed", `${name} in ${path} is missing or changed. Fetch the suite again.`);
  }
  for (const { name, id, file } of images) {
    if (/(^|\/)cofferdam-/.test(name)) throw new Fault("input_malformed", `A suite may not bring the image ${name}.`);
    await addImage(buildContext, name, { id, archive: () => createReadStream(inside(path, join(path, file))) });
  }
  contents.components.push({ type: "data", name: repository, version: commit, licence });
}

export async function addContent(buildContext: BuildContext, recipe: BundleRecipe): Promise<void> {
  const { contents } = buildContext;
  for (const feed of recipe.feeds) await (isUrl(feed) ? fetchFeed : addFeed)(buildContext, feed);
  for (const path of recipe.fixes) await addFixes(contents, path);
  for (const path of recipe.packages) await addPackage(buildContext, path);
  for (const path of recipe.engine) await contents.add(`engine/${basename(path)}`, path);
  for (const path of recipe.suites) await addSuite(buildContext, path);
  const isTask = (path: string): boolean =>
    !isFolder(path) || namesIn(path).some((name) => /^task\.ya?ml$/i.test(name));
  const tasks = recipe.tasks.flatMap((path) => (isTask(path) ? path : foldersIn(path).map((name) => join(path, name))));
  for (const folder of tasks.map((path) => readTaskFile(path).folder)) await addOwnTask(buildContext, recipe, folder);
  await addShippedTasks(
    buildContext,
    recipe,
    tasks.map((folder) => basename(folder)),
  );
}
