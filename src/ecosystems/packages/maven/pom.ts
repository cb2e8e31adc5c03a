import { parseXml } from "../../inventory/xml.js";
import type { Span } from "../draft.js";

/** An XML element. Its span is all that lies between its tags. */
export interface Element extends Span {
  name: string;
  children: Element[];
  /** Its text, without comments or the white space around it, and where that lies. */
  value?: Span & { text: string };
}

const DEEPEST = 100;
const TOKEN =
  /<!--[\s\S]*?-->|<!\[CDATA\[([\s\S]*?)\]\]>|<[?!][^>]*>|<(\/?)([^\s/>]+)(?:"[^"]*"|'[^']*'|[^"'>])*>|([^<]+)/g;

/** The <project> element. Entities stay as they are written. */
export function pomOf(text: string): Element {
  parseXml(text);
  const open: Element[] = [{ name: "", start: 0, end: text.length, children: [] }];
  for (const { 0: token, 1: data, 2: closes, 3: name, 4: plain, index } of text.matchAll(TOKEN)) {
    const [parent, content] = [open.at(-1) as Element, (data ?? plain)?.trim()];
    if (content) {
      const start = index + token.indexOf(content, data ? "<![CDATA[".length : 0);
      parent.value ??= { text: content, start, end: start + content.length };
    } else if (closes && open.length > 1) {
      parent.end = index;
      open.pop();
    } else if (name) {
      const element = { name, start: index + token.length, end: index + token.length, children: [] };
      parent.children.push(element);
      if (!token.endsWith("/>") && open.push(element) > DEEPEST) throw new Error(`it nests deeper than ${DEEPEST}`);
    }
  }
  const [project] = all(open[0], "project");
  if (!project) throw new Error("it has no <project>");
  return project;
}

/** The elements at a path such as dependencies/dependency. */
export function all(element: Element | undefined, path: string): Element[] {
  const step = (found: Element[], name: string): Element[] =>
    found.flatMap(({ children }) => children.filter((child) => child.name === name));
  return path.split("/").reduce(step, element ? [element] : []);
}

export const textIn = (element: Element | undefined, path: string): string | undefined =>
  all(element, path)[0]?.value?.text;

/** A pom's own group:artifact and version, which it may leave to its <parent>. */
export function identityIn(pom: Element | undefined): { name: string; version: string } {
  const own = (key: string): string => textIn(pom, key) ?? textIn(pom, `parent/${key}`) ?? "";
  return { name: `${own("groupId")}:${textIn(pom, "artifactId")}`, version: own("version") };
}
