import pep440 from "@renovatebot/pep440";

/** The Python toolchain's image. */
export const PYTHON_VERSION = "3.11.2";
export const PYTEST_VERSION = "7.2.1";
const [MINOR, GLIBC_MINOR] = [11, 36];
const ENVIRONMENT = new Map([
  ["python_version", `3.${MINOR}`],
  ["python_full_version", PYTHON_VERSION],
  ["implementation_version", PYTHON_VERSION],
  ["implementation_name", "cpython"],
  ["platform_python_implementation", "CPython"],
  ["python_implementation", "CPython"],
  ["os_name", "posix"],
  ["sys_platform", "linux"],
  ["platform_system", "Linux"],
  ["platform_machine", "x86_64"],
]);
const LONGEST_MARKER = 2000;

/** A range that cannot be read rules nothing out. */
export function allows(range: string, version: string): boolean {
  if (!range || !pep440.validRange(range)) return true;
  return !!pep440.valid(version) && pep440.satisfies(version, range, { prereleases: true });
}

function compares(left: string, operator: string, right: string): boolean {
  if (operator.endsWith("in")) return right.includes(left) === (operator === "in");
  if (pep440.valid(left) && pep440.validRange(operator + right)) return allows(operator + right, left);
  return operator === "!=" ? left !== right : operator.includes("=") && left === right;
}

/** Whether an environment marker is true in the image, for a package that is wanted with this extra. */
export function holds(marker: string, extra = ""): boolean {
  const tokens = marker.slice(0, LONGEST_MARKER).match(/"[^"]*"|'[^']*'|not\s+in\b|[<>=!~]+|[\w.]+|[()]/g) ?? [];
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() !== undefined;
  const value = (token: string): string =>
    token === "extra"
      ? extra
      : /^["']/.test(token)
        ? token.slice(1, -1)
        : (ENVIRONMENT.get(token.replace(".", "_")) ?? "");
  const term = (): boolean => {
    if (take("(")) {
      const inner = either();
      take(")");
      return inner;
    }
    const [left = "", operator = "", right = ""] = tokens.splice(0, 3);
    const spelt = (token: string): string =>
      [left, right].includes("extra")
        ? value(token)
            .toLowerCase()
            .replace(/[-_.]+/g, "-")
        : value(token);
    return compares(spelt(left), operator, spelt(right));
  };
  const both = (): boolean => {
    let all = term();
    while (take("and")) all = term() && all;
    return all;
  };
  const either = (): boolean => {
    let any = both();
    while (take("or")) any = both() || any;
    return any;
  };
  return tokens.length === 0 || either();
}

function suitsSystem(platform: string): boolean {
  const glibc = /^manylinux_2_(\d+)_x86_64$/.exec(platform)?.[1];
  return glibc ? Number(glibc) <= GLIBC_MINOR : /^(any|(linux|manylinux(1|2010|2014))_x86_64)$/.test(platform);
}

/** Whether the image can load a wheel with this tag, such as cp39-abi3-manylinux2014_x86_64. */
export function suitsTag(tag: string): boolean {
  const [pythons = [], abis = [], platforms = []] = tag.split("-").map((part) => part.split("."));
  const runs = (python: string, abi: string): boolean => {
    const [, kind, minor] = /^(py|cp)3(\d*)$/.exec(python) ?? [];
    if (kind === "cp" && Number(minor) === MINOR) return ["none", "abi3", python].includes(abi);
    return kind !== undefined && Number(minor) <= MINOR && abi === (kind === "py" ? "none" : "abi3");
  };
  return platforms.some(suitsSystem) && pythons.some((python) => abis.some((abi) => runs(python, abi)));
}
