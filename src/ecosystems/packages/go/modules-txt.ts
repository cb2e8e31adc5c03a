import { isAtLeast, type ModFile, type Module, replacementOf } from "./modfile.js";

export const MODULES_TXT = "vendor/modules.txt";

export interface Vendored extends Module {
  /** The module and version, or the folder, that stands in for it. */
  replacement: string;
  go?: string;
  packages: string[];
}

export const spelt = (module: Module | undefined): string => `${module?.path ?? ""} ${module?.version ?? ""}`.trim();

export function vendoredIn(text: string): Map<string, Vendored> {
  const modules = text.split(/^(?=# )/m).flatMap((section): Vendored[] => {
    const [, path, version, replacement = ""] = /^# (\S+) (v\S+)(?: => (.*))?/.exec(section) ?? [];
    const [go, packages] = [/^## .*\bgo (\S+)/m.exec(section)?.[1], section.match(/^[^#\s]\S*/gm) ?? []];
    return path && version ? [{ path, version, replacement: replacement.trim(), go, packages }] : [];
  });
  return new Map(modules.map((module) => [module.path, module]));
}

/** Go refuses a vendor folder whose list differs from go.mod in a version, a replacement or an `explicit`. */
export function modulesTxt(main: ModFile, modules: Vendored[]): string {
  const listed = modules.filter(
    ({ path, packages }) => packages.length > 0 || (isAtLeast(main, 14) && main.requires.has(path)),
  );
  const lines = listed
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .flatMap((module) => {
      const notes = [
        isAtLeast(main, 14) && main.requires.has(module.path) && "explicit",
        isAtLeast(main, 17) && module.go && `go ${module.go}`,
      ].filter(Boolean);
      const replacement = replacementOf(main, module);
      return [
        `# ${spelt(module)}${replacement ? ` => ${spelt(replacement.to)}` : ""}`,
        ...(notes.length > 0 ? [`## ${notes.join("; ")}`] : []),
        ...module.packages.toSorted(),
      ];
    });
  const unused = main.replaces.filter(
    ({ from }) => isAtLeast(main, 14) && !listed.some((it) => spelt(it) === spelt(from)),
  );
  return [...lines, ...unused.map(({ from, to }) => `# ${spelt(from)} => ${spelt(to)}`)]
    .map((line) => `${line}\n`)
    .join("");
}
