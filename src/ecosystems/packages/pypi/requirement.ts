import { posix } from "node:path";
import { packageKey } from "../../../advisories/advisory.js";
import type { Span } from "../draft.js";

/** A requirement, and where its parts are written. */
export interface Requirement {
  key: string;
  extras: string[];
  /** Without white space. Empty when any version will do. */
  range: string;
  rangeAt: Span;
  marker: string;
  /** It names an address, which no release from a registry can stand for. */
  isLink: boolean;
  hashes: (Span & { digest: string })[];
}

const LONGEST_REQUIREMENT = 2000;
const CLAUSE = String.raw`(?:===?|[<>!~]=|[<>])[ \t]*[\w.!+*-]+`;
const REQUIREMENT = new RegExp(
  String.raw`^([ \t]*([a-z\d][\w.-]*)(?:[ \t]*\[([^\]]*)\])?(?:[ \t(]*(?=[<>=!~]))?)(${CLAUSE}(?:[ \t]*,[ \t]*${CLAUSE})*)?[\s)]*(?:$|;([^]*)|(@))`,
  "i",
);

export const keyOf = (name: string): string => packageKey("PyPI", name);
export const pinOf = ({ range }: Pick<Requirement, "range">): string | undefined =>
  /(?:^|,)===?([\w.!+-]+)(?:,|$)/.exec(range)?.[1];

/** Reads PEP 508 text that begins at `offset` in its file. */
export function requirementIn(text: string, offset = 0): Requirement[] {
  const [, head, name, extras = "", range = "", marker = "", link] =
    REQUIREMENT.exec(text.slice(0, LONGEST_REQUIREMENT)) ?? [];
  if (!head || !name || /\.(whl|zip|tar\.gz)$/.test(name)) return [];
  const start = offset + head.length;
  return [
    {
      key: keyOf(name),
      extras: extras.match(/[\w.-]+/g) ?? [],
      range: range.replace(/\s/g, ""),
      rangeAt: { start, end: start + range.length },
      marker: marker.replaceAll("\\", "").trim(),
      isLink: link !== undefined,
      hashes: [],
    },
  ];
}

/** Spaces take the place of what does not count, so that every offset stays. */
const blank = (text: string): string => " ".repeat(text.length);
const withoutComments = (text: string): string => text.replace(/(?<=^|\s)#.*/gm, blank);

function inRequirementsFile(text: string): Requirement[] {
  const joined = withoutComments(text).replace(/\\[ \t]*(\r\n?|\n|$)/g, blank);
  return [...joined.matchAll(/.+/g)].flatMap(({ 0: line, index }) => {
    const hashes = [...line.matchAll(/--hash[= ]\s*\w+:(\w+)/g)].map((hash) => {
      const start = index + hash.index;
      return { start, end: start + hash[0].length, digest: (hash[1] ?? "").toLowerCase() };
    });
    return requirementIn(line.split(/\s--[a-z]/, 1)[0] ?? "", index).map((found) => ({ ...found, hashes }));
  });
}

function inSetupCfg(text: string): Requirement[] {
  const lines = withoutComments(text).matchAll(/^([ \t]+|[\w.-]+[ \t]*=(?!=))(.*)/gm);
  return [...lines].flatMap(({ 1: lead = "", 2: line = "", index }) => requirementIn(line, index + lead.length));
}

function inStrings(text: string): Requirement[] {
  const tokens = text.matchAll(/#.*|"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/g);
  return [...tokens].flatMap(({ 0: token, index }) => {
    if (token.startsWith("#")) return [];
    const lines = /^("""|''')/.test(token) ? token.slice(0, -3).matchAll(/(?<=^...|\n).+/g) : undefined;
    if (lines) return [...lines].flatMap((line) => requirementIn(line[0], index + line.index));
    return requirementIn(token.slice(1, -1), index + 1);
  });
}

/** The exact pins in the tables of Poetry and Pipenv: `name = "1.0"`, or `name = { version = "==1.0" }`. */
function inTables(text: string): Requirement[] {
  const tables = text.matchAll(/^\[(?:tool\.poetry\.[\w.-]*dependencies|(?:dev-)?packages)\].*(?:\r?\n(?!\[).*)*/gm);
  const pin = /^([ \t]*["']?([\w.-]+)["']?[ \t]*=[ \t]*(?:\{.{0,200}?\bversion ?= ?)?["'](?:==)?)(\d[\w.!+-]*)["']/gm;
  return [...tables].flatMap((table) =>
    [...table[0].matchAll(pin)].flatMap(({ 1: head = "", 2: name, 3: version = "", index }) => {
      const start = table.index + index + head.length;
      const rangeAt = { start, end: start + version.length };
      return requirementIn(`${name}==${version}`).map((found) => ({ ...found, rangeAt }));
    }),
  );
}

/** In a manifest, this also finds other text that looks like a requirement, such as a keyword. */
export function requirementsIn(path: string, text: string): Requirement[] {
  const name = posix.basename(path);
  if (name === "setup.cfg") return inSetupCfg(text);
  if (name === "setup.py") return inStrings(text);
  return ["pyproject.toml", "Pipfile"].includes(name)
    ? [...inStrings(text), ...inTables(text)]
    : inRequirementsFile(text);
}
