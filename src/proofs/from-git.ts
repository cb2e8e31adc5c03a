import { commitIn, pullIn, repositoryOf, reviewIn, shortNameOf } from "../ecosystems/git/forges.js";
import type { Repository } from "../ecosystems/git/repository.js";
import { distinct } from "../ecosystems/locked.js";
import { compareVersions } from "../ecosystems/versions/compare.js";
import type { Changes } from "../patch/changes.js";
import { isAside } from "../task/editable.js";
import type { FixCommit, FixHistory } from "./history.js";
import type { ProofOrder } from "./order.js";

const MOST_LINKED = 6;
const MOST_OTHERS = 30;
const LARGEST_DIFF = 2 ** 20;
const TESTS = /(^|\/)_*(tests?|specs?)_*(\/|[._])|[._-](tests?|spec)\.\w+$/;

type Link = FixCommit["link"];

/** Tags are spelt `v1.2.3`, `name-1.2.3`, `rel/name@1.2.3` or `R_1_2_3`. */
function splitTag(tag: string): { tag: string; prefix: string; version: string } {
  // A name may end in a digit, so a version with dots is looked for first.
  const [, prefix = tag, version = ""] = /^(.*?)(\d+\.\d.*)$/.exec(tag) ?? /^(\D*)(\d.*)$/.exec(tag) ?? [];
  return { tag, prefix, version: version.replace(/(?<=\d)[_-](?=\d)/g, ".") };
}

/** The commits of the fixed release, and of the one before it. */
async function releasesIn(repository: Repository, order: ProofOrder): Promise<{ fixed?: string; previous?: string }> {
  const { ecosystem, name } = order;
  const compare = (a: string, b: string): number =>
    compareVersions(ecosystem === "Go" ? "npm" : ecosystem, a, b) ?? Number.NaN;
  const wanted = order.fixed.replace(/^v|\+incompatible$/g, "");
  const pseudo = /\d{14}-([\da-f]{12})$/.exec(wanted)?.[1];
  if (pseudo) return { fixed: await repository.commit(pseudo) };
  const short = shortNameOf(name);
  const isNamed = ({ prefix }: { prefix: string }): number => Number(prefix.toLowerCase().includes(short));
  const [own] = (await repository.lines("tag"))
    .map(splitTag)
    .filter(({ version }) => compare(version, wanted) === 0)
    .sort((a, b) => isNamed(b) - isNamed(a) || a.prefix.length - b.prefix.length);
  const fixed = own && (await repository.commit(`refs/tags/${own.tag}`));
  if (!own || !fixed) return {};
  const isAlike = (prefix: string): boolean => prefix.replace(/v$/, "") === own.prefix.replace(/v$/, "");
  const earlier = (await repository.lines("tag", "--merged", fixed))
    .map(splitTag)
    .filter(({ prefix, version }) => isAlike(prefix) && /^[\d.]+(Final|RELEASE)?$/.test(version))
    .filter(({ version }) => compare(version, wanted) < 0)
    .sort((a, b) => compare(a.version, b.version))
    .at(-1);
  return { fixed, previous: earlier && (await repository.commit(`refs/tags/${earlier.tag}`)) };
}

const subjectOf = async (repository: Repository, commit: string): Promise<string> =>
  (await repository.lines("log", "-1", "--format=%s", commit))[0] ?? "";

