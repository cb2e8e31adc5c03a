import {
  beside,
  type Dependency,
  linesOf,
  type ManifestFormat,
  malformed,
  type NameAndVersion,
  quoted,
  type Reading,
} from "../inventory/format.js";
import { compareVersions } from "../versions/compare.js";

/** Each directive as its words, with those in a block given the block's verb. */
export function directivesOf(text: string): string[][] {
  let block: string[] = [];
  const directives = linesOf(text).flatMap((line) => {
    const words = line.replace(/\/\/.*/, "").match(/[()]|=>|[^\s()"`]+/g) ?? [];
    if (words.at(-1) === "(") block = words.slice(0, 1);
    else if (words.at(-1) === ")") block = [];
    else if (words.length > 0) return [[...block, ...words]];
    return [];
  });
  if (block.length > 0) throw malformed(`its ${block[0]} block is never closed`);
  return directives;
}

/** The first release that reads go.mod. */
const FIRST_WITH_MODULES = "1.11.0";
/** From this release on, Go refuses a module whose `go` line is later than itself. Before, the line was only advice. */
const FIRST_WITH_FLOOR = "1.21.0-rc.1";

/** A release as advisories spell it. From Go 1.21, a bare `1.22` names the language, which its first candidate has. */
function releaseOf(text: string | undefined): string | undefined {
  const [, minor, patch, stage, number] = /^1\.(\d+)(?:\.(\d+)|(rc|beta)(\d+))?(?:[-+].*)?$/.exec(text ?? "") ?? [];
  if (!minor) return undefined;
  if (stage) return `1.${minor}.0-${stage}.${number}`;
  return patch === undefined && Number(minor) >= 21 ? `1.${minor}.0-rc.1` : `1.${minor}.${patch ?? 0}`;
}

/** `stdlib` is OSV's name for the standard library. Its version is that of the toolchain that builds the module. */
function standardLibrary(goLine: string | undefined, toolchainLine: string | undefined): Dependency {
  const reaches = (version: string, floor: string): boolean => (compareVersions("Go", version, floor) ?? -1) >= 0;
  const language = releaseOf(goLine);
  const hasFloor = language !== undefined && reaches(language, FIRST_WITH_FLOOR);
  const atLeast = hasFloor ? language : FIRST_WITH_MODULES;
  const toolchain = releaseOf(toolchainLine?.replace(/^go/, ""));
  // Go passes over a toolchain that is older than the `go` line.
  if (toolchain && reaches(toolchain, language ?? atLeast)) return { name: "stdlib", version: toolchain };
  return { name: "stdlib", version: null, atLeast };
}

function goMod(text: string): Reading {
  const directives = directivesOf(text);
  const argumentsOf = (verb: string): string[][] =>
    directives.flatMap(([first, ...rest]) => (first === verb ? [rest] : []));
  const replaced = new Map(
    argumentsOf("replace").map((words) => [
      words.slice(0, words.indexOf("=>")).join(" "),
      words.slice(words.indexOf("=>") + 1),
    ]),
  );
  const required = argumentsOf("require");
  const dependencies = required.flatMap(([name = "", version]): NameAndVersion[] => {
    const [other, otherVersion] = replaced.get(`${name} ${version}`) ?? replaced.get(name) ?? [name, version];
    if (other === name) return [{ name, version: otherVersion ?? null }];
    // A fork or a folder may well have the original's flaws, at a version that nothing states.
    return [{ name, version: null }, ...(other && otherVersion ? [{ name: other, version: otherVersion }] : [])];
  });
  const name = argumentsOf("module")[0]?.[0];
  if (!name && text.trim() && required.length === 0) throw malformed("it has no module line");
  // Before Go 1.17, go.mod left out most indirect dependencies.
  const whole = Number(argumentsOf("go")[0]?.[0]?.split(".")[1]) >= 17 || required.length === 0;
  return {
    self: name ? { name, version: null } : undefined,
    dependencies: [...dependencies, standardLibrary(argumentsOf("go")[0]?.[0], argumentsOf("toolchain")[0]?.[0])],
    skipped: required
      .filter((words) => words.length !== 2)
      .map((words) => `${quoted(words.join(" "))} is not a module and a version`),
    more: whole ? undefined : "unknown",
  };
}

function vendoredModules(text: string, path: string): Reading {
  const copies = linesOf(text).flatMap((line) => {
    const [, module, version, other, otherVersion] = /^# (\S+) (v\S+)(?: => (\S+)(?: (v\S+))?)?$/.exec(line) ?? [];
    if (!module) return [];
    const name = other && otherVersion ? other : module;
    return [{ name, version: (other ? otherVersion : version) ?? null, folder: beside(path, module) }];
  });
  return { copies };
}

export const GO: ManifestFormat[] = [
  { ecosystem: "Go", role: "lockfile", path: /(^|\/)go\.mod$/, read: goMod },
  { ecosystem: "Go", role: "record", path: /(^|\/)vendor\/modules\.txt$/, read: vendoredModules },
];
