import picomatch from "picomatch";

/** Tests, examples, build products and other people's code. */
export const NOT_THE_PROGRAM =
  /(^|\/)(\.[^/]*|_*tests?_*|testing|specs?|testdata|fuzz\w*|bench\w*|examples?|docs?|scripts|node_modules|vendor|dist|build|target)\/|(^|\/)(\.|(test|check)s?[._-])[^/]*$|[._-]tests?\.\w+$/i;

/** A path is editable when some glob matches it and no glob that starts with `!` does. `lib/` means `lib/**`. */
export function editableMatcher(globs: string[]): (path: string) => boolean {
  const matcher = (negated: boolean): ((path: string) => boolean) => {
    const own = globs.filter((glob) => glob.startsWith("!") === negated);
    const plain = own.map((glob) => glob.replace(/^!?(\/src\/|\.\/)?/, "").replace(/\/$/, "/**"));
    return picomatch(plain, { dot: true, windows: false });
  };
  const [included, excluded] = [matcher(false), matcher(true)];
  return (path) => included(path) && !excluded(path);
}
