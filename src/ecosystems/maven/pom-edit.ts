import { locateElements, type XmlElement } from "../../base/xml.js";
import type { Move } from "../ecosystem.js";

// Edits of a pom's text that leave the rest of it, comments and layout included, as it is.

interface Stated {
  value: string;
  at: number;
}

const descendantsOf = (elements: XmlElement[]): XmlElement[] =>
  elements.flatMap((element) => [element, ...descendantsOf(element.children)]);
const childOf = (element: XmlElement | undefined, name: string): XmlElement | undefined =>
  element?.children.find((child) => child.name === name);
const pastOpeningTag = (text: string, { at }: XmlElement): number => text.indexOf(">", at) + 1;

/** A value that a comment interrupts or precedes is left alone. */
function statedBy(text: string, element: XmlElement | undefined): Stated[] {
  if (!element?.text) return [];
  const start = pastOpeningTag(text, element);
  const at = text.indexOf(element.text, start);
  return at >= 0 && text.slice(start, at).trim() === "" ? [{ value: element.text, at }] : [];
}

/** Each version that the pom gives the artifact, as a dependency or as its parent. */
export function versionsStated(text: string, name: string): Stated[] {
  const [group, artifact] = name.split(":");
  const isTheArtifact = (element: XmlElement): boolean => {
    const ownGroup = childOf(element, "groupId")?.text ?? "";
    return childOf(element, "artifactId")?.text === artifact && (ownGroup === group || ownGroup.includes("${"));
  };
  return descendantsOf(locateElements(text))
    .filter((element) => ["dependency", "parent"].includes(element.name) && isTheArtifact(element))
    .flatMap((element) => statedBy(text, childOf(element, "version")));
}

const propertiesOf = (text: string): XmlElement[] =>
  descendantsOf(locateElements(text)).flatMap(({ name, children }) => (name === "properties" ? children : []));

export const propertyNames = (text: string): string[] => propertiesOf(text).map(({ name }) => name);

export function propertiesStated(text: string, key: string): Stated[] {
  return propertiesOf(text).flatMap((property) => (property.name === key ? statedBy(text, property) : []));
}

export function withStatedMoved(text: string, stated: Stated[], { from, to }: Move): string {
  const isMoved = ({ value }: Stated): boolean =>
    from === null ? !value.includes("${") : value === from || value === `[${from}]`;
  return stated
    .filter(isMoved)
    .sort((a, b) => b.at - a.at)
    .reduce((edited, { value, at }) => edited.slice(0, at) + to + edited.slice(at + value.length), text);
}

/** Puts lines first in an element, which may be written as an empty tag. */
function withChild(text: string, parent: XmlElement, lines: string, indent: string): string {
  const at = pastOpeningTag(text, parent);
  if (text[at - 2] !== "/") return `${text.slice(0, at)}\n${lines}${text.slice(at)}`;
  return `${text.slice(0, parent.at)}<${parent.name}>\n${lines}\n${indent}</${parent.name}>${text.slice(at)}`;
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
  const project = locateElements(text).find(({ name }) => name === "project");
  const management = childOf(project, "dependencyManagement");
  const list = childOf(management, "dependencies");
  if (list) return withChild(text, list, indented(entry, 3), unit.repeat(2));
  if (management) return withChild(text, management, indented(nested("dependencies", entry), 2), unit);
  const next = childOf(project, "dependencies")?.at ?? text.lastIndexOf("</project");
  const at = text.slice(0, next).replace(/[ \t]*$/, "").length;
  const whole = nested("dependencyManagement", nested("dependencies", entry));
  return `${text.slice(0, at)}${indented(whole, 1)}\n\n${text.slice(at)}`;
}
