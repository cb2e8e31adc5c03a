import pep440 from "@renovatebot/pep440";
import type { Depot, Package } from "../../component.js";
import { compareVersions } from "../../versions/compare.js";
import type { Draft, Laid } from "../outcome.js";
import { type Distribution, firstUsable } from "./distribution.js";
import { allows, holds, PYTEST_VERSION, PYTHON_VERSION } from "./platform.js";
import { listingsIn, type Wanted, wantedIn } from "./project.js";
import { pinOf, type Requirement } from "./requirement.js";
import { alreadyIn, homesOf, putIn, SITE, shadowOf, takeOut } from "./site.js";

/** On PYTHONPATH these would hide the standard library's newer modules. */
const BACKPORTS = ["argparse", "asyncio", "dataclasses", "enum34", "futures", "ipaddress", "pathlib", "typing", "uuid"];

/** The newest first, but pre-releases last; and of one version, wheels first. */
export function releasesIn(depot: Depot, key: string, range: string): Package[] {
  const isEarly = ({ version }: Package): number => Number(pep440.explain(version)?.is_prerelease ?? false);
  const isSdist = ({ filename }: Package): number => Number(!filename.endsWith(".whl"));
  return depot
    .releasesOf("PyPI", key)
    .filter(({ version }) => allows(range, version))
    .sort(
      (a, b) => isEarly(a) - isEarly(b) || compareVersions("PyPI", b.version, a.version) || isSdist(a) - isSdist(b),
    );
}

export const needsOf = ({ requires }: Distribution, extras: string[]): Requirement[] =>
  requires.filter(({ key, marker }) => !BACKPORTS.includes(key) && ["", ...extras].some((it) => holds(marker, it)));

export const comesWithImage = ({ key, range }: Pick<Requirement, "key" | "range">): boolean =>
  key === "pytest" && allows(range, PYTEST_VERSION);

interface Choice {
  range: string;
  isPinned: boolean;
  found?: Distribution;
  isRequired: boolean;
}

/** The project's first pin decides. With none, the newest release within the ranges known so far does. */
async function choose(
  need: Requirement,
  own: Wanted[],
  present: Distribution | undefined,
  depot: Depot,
): Promise<Choice> {
  const pin = own.find(pinOf);
  const ranges = new Set([...own, need].flatMap((it) => it.range || []));
  const choice = { range: pin?.range ?? [...ranges].join(","), isPinned: pin !== undefined, isRequired: false };
  if (present && allows(choice.range, present.version)) return { ...choice, found: present };
  if (own.some(({ isLink }) => isLink) || comesWithImage({ key: need.key, range: choice.range })) return choice;
  const releases = releasesIn(depot, need.key, choice.range).filter(({ sha256 }) => pin?.vouches(sha256) ?? true);
  return { ...choice, found: await firstUsable(releases, depot) };
}

export async function installPypi(draft: Draft, depot: Depot): Promise<Laid> {
  const listings = listingsIn(draft, ".");
  const wanted = wantedIn(listings).filter(({ key, marker }) => holds(marker) && !BACKPORTS.includes(key));
  const present = alreadyIn(draft);
  const [choices, walked, missing] = [new Map<string, Choice>(), new Set<string>(), [] as string[]];
  const walk = async (queue: Requirement[], isRequired: boolean): Promise<void> => {
    for (const need of queue) {
      const { key, range, extras } = need;
      const own = wanted.filter((it) => it.key === key);
      const choice = choices.get(key) ?? (await choose(need, own, present.get(key), depot));
      choices.set(key, { ...choice, isRequired: choice.isRequired || isRequired });
      if (!choice.found) continue;
      if (isRequired && !choice.isPinned && !allows(range, choice.found.version))
        missing.push(`${key}${range} (another package needs ${choice.range || "it too"}: pin one version)`);
      if (!walked.has(`${key}[${extras}]`)) queue.push(...needsOf(choice.found, extras));
      walked.add(`${key}[${extras}]`);
    }
  };
  const isLockOnly = listings.every(({ role, reading }) => role === "lockfile" || !reading.dependencies?.length);
  const isLocked = listings.some(({ role }) => role === "lockfile");
  await walk(
    wanted.filter(({ optional }) => !optional || (isLocked && isLockOnly)),
    true,
  );
  await walk(
    wanted.filter(({ optional }) => optional),
    false,
  );

  for (const [key, old] of present) if (choices.has(key) && choices.get(key)?.found !== old) takeOut(draft, old.files);
  const placed: Laid["placed"] = [];
  const unsure: string[] = [];
  for (const [key, { range, found, isRequired, isPinned }] of choices) {
    const lacking = isRequired ? missing : isPinned && isLocked ? unsure : [];
    if (!found?.files) {
      const cause = found ? ` (as a wheel for Python ${PYTHON_VERSION} on Linux x86-64)` : "";
      if (!comesWithImage({ key, range })) lacking.push(key + range + cause);
      continue;
    }
    const { name, version, files } = found;
    const obstacle = shadowOf(draft, files) ?? (found === present.get(key) ? undefined : putIn(draft, files));
    if (obstacle) lacking.push(`${key}==${version} (${obstacle} is in its way)`);
    else
      placed.push(...homesOf(files).map((home) => ({ ecosystem: "PyPI", name, version, folder: `${SITE}/${home}` })));
  }
  // What an absent package needs is unknown, so the rest of the lockfile may be needed too.
  return { missing: missing.length > 0 ? [...missing, ...unsure] : [], placed };
}
