import picomatch from "picomatch";

/** Tests, examples, build products and other people's code. In Go, only `_test.go` names a test. */
export const NOT_THE_PROGRAM =
  /(^|\/)(\.[^/]*|_*tests?_*|testing|specs?|testdata|fuzz\w*|bench\w*|examples?|docs?|scripts|node_modules|vendor|dist|build|target)\/|(^|\/)(\.|(test|check)s?[._-](?!([^/]*\.)?go$))[^/]*$|[._-]tests?\.\w+$/i;

/** C and C++, with the files that they include and the grammars that become them. */
export const C_CODE = /\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|y|yy|ypp|l|ll|lpp)$/;
const OTHER_CODE = /\.(go|java|[cm]?[jt]sx?|py|pyx|pxd|pxi)$/;
const TEST_OR_BUILD = /(^|\/)(setup|conftest|noxfile)\.py$|[.-](spec|config|conf)\.\w+$|(^|\/)(grunt|gulp)file\./i;

const TEST_EXAMPLE_OR_DOCUMENT =
  /(^|\/)(\.[^/]*|_*tests?_*|testing|specs?|testdata|fuzz\w*|bench\w*|examples?|docs?|changelog\.d|changes|news)\/|(^|\/)(\.[^/]*|tests?[._-][^/]*|(change|news|history|readme|authors|thanks|release)[\w-]*)$|[._-](tests?|spec)\.\w+$|\.(md|rst|adoc|man|\d|map|patch|diff|orig|rej)$|(^|\/)(change|news|history|readme|release)[\w-]*\.(txt|xml|html)$/i;

/** Tests, examples and documents, which no user of the program runs. Its data and build products are not among them. */
export const isAside = (path: string): boolean =>
  TEST_EXAMPLE_OR_DOCUMENT.test(path.replace(/(^|\/)src\/main\/java\/.*\//, "$1"));

/** Whether a path, from the root of a project or a library, holds its own code. */
export function isProgram(path: string): boolean {
  // A Java package may be called `example` or `build`.
  const folders = path.replace(/(^|\/)src\/main\/java\/.*\//, "$1");
  return (C_CODE.test(path) || OTHER_CODE.test(path)) && !NOT_THE_PROGRAM.test(folders) && !TEST_OR_BUILD.test(path);
}

/** A path is editable when some glob matches it and no glob that starts with `!` does. `lib/` means `lib/**`. */
export function editableMatcher(globs: string[]): (path: string) => boolean {
  const matcher = (negated: boolean): ((path: string) => boolean) => {
    const own = globs.filter((glob) => glob.startsWith("!") === negated);
    const plain = own.map((glob) => glob.replace(/^!?(\/src\/|\.\/)?/, "").replace(/\/$/, "/**"));
    return picomatch(plain, { dot: true, windows: false });
  };
  const included = matcher(false);
  const excluded = matcher(true);
  return (path) => included(path) && !excluded(path);
}
