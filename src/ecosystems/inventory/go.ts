import { beside, type Format, linesOf, malformed, type Named, quoted, type Reading } from "./format.js";

/** Each directive as its words, with those in a block given the block's verb. */
function directivesOf(text: string): string[][] {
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
  const dependencies = required.flatMap(([name = "", version]): Named[] => {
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
    // OSV's name for the standard library. Its version is that of whichever toolchain builds the module.
    dependencies: [...dependencies, { name: "stdlib", version: null }],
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

export const GO: Format[] = [
  { ecosystem: "Go", role: "lockfile", path: /(^|\/)go\.mod$/, read: goMod },
  { ecosystem: "Go", role: "record", path: /(^|\/)vendor\/modules\.txt$/, read: vendoredModules },
];
