import { XMLValidator } from "fast-xml-parser";
import { parseDocument } from "yaml";
import { isJson } from "./sample.js";

const isYaml = (text: string): boolean => {
  const { errors, warnings } = parseDocument(text, { logLevel: "error" });
  return errors.length + warnings.length === 0;
};

const FORMATS: [named: RegExp, start: RegExp, isWellFormed: (text: string) => boolean][] = [
  [/json/i, /^\s*[[{]/, isJson],
  [/xml/i, /^\s*</, (text) => XMLValidator.validate(text) === true],
  [/yaml/i, /^/, isYaml],
];
const MAX_BYTES = 4096;

/**
 * A parser of our own for the reproducer's format, if the reproducer is malformed in it. The flaw then lies in the
 * handling of malformed input, and a fix has no cause to change what a well-formed one gives.
 */
export function outsideJudge(description: string, reproducer: string): ((data: string) => boolean) | undefined {
  const format = FORMATS.find(([named, start]) => named.test(description) && start.test(reproducer));
  if (!format) return undefined;
  const [, start, isWellFormed] = format;
  if (reproducer.length > MAX_BYTES || isWellFormed(reproducer)) return undefined;
  // Parsers differ on encodings and escapes, so those are left out.
  return (data) =>
    data.length <= MAX_BYTES &&
    /^[ -~\t\r\n]+$/.test(data) &&
    !/[\\&]/.test(data) &&
    start.test(data) &&
    isWellFormed(data);
}
