import pep440 from "@renovatebot/pep440";
import {
  compareKeys,
  compareLists,
  type Key,
  numberOrWord,
  orderBy,
  releaseKey,
  type VersionOrder,
  withoutLastZeros,
} from "./key.js";

// Wider than the standard: advisories write 1.2 for 1.2.0, NuGet has four numbers, and npm once allowed 0.4.0rc7.
const SEMVER = /^v?(\d+(?:\.\d+){0,3})(?:-([\da-z.-]+)|(?<=\.\d+\.\d+)([a-z][\da-z.-]*))?(?:\+([\da-z.-]+))?$/i;

const identifiers = (text: string | undefined): Key[] => text?.split(".").map(numberOrWord) ?? [];

function semverKey(version: string): [release: Key, stage: Key, build: Key] | undefined {
  const [, numbers, dashed, joined, build] = SEMVER.exec(version) ?? [];
  const early = dashed ?? joined;
  return numbers ? [releaseKey(numbers), [early ? 0n : 1n, identifiers(early)], identifiers(build)] : undefined;
}

export const semver = orderBy((version) => semverKey(version)?.slice(0, 2), compareKeys);

export const nuget: VersionOrder = (a, b) => semver(a.toLowerCase(), b.toLowerCase());

/** Pub alone orders by the build as well. */
export const pub = orderBy(semverKey, compareKeys);

export const pypi = orderBy((version) => pep440.valid(version.toLowerCase()) ?? undefined, pep440.compare);

function gemKey(version: string): Key[] | undefined {
  if (!/^v?\d+(\.[\da-z]+)*(-[\da-z.-]+)?$/i.test(version)) return undefined;
  const text = version.replace(/^v/i, "").replaceAll("-", ".pre.");
  const parts = (text.match(/\d+|[a-z]+/gi) ?? []).map(numberOrWord);
  const word = parts.findIndex((part) => typeof part === "string");
  const kept = word < 0 ? parts : [...withoutLastZeros(parts.slice(0, word)), ...parts.slice(word)];
  return kept.map((part) => [typeof part === "string" ? 0n : 1n, part]);
}

export const rubygems = orderBy(gemKey, (a, b) => compareLists(a, b, [1n, 0n]));

const COMPOSER =
  /^v?(\d+(?:\.\d+)*)(?:[._-]?(stable|beta|b|rc|alpha|a|patch|pl|p)(?:[.-]?(\d+(?:[.-]\d+)*))?)?([.-]?dev)?(?:\+\S+)?$/;
const STABILITY: Record<string, bigint> = { a: 1n, b: 2n, r: 3n, s: 4n, p: 5n };

/** A branch, such as dev-main or 2.x-dev, is no version. */
function composerKey(version: string): Key | undefined {
  const [, numbers, stability, serial = "0", dev] = COMPOSER.exec(version.toLowerCase()) ?? [];
  const stage = STABILITY[stability?.[0] ?? ""] ?? (dev ? 0n : 4n);
  return numbers ? [releaseKey(numbers), stage, releaseKey(serial), dev ? 0n : 1n] : undefined;
}

export const packagist = orderBy(composerKey, compareKeys);
