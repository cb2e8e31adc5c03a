import { compareKeys, compareLists, type Key, orderBy } from "./key.js";

/** Splits epoch:upstream-revision, the form that dpkg and rpm share. */
function split(version: string): [epoch: bigint, upstream: string, revision: string] | undefined {
  const [, epoch = "0", rest] = /^(?:(\d+):)?([\w.+~^:-]+)$/.exec(version) ?? [];
  if (!rest || !/\d/.test(rest)) return undefined;
  const dash = rest.lastIndexOf("-");
  return dash < 0 ? [BigInt(epoch), rest, ""] : [BigInt(epoch), rest.slice(0, dash), rest.slice(dash + 1)];
}

/** A tilde comes before the end of the text, then letters, then everything else. */
function dpkgWeight(character: string): bigint {
  return character === "~" ? -1n : BigInt(character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256));
}

function dpkgRuns(text: string): Key[] {
  return [...text.matchAll(/(\D*)(\d*)/g)].map(([, word = "", number = ""]) => [
    [...[...word].map(dpkgWeight), 0n],
    BigInt(number),
  ]);
}

const dpkgPart = (a: string, b: string): number => compareLists(dpkgRuns(a), dpkgRuns(b), [[0n], 0n]);

export const dpkg = orderBy(split, (a, b) => compareKeys(a[0], b[0]) || dpkgPart(a[1], b[1]) || dpkgPart(a[2], b[2]));

/** A tilde comes before the end of the text, then a caret, then words, then numbers. */
function rpmKey(text: string): Key {
  const runs = (text.match(/\d+|[a-z]+|[~^]/gi) ?? []).map((run): Key => {
    if (run === "~" || run === "^") return [run === "~" ? -1n : 1n];
    return /\d/.test(run) ? [3n, BigInt(run)] : [2n, run];
  });
  return [...runs, [0n]];
}

export const rpm = orderBy(split, (a, b) =>
  compareKeys([a[0], rpmKey(a[1]), rpmKey(a[2])], [b[0], rpmKey(b[1]), rpmKey(b[2])]),
);

const SUFFIXES = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];
const APK = /^(\d+(?:\.\d+)*)([a-z]?)((?:_(?:alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*)(?:~[\da-f]+)?(?:-r(\d+))?$/;

function apkKey(version: string): Key | undefined {
  const [, numbers, letter = "", suffixes = "", revision = "0"] = APK.exec(version) ?? [];
  if (!numbers) return undefined;
  // After the first, a number with a leading zero is read as a fraction: 4.09 comes before 4.5.
  const release = numbers.split(".").map((part, index) => (index && part[0] === "0" ? [0n, part] : [1n, BigInt(part)]));
  const stages = [...`${suffixes}_`.matchAll(/_([a-z]*)(\d*)/g)].map(([, word = "", number = ""]) => [
    BigInt(SUFFIXES.indexOf(word)),
    BigInt(number),
  ]);
  return [release, letter, stages, BigInt(revision)];
}

export const apk = orderBy(apkKey, compareKeys);
