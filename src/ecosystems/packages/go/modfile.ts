import { type Edit, lineEndOf, type Span, spliced } from "../draft.js";

export interface Module {
  path: string;
  version: string;
}

interface Directive {
  verb: string;
  words: (Span & { text: string })[];
  line: Span;
  inBlock: boolean;
  isIndirect: boolean;
}

/** The version of `from` is empty when all are replaced, and that of `to` when it is a folder. */
export interface Replacement {
  from: Module;
  to: Module;
  versionAt?: Span;
}

export interface ModFile {
  path: string;
  go?: string;
  requires: Map<string, string>;
  replaces: Replacement[];
  excludes: Module[];
  tools: string[];
}

function directivesOf(text: string): Directive[] {
  let block: string | undefined;
  return [...text.matchAll(/.+/g)].flatMap(({ 0: line, index }) => {
    const words = [...line.replace(/\/\/.*/, "").matchAll(/[()]|=>|[^\s()"`]+/g)].map((word) => {
      return { text: word[0], start: index + word.index, end: index + word.index + word[0].length };
    });
    const last = words.at(-1)?.text;
    if (last === "(" || last === ")") block = last === "(" ? words[0]?.text : undefined;
    if (last === undefined || last === "(" || last === ")") return [];
    const verb = block ?? words.shift()?.text ?? "";
    const isIndirect = /\/\/\s*indirect\b/.test(line);
    return { verb, words, line: { start: index, end: index + line.length }, inBlock: block !== undefined, isIndirect };
  });
}

export function modFileOf(text: string): ModFile {
  const directives = directivesOf(text);
  const all = (verb: string): Directive["words"][] => directives.flatMap((it) => (it.verb === verb ? [it.words] : []));
  const moduleIn = ([path, version]: Directive["words"]): Module => ({
    path: path?.text ?? "",
    version: version?.text ?? "",
  });
  return {
    path: all("module")[0]?.[0]?.text ?? "",
    go: all("go")[0]?.[0]?.text,
    requires: new Map(
      all("require")
        .map(moduleIn)
        .map(({ path, version }) => [path, version]),
    ),
    replaces: all("replace").map((words) => {
      const arrow = words.findIndex((word) => word.text === "=>");
      return {
        from: moduleIn(words.slice(0, arrow)),
        to: moduleIn(words.slice(arrow + 1)),
        versionAt: words[arrow + 2],
      };
    }),
    excludes: all("exclude").map(moduleIn),
    tools: all("tool").map((words) => moduleIn(words).path),
  };
}

export function replacementOf({ replaces }: ModFile, { path, version }: Module): Replacement | undefined {
  const own = replaces.filter(({ from }) => from.path === path);
  return own.find(({ from }) => from.version === version) ?? own.find(({ from }) => !from.version);
}

/** Whether go.mod's language version is 1.`minor` or later. */
export const isAtLeast = ({ go }: Pick<ModFile, "go">, minor: number): boolean =>
  Number.parseInt(go?.split(".")[1] ?? "0", 10) >= minor;

const insertion = (at: number, text: string): Edit => ({ start: at, end: at, text });

/** Sets a module's version. A new module goes among the indirect ones, in order. */
export function withRequire(text: string, { path, version }: Module): string {
  const requires = directivesOf(text).filter(({ verb }) => verb === "require");
  const own = requires.flatMap(({ words: [name, old] }) =>
    name?.text === path && old ? { ...old, text: version } : [],
  );
  if (own.length > 0) return spliced(text, own);
  const [end, entry] = [lineEndOf(text), `${path} ${version} // indirect`];
  const blocked = requires.filter(({ inBlock }) => inBlock);
  const peers = blocked.some((it) => it.isIndirect) ? blocked.filter((it) => it.isIndirect) : blocked;
  const [next, last] = [peers.find(({ words }) => (words[0]?.text ?? "") > path), peers.at(-1)];
  if (next) return spliced(text, [insertion(next.line.start, `\t${entry}${end}`)]);
  if (last) return spliced(text, [insertion(last.line.end, `${end}\t${entry}`)]);
  return `${text}${text.endsWith("\n") ? "" : end}${end}require ${entry}${end}`;
}

export function withGo(text: string, version: string): string {
  const directives = directivesOf(text);
  const old = directives.find(({ verb }) => verb === "go")?.words[0];
  const after = directives.find(({ verb, inBlock }) => verb === "module" && !inBlock)?.line.end ?? text.length;
  return spliced(text, [
    old ? { ...old, text: version } : insertion(after, `${lineEndOf(text).repeat(2)}go ${version}`),
  ]);
}
