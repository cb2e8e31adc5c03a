import { posix } from "node:path";
import { decodeText } from "../base/text.js";
import { fileAt, parentsOf, type Tree } from "../base/tree.js";

const WORKFLOW = /^(\.github\/workflows\/[^/]+|\.gitlab-ci|\.circleci\/config|\.travis)\.ya?ml$/;

/** A source tree, as seen from the folder of one of its projects. */
export class ProjectFiles {
  /** `folder` is empty for the root. */
  constructor(
    readonly tree: Tree,
    readonly folder: string,
  ) {}

  /** From the source's root. */
  path(name: string): string {
    return posix.join(this.folder, name);
  }

  /** The reverse of `path`. */
  name(path: string): string {
    return posix.relative(`/${this.folder}`, `/${path}`);
  }

  has(name: string): boolean {
    return this.tree.has(this.path(name));
  }

  /** Empty for a file that is not there. */
  text(name: string): string {
    return this.#textAt(this.path(name));
  }

  #textAt(path: string): string {
    const bytes = fileAt(this.tree, path)?.bytes;
    return bytes ? decodeText(bytes).replaceAll("\r\n", "\n") : "";
  }

  /** The text of a file in this folder, or else in the nearest one above it. */
  nearest(name: string): string {
    const folders = ["", ...parentsOf(this.path("file"))].reverse();
    return folders.map((folder) => this.#textAt(posix.join(folder, name))).find(Boolean) ?? "";
  }

  /** The names, from this folder, of the files under it that match. */
  matching(pattern: RegExp): string[] {
    const prefix = this.folder && `${this.folder}/`;
    const inside = [...this.tree].filter(([path, { kind }]) => kind === "file" && path.startsWith(prefix));
    return inside.map(([path]) => path.slice(prefix.length)).filter((name) => pattern.test(name));
  }

  /** The version that asdf or mise is told to use. */
  toolVersion(tool: string): string | undefined {
    const text = `${this.nearest(".tool-versions")}\n${this.nearest("mise.toml")}\n${this.nearest(".mise.toml")}`;
    return new RegExp(`^(?:${tool})[ =]+\\D*(\\d[\\d.]*)`, "m").exec(text)?.[1];
  }

  /** The versions that the source's CI gives under a key such as `node-version`, on its line or in a list below. */
  versionsInCi(key: string): string[] {
    const text = [...this.tree.keys()].flatMap((path) => (WORKFLOW.test(path) ? this.#textAt(path) : [])).join("\n");
    const values = text.matchAll(new RegExp(`^[ -]*(?:${key}): *([^\\n#$]*(?:\\n +- *["']?\\d[^\\n#]*)*)`, "gm"));
    return [...values].flatMap(([, value = ""]) => value.match(/(?<![\w.-])\d+(\.\d+)*/g) ?? []);
  }

  /** The tag's version of the image that its Dockerfile starts from. */
  versionInDockerfile(image: string): string | undefined {
    return new RegExp(`^FROM +(?:\\S+ +)?(?:\\S*/)?(?:${image}):(\\d[\\d.]*)`, "im").exec(
      this.nearest("Dockerfile"),
    )?.[1];
  }
}
