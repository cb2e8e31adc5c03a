// File names in diff headers. They arrive with one character for each byte, and leave as UTF-8 text.

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const QUOTED = /^"(?:[^"\\]|\\.)*"/;

/** Undoes the C-style quoting that git and diff use for unusual names. */
export function unquote(name: string): string {
  const quoted = QUOTED.exec(name)?.[0];
  const bytes = quoted
    ?.slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes ?? name, "latin1").toString();
}

export function quoteName(name: string): string {
  if (!/["\\\p{Cc}]/u.test(name)) return name;
  const octal = (character: string): string =>
    [...Buffer.from(character)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  return `"${name.replace(/["\\\p{Cc}]/gu, octal)}"`;
}

/** The name after `---` or `+++`, without the time that may follow it. Null for /dev/null. */
export function headerName(rest: string): string | null {
  const written = QUOTED.exec(rest)?.[0] ?? rest.replace(/\t.*| \d{4}-\d\d-\d\d \d\d:.*/, "").trimEnd();
  const name = unquote(written);
  return name === "/dev/null" ? null : name;
}

/** `-p1`. An absolute path stays whole, for the scope check to refuse. */
export function stripFolder(name: string): string {
  return name.startsWith("/") ? name : name.replace(/^[^/]*\/+/, "");
}

/** The two paths after `diff --git`, or undefined when spaces make them ambiguous, as they can be in a rename. */
export function gitNames(line: string): { from: string; to: string } | undefined {
  const rest = line.trimEnd();
  const splits = [...rest.matchAll(/ /g)].slice(0, 100).map(({ index }) => ({
    from: unquote(rest.slice(0, index)),
    to: unquote(rest.slice(index + 1)),
  }));
  // Equal names come from --no-prefix.
  const bare = splits.find(({ from, to }) => from === to);
  if (bare) return bare;
  const stripped = splits.map(({ from, to }) => ({ from: stripFolder(from), to: stripFolder(to) }));
  return stripped.find(({ from, to }) => from === to) ?? (stripped.length === 1 ? stripped[0] : undefined);
}
