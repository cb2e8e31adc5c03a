import { packageKey } from "../../advisories/advisory.js";
import { escapeRegExp, some } from "../../base/text.js";
import { endAlike, fileAt, type Tree, textFiles } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import { isBorrowed } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import { type Changes, changesBetween } from "../../patch/changes.js";
import { executedLines } from "../../projects/executed-lines.js";
import { isAside, isProgram } from "../../task/editable.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Usage } from "../shapes.js";
import { codeOf, type UpstreamFix } from "./fixes.js";
import type { LibraryCopy } from "./library-copies.js";

const anyOf = (words: string[]): string => `(?:${distinct(words).map(escapeRegExp).join("|")})`;

/** How code imports a package. `files` are the package's own, which show the names of its modules. */
function importPattern({ ecosystem, name }: Component, files: string[]): RegExp | undefined {
  const own = escapeRegExp(name);
  if (ecosystem === "npm") return new RegExp(`(?:require\\s*\\(|import\\s*\\(?|from)\\s*["']${own}["'/]`);
  if (ecosystem === "Go") return new RegExp(`^\\s*(?:import )?[\\w.]* ?"${own}["/]`, "m");
  if (ecosystem === "PyPI") {
    const tops = files.flatMap((path) => /^(\w+)(?:\.py$|\/.*\.py$)/.exec(path)?.[1] ?? []);
    const guess = packageKey(ecosystem, name).replaceAll("-", "_");
    const modules = anyOf([...tops, guess, guess.replace(/^py(thon_)?/, "")]);
    return new RegExp(`^\\s*(?:from ${modules}\\b|import (?:[\\w.]+, *)*${modules}\\b)`, "m");
  }
  if (ecosystem !== "Maven") return undefined;
  const packages = files.flatMap((path) => /^(.+)\/[^/]+\.class$/.exec(path)?.[1]?.replaceAll("/", ".") ?? []);
  return new RegExp(`\\b${anyOf(packages.length > 0 ? packages : [name.replace(/:.*/, "")])}\\.[\\w*]`);
}

export function importersOf(source: Tree, component: Component, files: Tree = new Map()): string[] {
  const pattern = importPattern(component, [...files.keys()]);
  const isOwnCode = (path: string): boolean =>
    /\.([cm]?[jt]sx?|vue|svelte|py|go|java|kt|scala|groovy)$/.test(path) &&
    !isBorrowed(path.replace(/(^|\/)libs?\//g, "/"));
  return pattern
    ? [...textFiles(source, isOwnCode)].filter(([, bytes]) => pattern.test(bytes.toString())).map(([path]) => path)
    : [];
}

/** The new lines inside functions, in the files that the fix changes or, if it is not known, in any. */
function changedLines(before: Tree, after: Tree, fixes: UpstreamFix[]): { path: string; line: number }[] {
  const named = fixes.flatMap(codeOf).flatMap(({ files }) => files.flatMap(({ to }) => to ?? []));
  const changed = [...changesBetween(before, after).keys()].filter((path) => isProgram(path) && fileAt(after, path));
  const ofFix = changed.filter((path) => named.some((each) => endAlike(each, path)));
  return (ofFix.length > 0 ? ofFix : changed).flatMap((path) => {
    const linesOf = (tree: Tree): string[] => fileAt(tree, path)?.bytes.toString().split("\n") ?? [];
    const old = new Set(linesOf(before));
    const isStatement = (line: string): boolean =>
      /^\s+(?!\/\/|\/?\*|#|def |@)\S/.test(line) && /[(=]|\breturn\b/.test(line);
    return linesOf(after).flatMap((line, at) => (!old.has(line) && isStatement(line) ? { path, line: at + 1 } : []));
  });
}

/** Undefined where it cannot be told. */
export async function ranChangedCode(
  { project, changes }: { project: Prepared; changes: Changes },
  component: Component,
  { before, after }: Record<"before" | "after", LibraryCopy>,
  fixes: UpstreamFix[],
): Promise<boolean | undefined> {
  const lines = changedLines(before.files, after.files, fixes);
  const executed = lines.length > 0 ? await executedLines(project, changes, component) : undefined;
  return (
    executed &&
    lines.some(({ path, line }) =>
      executed.some((each) => each.path.endsWith(`/${path}`) && each.from <= line && line <= each.to),
    )
  );
}

export function usageOf(name: string, importers: string[], ran: boolean | undefined): Usage {
  const importedBy = importers.filter((path) => !isAside(path));
  const imported =
    importedBy.length > 0
      ? `The project's code imports ${name} in ${some(importedBy, 3)}.`
      : `No import of ${name} was seen in the project's own code. Another dependency may still use it.`;
  const tested = ran
    ? "Its tests run the code that the patch changes there."
    : "Its tests do not run the code that the patch changes there.";
  return {
    component: name,
    importedBy: importedBy.slice(0, 50),
    ranChangedCode: ran ?? null,
    text: ran === undefined ? imported : `${imported} ${tested}`,
  };
}
