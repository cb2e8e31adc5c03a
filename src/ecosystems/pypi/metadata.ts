/** Looks up the headers of METADATA, PKG-INFO or WHEEL, which end at the first empty line. */
export function headersOf(text: string): (name: string) => string[] {
  const lines = (text.split(/\r?\n\r?\n/, 1)[0] ?? "").split("\n");
  return (name) =>
    lines
      .filter((line) => line.slice(0, name.length + 1).toLowerCase() === `${name.toLowerCase()}:`)
      .map((line) => line.slice(name.length + 1).trim());
}
