import { type NameAndVersion, named } from "./format.js";

const literal = (text: string | undefined): string | undefined =>
  /^\d+\.\d[\w.-]*$/.test(text ?? "") ? text : undefined;

export function autoconfProject(text: string): NameAndVersion | undefined {
  const call = /^[ \t]*AC_INIT\(((?:\[[^\]]{0,300}\]|[^)[]){0,500})/m.exec(text)?.[1] ?? "";
  const [title, version, , tarball] = call.split(",").map((argument) => argument.replace(/[[\]]/g, "").trim());
  const macro = [...text.matchAll(/^m4_define\(\[?(\w+)\]?, *\[?([\w.-]+)\]?\)/gm)].find(
    ([, name]) => name === version,
  );
  // With one argument, AC_INIT names a source file.
  return version === undefined
    ? undefined
    : named((tarball || title)?.toLowerCase().replace(/^gnu /, ""), literal(macro?.[2] ?? version));
}

export function cmakeProject(source: string): NameAndVersion | undefined {
  const text = source.replace(/#.*/g, "");
  const settings = [...text.matchAll(/^[ \t]*set ?\( *(\w+)[ \t]+"?([^\s")]{1,200})/gim)];
  const variables = new Map(settings.toReversed().map(([, name = "", value = ""]) => [name.toUpperCase(), value]));
  const once = (value: string): string =>
    value.replace(/\$\{(\w+)\}/g, (_, key: string) => variables.get(key.toUpperCase()) ?? "?").slice(0, 200);
  const expand = (value: string): string => once(once(once(value)));
  const words: string[] = /^[ \t]*project ?\(([^)]{0,1000})/im.exec(text)?.[1]?.match(/[^\s"]+/g) ?? [];
  const name = expand(words[0] ?? "");
  if (!/^[\w.+-]+$/.test(name)) return undefined;
  const prefixes = [`${name.replace(/\W/g, "_")}_`, "PROJECT_", ""];
  const candidates = [
    words.includes("VERSION") ? (words[words.indexOf("VERSION") + 1] ?? "") : "",
    ...prefixes.map((prefix) => `\${${prefix}VERSION}`),
    ...prefixes.map((prefix) => ["MAJOR", "MINOR", "PATCH"].map((part) => `\${${prefix}VERSION_${part}}`).join(".")),
  ];
  return named(name.toLowerCase(), candidates.map((candidate) => literal(expand(candidate))).find(Boolean));
}