/** The commits that the advisory links to, or that name it. */
async function linkedCommits(repository: Repository, order: ProofOrder, range: string[]): Promise<Map<string, Link>> {
  const found = new Map<string, Link>();
  const add = (commits: (string | undefined)[], link: Link): void => {
    for (const commit of commits) if (commit && found.get(commit) !== "fix") found.set(commit, link);
  };
  const search = (...words: string[]): Promise<string[]> =>
    repository.lines("log", "--format=%H", "-i", "-F", ...words.map((word) => `--grep=${word}`), ...range);
  const nameOf = (address = ""): string => address.replace(/.*\//, "").toLowerCase();
  add(await search(...order.ids), "id");
  for (const { type, url } of order.links) {
    const link = type === "FIX" ? "fix" : "web";
    const review = reviewIn(url);
    if (review) add(await search(`/+/${review}`), link);
    const hash = commitIn(url);
    const number = nameOf(repositoryOf(url)) === nameOf(repository.address) ? pullIn(url) : undefined;
    const merged = number ? await search(`(#${number})`, `Merge pull request #${number} `) : [];
    add(merged, link);
    const pulled = number && merged.length === 0 ? await repository.pull(number) : undefined;
    const commit = (hash && (await repository.commit(hash))) || pulled;
    if (!commit) continue;
    if (hash) add([commit], link);
    // The release may have it as a copy, made by a rebase or for another branch.
    const subject = (await subjectOf(repository, commit)).replace(/ \(#\d+\)$/, "");
    const copies = subject.length > 15 && !/^Merge /.test(subject) ? await search(subject) : [];
    if (copies.length <= 2) add(copies, link);
  }
  return found;
}

async function describe(repository: Repository, hash: string, link: Link): Promise<FixCommit> {
  const message = (await repository.lines("log", "--format=%B", "-n", "10", `${hash}^..${hash}`)).join("\n");
  const merged = (await repository.lines("rev-list", `${hash}^..${hash}`)).length - 1;
  return { hash, link, message, merged, diff: await repository.diff(hash) };
}

async function filterBy<T>(items: T[], isKept: (item: T) => Promise<boolean>): Promise<T[]> {
  const kept: T[] = [];
  for (const item of items) if (await isKept(item)) kept.push(item);
  return kept;
}

/** Undefined if the repository has neither the release nor a commit that the advisory links to. */
export async function historyFromGit(repository: Repository, order: ProofOrder): Promise<FixHistory | undefined> {
  const { fixed, previous } = await releasesIn(repository, order);
  const range = fixed ? [fixed, ...(previous ? [`^${previous}`] : ["-n", "50"])] : ["--branches"];
  const links = await linkedCommits(repository, order, range);
  const touched = (commit: string): Promise<string[]> =>
    repository.lines("diff-tree", "-r", "--name-only", `${commit}^`, commit);
  const oldestFirst =
    links.size > 0 ? await repository.lines("rev-list", "--no-walk", "--reverse", ...links.keys()) : [];
  // A commit that the affected release has already is no fix of it.
  const fresh = await filterBy(
    oldestFirst,
    async (commit) => !(previous && (await repository.holds(previous, commit))),
  );
  const changingCode = await filterBy(fresh, async (commit) => (await touched(commit)).some((path) => !isAside(path)));
  const released = await filterBy(changingCode, async (commit) => !!fixed && (await repository.holds(fixed, commit)));
  const isInRelease = released.length > 0 || changingCode.length === 0;
  const head = isInRelease ? fixed : changingCode.at(-1);
  if (!head) return undefined;

  const held = await filterBy(fresh, (commit) => repository.holds(head, commit));
  const merges = await filterBy(held, async (commit) => !!(await repository.commit(`${commit}^2`)));
  const isMergedByAnother = async (commit: string): Promise<boolean> => {
    const holding = await filterBy(
      merges,
      async (merge) => merge !== commit && (await repository.holds(merge, commit)),
    );
    return (await filterBy(holding, async (merge) => !(await repository.holds(`${merge}^`, commit)))).length > 0;
  };
  const linked = (await filterBy(held, async (commit) => !(await isMergedByAnother(commit)))).slice(0, MOST_LINKED);
  const start = (isInRelease && previous) || `${linked[0] ?? head}^`;
  const commits: FixCommit[] = [];
  const states = new Map<string, Changes>([["previous", await repository.changes(head, start, () => true)]]);
  for (const hash of linked) {
    commits.push(await describe(repository, hash, links.get(hash) ?? "none"));
    states.set(`before ${hash}`, await repository.changes(head, `${hash}^`, (path) => !isAside(path)));
    states.set(`after ${hash}`, await repository.changes(head, hash, (path) => !isAside(path)));
  }
  const between = await repository.lines("rev-list", "--no-merges", "--reverse", "-n", "300", `${start}..${head}`);
  const withTests = await filterBy(
    between,
    async (hash) => !links.has(hash) && (await touched(hash)).some((path) => TESTS.test(path)),
  );
  for (const hash of withTests.slice(-MOST_OTHERS)) commits.push(await describe(repository, hash, "none"));
  return {
    ecosystem: order.ecosystem,
    name: order.name,
    fixed: order.fixed,
    origin: `${repository.address} at ${head.slice(0, 12)}`,
    // Without a tag, nothing shows that the release lacks the fix.
    isInRelease: isInRelease || !fixed,
    commits: distinct(commits, ({ hash }) => hash).filter(({ diff }) => diff && diff.length < LARGEST_DIFF),
    tree: await repository.tree(head),
    states,
  };
}
