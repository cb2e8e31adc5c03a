import { escapeRegExp } from "../../base/text.js";
import type { Move } from "../ecosystem.js";

// Edits of a pom's text that leave the rest of it, comments and layout included, as it is.

const blank = (text: string): string => " ".repeat(text.length);
const without = (text: string, ...tags: string[]): string =>
  text.replace(
    new RegExp(`<!--[\\s\\S]*?-->${tags.map((tag) => `|<${tag}>[\\s\\S]*?</${tag}>`).join("")}`, "g"),
    blank,
  );

interface Stated {
  value: string;
  at: number;
}

function valuesOf(masked: string, tag: string, offset = 0): Stated[] {
  const found = masked.matchAll(new RegExp(`(<${escapeRegExp(tag)}>\\s*)([^<\\s]+)\\s*</`, "g"));
  return [...found].map(({ 1: start = "", 2: value = "", index }) => ({ value, at: offset + index + start.length }));
}

/** Each version that the pom gives the artifact, as a dependency or as its parent. */
export function versionsStated(text: string, name: string): Stated[] {
  const [group, artifact] = name.split(":");
  return [...without(text, "exclusions").matchAll(/<(dependency|parent)>[\s\S]*?<\/\1>/g)].flatMap(
    ({ 0: block, index }) => {
      const ownGroup = valuesOf(block, "groupId")[0]?.value;
      const isIt =
        valuesOf(block, "artifactId")[0]?.value === artifact && (ownGroup === group || ownGroup?.includes("${"));
      return isIt ? valuesOf(block, "version", index) : [];
    },
  );
}

export const propertiesStated = (text: string, key: string): Stated[] => valuesOf(without(text), key);

export function withStatedMoved(text: string, stated: Stated[], { from, to }: Move): string {
  const isMoved = ({ value }: Stated): boolean =>
    from === null ? !value.includes("${") : value === from || value === `[${from}]`;
  return stated
    .filter(isMoved)
    .sort((a, b) => b.at - a.at)
    .reduce((edited, { value, at }) => edited.slice(0, at) + to + edited.slice(at + value.length), text);
}

/** An entry of its own comes before those of the lists that the pom imports or inherits. */
export function withManaged(text: string, { name, to }: Move): string {
  const unit = /^([ \t]+)<(?:modelVersion|artifactId)>/m.exec(text)?.[1] ?? "  ";
  const [group, artifact] = name.split(":");
  const nested = (tag: string, lines: string[]): string[] => [
    `<${tag}>`,
    ...lines.map((line) => unit + line),
    `</${tag}>`,
  ];
  const entry = nested("dependency", [
    `<groupId>${group}</groupId>`,
    `<artifactId>${artifact}</artifactId>`,
    `<version>${to}</version>`,
  ]);
  const indented = (lines: string[], depth: number): string =>
    lines.map((line) => unit.repeat(depth) + line).join("\n");
  const masked = without(text, "profiles", "build", "reporting");
  const list = /<dependencyManagement>\s*<dependencies>/.exec(masked);
  if (list) {
    const at = list.index + list[0].length;
    return `${text.slice(0, at)}\n${indented(entry, 3)}${text.slice(at)}`;
  }
  const next = masked.search(/<dependencies>|<\/project>/);
  const at = text.slice(0, next).replace(/[ \t]*$/, "").length;
  return `${text.slice(0, at)}${indented(nested("dependencyManagement", nested("dependencies", entry)), 1)}\n\n${text.slice(at)}`;
}
