import type { RegistryProtocol } from "../package-index.js";

// apt checks Debian's own signatures, so its files are stored and served as they are, each under its path.

const FILE =
  /^(dists\/[\w-]+\/(InRelease|main\/binary-\w+\/(by-hash\/SHA256\/\w+|Packages\.xz))|pool\/[\w./+~-]+\.deb)$/;

export const DEBIAN_PROTOCOL: RegistryProtocol = {
  ecosystem: "Debian",
  kind: "debian",
  hosts: [],
  async serve(path, index) {
    if (!FILE.test(path) || path.includes("..")) return undefined;
    const filename = path.replace(/.*\//, "");
    return index.serveFile({
      name: path.startsWith("pool/") ? filename.replace(/_.*/, "") : "index",
      version: path,
      filename,
    });
  },
  list: async () => [],
  locatesByRecord: false,
  locate: async ({ version }) => ({ path: version }),
  isFile: () => true,
  isArchive: () => true,
  changes: (filename) => filename === "InRelease" || filename === "Packages.xz",
};
