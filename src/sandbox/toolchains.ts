import { sha256 } from "../base/hash.js";

export const DEBIAN_SUITE = "bookworm";

const EVERY_IMAGE = ["git", "patch", "make"];
/** A project's runtime is laid over the `c` image, where its native extensions and system packages are built. */
const FOR_PROJECTS = [
  "g++",
  "python3",
  "apt",
  "debian-archive-keyring",
  "bzip2",
  "unzip",
  "procps",
  "tzdata",
  "netbase",
];

/** The Debian packages in each toolchain's image, beside Debian's essential ones. */
const PACKAGES = {
  c: ["clang", "libclang-rt-14-dev", "llvm", "cmake", "autoconf", "automake", "libtool", "pkg-config", ...FOR_PROJECTS],
  node: ["nodejs"],
  python: ["python3", "python3-pytest", "python-is-python3", "python3-venv"],
  java: ["default-jdk-headless", "maven"],
  go: ["golang-go"],
};

/** Debian's npm is some 400 packages, which would double the time that the `node` image takes. */
export const NPM_RELEASE = {
  npm: "npm@10.9.3",
  integrity: "sha512-6Eh1u5Q+kIVXeA8e7l2c/HpnFFcwrkt37xDMujD5be1gloWa9p6j3Fsv3mByXXmqJHy+2cElRMML8opNT7xIJQ==",
};

export type Toolchain = keyof typeof PACKAGES;
export const TOOLCHAINS = Object.keys(PACKAGES) as [Toolchain, ...Toolchain[]];

export function packagesOf(toolchain: Toolchain): string[] {
  return [...EVERY_IMAGE, ...PACKAGES[toolchain]];
}

/** The tag comes from the recipe, so set-up builds an image again exactly when its recipe has changed. */
export function toolchainImage(toolchain: Toolchain): string {
  const recipe = [DEBIAN_SUITE, ...packagesOf(toolchain), ...(toolchain === "node" ? [NPM_RELEASE.integrity] : [])];
  return `localhost/cofferdam-${toolchain}:${sha256(recipe.join(" ")).slice(0, 12)}`;
}
