import { XMLParser, XMLValidator } from "fast-xml-parser";
import { z } from "zod";
import { malformed } from "./format.js";

/** Values stay text, so that version 1.10 is not the number 1.1. Entities are not expanded. */
export function parseXml(text: string, { attributes = false } = {}): unknown {
  const valid = XMLValidator.validate(text.trimStart());
  if (valid !== true) throw malformed(`line ${valid.err.line}: ${valid.err.msg}`);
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
