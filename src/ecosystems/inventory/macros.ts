import type { NameAndVersion } from "./format.js";

/** From a macro's prefix to the name that NVD and OSV use, where lowering its case is not enough. */
const PRODUCTS = new Map(
  Object.entries({
    ARCHIVE: "libarchive",
    ARES: "c-ares",
    JSON_C: "json-c",
    LIBCURL: "curl",
    LIBJPEG_TURBO: "libjpeg-turbo",
    LIBXML: "libxml2",
    LIBXML_DOTTED: "libxml2",
    LIBXSLT_DOTTED: "libxslt",
    LZMA: "xz",
    MBEDTLS: "mbed_tls",
    MG: "mongoose",
    OPENSSL_FULL: "openssl",
    OPJ: "openjpeg",
    PNG_HEADER: "libpng",
    PNG_LIBPNG: "libpng",
    TIFFLIB: "libtiff",
    UV: "libuv",
    XML: "libexpat",
    YAML: "libyaml",
  }),
);

const DEFINE =
  /^[ \t]*#[ \t]*define[ \t]+(\w{1,99})[ \t]+(?:\\\n[ \t]*)?(?:\(?(\d{1,9})[uUlL]*\b(?![.\w])|"([^"\n]{1,200}))/gm;
const PART =
  /^(\w+?)(?:_VERSION|_VER)?_(MAJOR|MINOR|PATCH|PATCHLEVEL|PATCH_LEVEL|MICRO|RELEASE|REVISION|TEENY|SUBMINOR)(?:_VERSION)?(?:_NUM(?:BER)?)?$/;
const WHOLE = /^(\w+?)_(?:VERSION(?:_STRING|_STR|_TEXT|_ONLY_STRING)?|VER_STRING|RELEASE)$/;
/** Versions of something other than the code itself. */
const OTHER =
  /(^|_)(ABI|API|SO|DLL|PROTO|PROTOCOL|FORMAT|FILE|SPEC|SCHEMA|MIN|MAX|MINIMUM|REQUIRED|COMPAT|YY|YYBISON|PACKAGE|GCC|GNUC|CLANG|COMPILER|OS|DEV|DEFAULT|CURRENT|VERSION|VER|LIB|PROJECT|APP)(_|$)|^_/;

function positionOf(part: string | undefined): number {
  if (part === "MAJOR") return 0;
  return part === "MINOR" ? 1 : 2;
}

/** The libraries whose version a C header defines, as three numbers or as text. */
export function versionMacros(text: string): NameAndVersion[] {
  const versions = new Map<string, string>();
  const parts = new Map<string, (string | undefined)[]>();
  // The first definition wins, unless a later one is more exact: Lua defines both 5.1 and 5.1.5.
  const recordVersion = (prefix: string, version: string): void => {
    if (!versions.has(prefix) || version.startsWith(`${versions.get(prefix)}.`)) versions.set(prefix, version);
  };
  for (const [, macro = "", number, string] of text.matchAll(DEFINE)) {
    const [, prefix, part] = PART.exec(macro) ?? [];
    const digits = number ?? string?.match(/^\d+$/)?.[0];
    if (prefix && digits) {
      const numbers = parts.get(prefix) ?? [];
      numbers[positionOf(part)] ??= String(Number(digits));
      parts.set(prefix, numbers);
    }
    const owner = WHOLE.exec(macro)?.[1];
    const version = string?.match(/(?:^|[ /])v?(\d+\.\d+(?:[.-]?[\da-z]){0,30})/i)?.[1];
    if (owner && version) recordVersion(owner, version);
  }
  for (const [prefix, numbers] of parts) {
    if (numbers[0] && numbers[1]) recordVersion(prefix, numbers.join("."));
  }
  return [...versions].flatMap(([prefix, version]) =>
    OTHER.test(prefix) ? [] : { name: PRODUCTS.get(prefix) ?? prefix.toLowerCase(), version },
  );
}
