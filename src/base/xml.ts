import { XMLParser, XMLValidator } from "fast-xml-parser";
import { z } from "zod";
import { Fault } from "./errors.js";

/** Values stay text, so that version 1.10 is not the number 1.1. Entities are not expanded. */
export function parseXml(text: string, { attributes = false } = {}): unknown {
  const valid = XMLValidator.validate(text.trimStart());
  if (valid !== true) throw new Fault("input_malformed", `line ${valid.err.line}: ${valid.err.msg}`);
  return new XMLParser({
    parseTagValue: false,
    processEntities: false,
    removeNSPrefix: true,
    ignoreAttributes: !attributes,
    attributeNamePrefix: "",
  }).parse(text);
}

/** An element that may come any number of times. An empty one counts as absent. */
export function repeated<T>(element: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .unknown()
    .optional()
    .transform((value) => [value].flat().filter(Boolean))
    .pipe(z.array(element));
}

/** An element, and where it starts in the text, for edits that keep the rest of a file as it is. */
export interface XmlElement {
  name: string;
  at: number;
  text: string;
  children: XmlElement[];
}

type OrderedNode = Record<string | symbol, unknown>;

function elementsOf(nodes: OrderedNode[]): XmlElement[] {
  return nodes.flatMap((node) => {
    const [name = "#"] = Object.keys(node);
    if (/^[#?]/.test(name)) return [];
    const inner = node[name] as OrderedNode[];
    const { startIndex } = node[XMLParser.getMetaDataSymbol() as symbol] as { startIndex: number };
    const text = inner.map((each) => each["#text"] ?? "").join("");
    return { name, at: startIndex, text, children: elementsOf(inner) };
  });
}

export function locateElements(text: string): XmlElement[] {
  const parser = new XMLParser({
    preserveOrder: true,
    captureMetaData: true,
    parseTagValue: false,
    processEntities: false,
  });
  // The parser would shorten each CRLF, and so move all that follows.
  return elementsOf(parser.parse(text.replaceAll("\r", " ")));
}
