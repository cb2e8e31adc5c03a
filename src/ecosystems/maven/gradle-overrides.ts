import type { Dependency } from "../inventory/format.js";

// A Gradle script can overrule the versions that it declares. Each way of doing so is read as a rule.

/** Gives `version` to the modules that it selects. With neither `group` nor `artifact`, it may select any. */
interface Rule {
  group?: string;
  artifact?: string;
  version: string | null;
}

const NOT_UNDERSTOOD: Rule = { version: null };
/** How far back a rule's subject is looked for. */
const LOOKBEHIND_CHARACTERS = 500;

const COORDINATES = /["']([\w.-]+):([\w.-]+)(?::([^"':@\n]+)[^"'\n]*)?["']/g;
const NAMED_PARTS = /group ?[:=] ?["']([\w.-]+)["'], ?name ?[:=] ?["']([\w.-]+)["']/g;
/** A call and its arguments, which go on after a comma or an opening bracket. */
const FORCING =
  /\b(?:force|forcedModules|setForcedModules|useTarget|(?:using|with)[ (]+module)\b(?! *= *(?:true|false))((?:[,([]\s*|[^\n;}]){0,4000})/g;
const COMPARISON = /^(?:\w+\.)*(group|name) *== *["']([\w.-]+)["']$/;

/** A version that is written out in full: no range, no `+`, and no variable. */
export function exactVersion(text: string | undefined): string | null {
  return /^(\d[\w.-]*)(?:!!)?$/.exec(text ?? "")?.[1] ?? null;
}

function forced(script: string): Rule[] {
  return [...script.matchAll(FORCING)].flatMap(([, list = ""]) => {
    // The word may also stand in a string, as in a command's `--force`.
    if (!/^\s*[=(]|^ +[\w"']/.test(list)) return [];
    const rules = [...list.matchAll(COORDINATES)].map(([, group, artifact, version]) => ({
      group,
      artifact,
      version: exactVersion(version),
    }));
    const rest = list.replace(COORDINATES, "").replace(/\b(listOf|setOf|because\b.*)/g, "");
    return /\w/.test(rest) ? [...rules, NOT_UNDERSTOOD] : rules;
  });
}

/** Each call of `method`, with the version that it gives and the text that leads up to it. */
function callsOf(script: string, method: string): { version: string | null; before: string }[] {
  const calls = script.matchAll(new RegExp(`\\b${method}\\b[ (]*(?:["']([^"'\\n]*)["'](?! *\\+))?`, "g"));
  return [...calls].map(({ 1: version, index }) => ({
    version: exactVersion(version),
    before: script.slice(Math.max(0, index - LOOKBEHIND_CHARACTERS), index),
  }));
}

/** `strictly` stands in the block of the dependency that it is about. */
function strict(script: string): Rule[] {
  return callsOf(script, "strictly").map(({ version, before }) => {
    const opening = /([^\n{}]*)\{[^{}]*\bversion\s*\{[^{}]*$/.exec(before)?.[1] ?? "";
    const [, group, artifact] = [...opening.matchAll(COORDINATES), ...opening.matchAll(NAMED_PARTS)].at(-1) ?? [];
    return group ? { group, artifact, version } : NOT_UNDERSTOOD;
  });
}

/** `useVersion` is understood straight after an `if` that only compares the group and the name. */
function substituted(script: string): Rule[] {
  return callsOf(script, "useVersion").map(({ version, before }) => {
    const condition = /\bif *\(([^()]*)\)\s*\{?\s*(?:\w+\.)?$/.exec(before)?.[1] ?? "";
    const rule: Rule = { version };
    for (const term of condition.split("&&")) {
      const [, field, value] = COMPARISON.exec(term.trim()) ?? [];
      if (!field) return NOT_UNDERSTOOD;
      rule[field === "group" ? "group" : "artifact"] = value;
    }
    return rule;
  });
}

export function rulesOf(text: string): Rule[] {
  const script = text.replace(/^[ \t]*\/\*[\s\S]*?(\*\/|(?![\s\S]))|(^|[ \t])\/\/.*/gm, "");
  // The versions that such a platform imposes are in its own pom.
  const imposed = /\benforcedPlatform\b/.test(script) ? [NOT_UNDERSTOOD] : [];
  return [...forced(script), ...strict(script), ...substituted(script), ...imposed];
}

function selects({ group, artifact }: Rule, name: string): boolean {
  const [ownGroup, ownArtifact] = name.split(":");
  return (group ?? ownGroup) === ownGroup && (artifact ?? ownArtifact) === ownArtifact;
}

/** A rule may hold for only some configurations, so a version that it overrules is still listed, as conditional. */
export function overruled(declared: Dependency[], rules: Rule[]): Dependency[] {
  const imposed = rules.flatMap((rule) => {
    const selected = declared.map(({ name }) => name).filter((name) => selects(rule, name));
    const names = rule.group && rule.artifact ? [`${rule.group}:${rule.artifact}`] : selected;
    return names.map((name) => ({ name, version: rule.version }));
  });
  const kept = declared.flatMap((entry): Dependency[] => {
    const versions = imposed.flatMap(({ name, version }) => (name === entry.name && version ? version : []));
    if (versions.length === 0) return [entry];
    return entry.version === null || versions.includes(entry.version) ? [] : [{ ...entry, conditional: true }];
  });
  return [...imposed, ...kept];
}
