import { type Edit, lineEndOf } from "../draft.js";
import { all, type Element } from "./pom.js";
import type { Artifact } from "./repository.js";

type Xml = [name: string, content: string | Xml[]];

/** The line break and indentation before an element's tag. Empty when it does not begin a line. */
function leadOf(text: string, element: Element | undefined): string {
  const before = text.slice(0, element ? text.lastIndexOf("<", element.start - 1) : 0);
  const indent = before.slice(before.lastIndexOf("\n") + 1);
  return before.includes("\n") && indent.trim() === "" ? lineEndOf(text) + indent : "";
}

function written([name, content]: Xml, lead: string, step: string): string {
  if (typeof content === "string") return `${lead}<${name}>${content}</${name}>`;
  return `${lead}<${name}>${content.map((child) => written(child, lead && lead + step, step)).join("")}${lead}</${name}>`;
}

/** Adds a last child to an element, indented as the file is. */
function appended(text: string, project: Element, parent: Element, child: Xml): Edit {
  const step = leadOf(text, project.children[0]).replace(/[\r\n]/g, "");
  const outer = leadOf(text, parent);
  const xml = written(child, leadOf(text, parent.children.at(-1)) || (outer && outer + step), step);
  if (text.startsWith("/>", parent.start - 2))
    return { start: parent.start - 2, end: parent.start, text: `>${xml}${outer}</${parent.name}>` };
  const at = parent.start + text.slice(parent.start, parent.end).trimEnd().length;
  return { start: at, end: at, text: xml };
}

/** Adds a managed version, which binds the artifact however it comes in. */
export function managing(text: string, project: Element, { name, version }: Artifact): Edit {
  const [group = "", artifact = ""] = name.split(":");
  const entry: Xml = [
    "dependency",
    [
      ["groupId", group],
      ["artifactId", artifact],
      ["version", version],
    ],
  ];
  const [[section], [list]] = [all(project, "dependencyManagement"), all(project, "dependencyManagement/dependencies")];
  if (list) return appended(text, project, list, entry);
  if (section) return appended(text, project, section, ["dependencies", [entry]]);
  return appended(text, project, project, ["dependencyManagement", [["dependencies", [entry]]]]);
}
