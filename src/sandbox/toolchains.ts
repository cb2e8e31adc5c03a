import { sha256 } from "../base/hash.js";

export const DEBIAN_SUITE = "bookworm";

const EVERY_IMAGE = ["git", "patch", "make"];

/** The Debian packages in each toolchain's image, beside Debian's essential ones. */
const PACKAGES = {
  c: ["clang", "libclang-rt-14-dev", "llvm", "cmake", "autoconf", "automake", "libtool", "pkg-config"],
  node: ["nodejs"],
  python: ["python3", "python3-pytest", "python-is-python3"],
  java: ["default-jdk-headless", "maven"],
  go: ["golang-go"],
};

export type Toolchain = keyof typeof PACKAGES;
export const TOOLCHAINS = Object.keys(PACKAGES) as [Toolchain, ...Toolchain[]];

export function packagesOf(toolchain: Toolchain): string[] {
  return [...EVERY_IMAGE, ...PACKAGES[toolchain]];
}

/** The tag comes from the recipe, so set-up builds an image again exactly when its recipe has changed. */
export function toolchainImage(toolchain: Toolchain): string {
  return `localhost/cofferdam-${toolchain}:${sha256([DEBIAN_SUITE, ...packagesOf(toolchain)].join(" ")).slice(0, 12)}`;
}
