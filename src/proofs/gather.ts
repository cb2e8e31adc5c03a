import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { ToolFailure } from "../ecosystems/ecosystem.js";
import { commitIn, repositoriesIn, repositoryOf, repositoryOfModule, shortNameOf } from "../ecosystems/git/forges.js";
import { Repository } from "../ecosystems/git/repository.js";
import { distinct } from "../ecosystems/locked.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { metadataOf, releaseOf } from "../ecosystems/pypi/registry.js";
import { ProjectFiles } from "../languages/project-files.js";
import type { Gathered } from "../projects/gather.js";
import { Registry } from "../projects/registry.js";
import type { ProjectHost } from "../projects/runtime.js";
import { rigDriverFor } from "./drivers/index.js";
import { historyFromArchives, sourcesOf } from "./from-archives.js";
import { historyFromGit } from "./from-git.js";
import { type FixHistory, keepHistory } from "./history.js";
import { markOf, type ProofOrder } from "./order.js";
import { Rig } from "./rig.js";
import { filesIn, selectTests } from "./selection.js";

// Runs on the connected machine.

const MOST_REPOSITORIES = 3;

/** The repositories that the release itself names. */
async function declaredRepositories(index: PackageIndex, { ecosystem, name, fixed }: ProofOrder): Promise<string[]> {
  if (ecosystem === "Go") return [repositoryOfModule(name) ?? []].flat();
  if (ecosystem === "npm") {
    const manifest = new ProjectFiles((await sourcesOf(index, name, fixed)) ?? new Map(), "").text("package.json");
    const [, stated = ""] = /"repository":\s*(\{[^}]*\}|"[^"]*")/.exec(manifest) ?? [];
    return repositoriesIn(stated.replace(/"(?:github:)?([\w.-]+\/[\w.-]+)"/, "github.com/$1"));
  }
  if (ecosystem === "PyPI") {
    const release = await releaseOf(index, name, fixed);
    const metadata = (release && (await metadataOf(index, name, release))) ?? "";
    return repositoriesIn(metadata.match(/^(Home-page|Project-URL|Download-URL): .*/gim)?.join("\n") ?? "");
  }
  const pom = await index.find({ name, version: fixed, filename: `${name.replace(/.*:/, "")}-${fixed}.pom` });
  const text = pom ? await readFile((await index.open(pom)).path, "utf8") : "";
  return repositoriesIn(/<scm\b.*?<\/scm>/s.exec(text)?.[0] ?? "");
}

/** An advisory also links to the projects that use a library, so those that bear its name come first. */
function linkedRepositories({ name, links }: ProofOrder): string[] {
  const short = shortNameOf(name);
  const likely = links.filter(
    ({ type, url }) => type === "PACKAGE" || commitIn(url) || url.toLowerCase().includes(short),
  );
  const isNamed = (address: string): number => Number(address.toLowerCase().includes(short));
  return likely.flatMap(({ url }) => repositoryOf(url) ?? []).sort((a, b) => isNamed(b) - isNamed(a));
}

export async function withRepository<T>(
  host: ProjectHost,
  address: string,
  read: (repository: Repository) => Promise<T>,
): Promise<T> {
  await mkdir(join(host.home, "scratch"), { recursive: true });
  const folder = await mkdtemp(join(host.home, "scratch", "clone-"));
  try {
    host.say(`Cloning ${address}`);
    return await read(await Repository.clone(address, folder, host.signal));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function fromRepositories(
  host: ProjectHost,
  order: ProofOrder,
  addresses: string[],
  problems: string[],
): Promise<FixHistory | undefined> {
  for (const address of addresses.slice(0, MOST_REPOSITORIES)) {
    try {
      const history = await withRepository(host, address, (repository) => historyFromGit(repository, order));
      if (history) return history;
      problems.push(`${address} has neither that release nor a commit that the advisory names.`);
    } catch (error) {
      host.signal.throwIfAborted();
      if (!isFault(error, "program_failed")) throw error;
      problems.push(`${address} could not be read: ${error.message}`);
    }
  }
  return undefined;
}

/** Puts the history of a fix in the package store, with all that its tests need. */
export async function gatherProof(
  host: ProjectHost,
  order: ProofOrder,
  { usesGit, installs = true }: { usesGit: boolean; installs?: boolean },
): Promise<Gathered> {
  const { ids, ecosystem, name, fixed } = order;
  const advisory = ids[0] as string;
  const subject = `${advisory} in ${name} ${fixed}`;
  const driver = rigDriverFor(ecosystem);
  const index = driver && new Registry(host).index(ecosystem);
  const declared = index && usesGit ? await declaredRepositories(index, order) : [];
  const addresses = distinct([...declared, ...linkedRepositories(order)], (address) => address.toLowerCase());
  const problems: string[] = [];
  const fromGit = usesGit ? await fromRepositories(host, order, addresses, problems) : undefined;
  const history = fromGit ?? (index && (await historyFromArchives(index, order)));
  const gathered: Gathered = { files: [], described: [], answered: [markOf(order)], warnings: [] };
  if (!history)
    return { ...gathered, warnings: [[`No history was found of the fix for ${subject}.`, ...problems].join(" ")] };
  if (!fromGit && problems.length > 0)
    gathered.warnings.push([`The tests for ${subject} come from its archives alone.`, ...problems].join(" "));
  gathered.files.push(await keepHistory(host.storedPackages, advisory, history));
  if (!driver || !installs || filesIn(selectTests(history, driver)).length === 0) return gathered;
  try {
    const rig = await Rig.open(host, driver, history);
    await rig.close();
    gathered.files.push(...rig.used());
  } catch (error) {
    if (!(error instanceof ToolFailure)) throw error;
    gathered.warnings.push(
      `The tests for ${subject} may not run: ${error.message}. ${oneLine(error.output.slice(-400), 400)}`,
    );
  }
  return gathered;
}
