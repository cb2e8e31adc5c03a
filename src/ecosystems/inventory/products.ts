/** Products that go by names which no rule of spelling connects. */
const SYNONYMS = [
  ["sqlite", "sqlite3"],
  ["mbedtls", "mbed_tls"],
  ["oniguruma", "onig"],
  ["zstd", "zstandard"],
  ["freetype", "freetype2"],
  ["angular", "angular.js", "angularjs"],
];

/** The last part of a name: Maven's artifact, or what follows an npm scope, a Go host or a repository's owner. */
function lastPart(name: string): string {
  const path = name.toLowerCase().replace(/(\/v\d+|\.v\d+|\.git|\/)$/, "");
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf(":")) + 1).trim();
}

const withoutPrefix = (name: string): string => name.replace(/^apache[ _-](?=.)/, "").replace(/^lib[ _-]?(?=.)/, "");
const withoutPunctuation = (name: string): string => withoutPrefix(name).replace(/[ ._-]/g, "");
const synonymsOf = (name: string): string[] =>
  SYNONYMS.find((names) => names.some((other) => withoutPunctuation(other) === withoutPunctuation(name))) ?? [];

/** Equal for names that likely mean one product, such as libexpat and Expat. */
export function productKey(name: string): string {
  const part = lastPart(name);
  return withoutPunctuation(synonymsOf(part)[0] ?? part);
}

/** Whether two names differ only in case, punctuation and owner. npm's sqlite3 is not SQLite, and has its own numbers. */
export function isSpeltAlike(a: string, b: string): boolean {
  const normalised = (name: string): string => lastPart(name).replace(/^apache[ _-]|[ ._-]/g, "");
  return normalised(a) === normalised(b);
}

/** The spellings under which a CPE, a CNA or a repository may name the product. */
export function productNames(name: string): string[] {
  const part = lastPart(name);
  const stems = [part, ...synonymsOf(part)].flatMap((stem) => [stem, withoutPrefix(stem), `lib${withoutPrefix(stem)}`]);
  const apache = /^(org\.apache\.|commons-)/.test(name) ? [`apache ${part}`] : [];
  const spelt = [...stems, ...apache].flatMap((stem) =>
    ["-", "_", " ", ""].map((mark) => stem.replace(/[ ._-]/g, mark)),
  );
  return [...new Set([name.toLowerCase(), ...stems, ...spelt])];
}
