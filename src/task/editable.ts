import picomatch from "picomatch";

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
