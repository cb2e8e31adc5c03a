import { posix } from "node:path";
import picomatch from "picomatch";
import { parentsOf, type Tree } from "../../../base/tree.js";
import { textAt } from "../draft.js";

const NOTICE = /^(AUTHORS|CONTRIBUTORS|COPYLEFT|COPYING|COPYRIGHT|LEGAL|LICENSE|NOTICE|PATENTS)/;
const LONGEST_PATTERN = 200;

const isIgnored = (code: string): boolean =>
  /^\/\/(go:build| ?\+build) ignore[ \t]*($|&&|,)/m.test(code.split(/^package\s/m, 1)[0] ?? "");

/** What a file imports on any platform, without the standard library. */
function importsIn(code: string): string[] {
  const imports: string[] = [];
  for (const [token] of code.matchAll(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"[^"\n]*"|`[^`]*`|\w+/g)) {
    if (/^(func|var|const|type)$/.test(token)) break;
    if (/^["`][^/]*\./.test(token)) imports.push(token.slice(1, -1));
  }
  return imports;
}

export function importsOf(files: Tree): string[] {
  return [...files.keys()].flatMap((path) => {
    const code = /(^|\/)[^_./][^/]*\.go$/.test(path) ? (textAt(files, path) ?? "") : "";
    return isIgnored(code) ? [] : importsIn(code);
  });
}

/** The files of the packages that `./...` names. */
export function ownFiles(tree: Tree): Tree {
  const isApart = (folder: string): boolean =>
    /^(vendor$|testdata$|[_.])/.test(posix.basename(folder)) || tree.has(`${folder}/go.mod`);
  return new Map([...tree].filter(([path]) => path.endsWith(".go") && !parentsOf(path).some(isApart)));
}

/** The files in a package's folder ("." for the module's root) that are not tests. Undefined if there is no Go code. */
export function packageIn(module: Tree, folder: string): Tree | undefined {
  const files = [...module].filter(([path, { kind }]) => {
    if (kind !== "file" || posix.dirname(path) !== folder || path.endsWith("_test.go")) return false;
    return !path.endsWith(".go") || !isIgnored(textAt(module, path) ?? "");
  });
  return files.some(([path]) => path.endsWith(".go")) ? new Map(files) : undefined;
}

/** What else `go mod vendor` copies for a package: the files it embeds, and the licences above it. */
export function companionsOf(module: Tree, folder: string, files: Tree): Tree {
  const patterns = [...files.keys()]
    .flatMap((path) => (path.endsWith(".go") && textAt(files, path)?.match(/(?<=^[ \t]{0,20}\/\/go:embed ).*/gm)) || [])
    .flatMap((line) => line.match(/"[^"]+"|`[^`]+`|\S+/g) ?? [])
    .map((pattern) => pattern.replace(/^["`]?(all:)?|["`]$/g, ""))
    .filter((pattern) => pattern && pattern.length <= LONGEST_PATTERN && pattern.split("*").length <= 5);
  const isEmbedded = picomatch(patterns, { dot: true, noextglob: true, nobrace: true, nonegate: true });
  const [prefix, above] = [folder === "." ? "" : `${folder}/`, [".", ...parentsOf(folder)]];
  const belongs = (path: string): boolean => {
    if (above.includes(posix.dirname(path)) && NOTICE.test(posix.basename(path))) return true;
    const inner = path.slice(prefix.length);
    return patterns.length > 0 && path.startsWith(prefix) && [...parentsOf(inner), inner].some((it) => isEmbedded(it));
  };
  return new Map([...module].filter(([path]) => belongs(path)));
}
