import { type Format, linesOf, type Named, quoted, type Reading } from "./format.js";

function lockfile(text: string): Reading {
  const [dependencies, skipped]: [Named[], string[]] = [[], []];
  for (const line of linesOf(text).filter((line) => !/^(#|$|empty=)/.test(line))) {
    const [, name, version] = /^([^:\s]+:[^:\s]+):([^=\s]+)(=|$)/.exec(line) ?? [];
    if (name && version) dependencies.push({ name, version });
    else skipped.push(`the line ${quoted(line)} is not group:artifact:version`);
  }
  return { dependencies, skipped };
}

const SHORT = /^\w+[ (]+(?:\w+\()?["']([\w.-]+:[\w.-]+)(?::([^"':@]+)[^"']*)?["']/;
const LONG =
  /^\w+[ (]+group ?[:=] ?["']([\w.-]+)["'], ?name ?[:=] ?["']([\w.-]+)["'](?:, ?version ?[:=] ?["']([^"']+))?/;

/** A build script is a program, so only the coordinates that it writes out are read. */
function script(text: string): Reading {
  const dependencies = linesOf(text).flatMap((line) => {
    const [short, long] = [SHORT.exec(line), LONG.exec(line)];
    const [name, version = ""] = long ? [`${long[1]}:${long[2]}`, long[3]] : [short?.[1], short?.[2]];
    if (!name || /^(include|project|dependsOn|exclude)/.test(line)) return [];
    return [{ name, version: /^\d[\w.-]*$/.test(version) ? version : null }];
  });
  return { dependencies, more: /\bdependencies\b/.test(text) ? "unlocked" : undefined };
}

export const GRADLE: Format[] = [
  {
    ecosystem: "Maven",
    role: "lockfile",
    path: /(^|\/)((buildscript-|settings-)?gradle|dependency-locks\/[^/]+)\.lockfile$/,
    read: lockfile,
  },
  { ecosystem: "Maven", role: "manifest", path: /(^|\/)build\.gradle(\.kts)?$/, read: script },
];
