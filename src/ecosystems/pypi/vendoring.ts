import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { stringify } from "smol-toml";
import type { FileEntry } from "../../base/file-entry.js";
import { packaged } from "../../base/files.js";
import { rewritten } from "../../base/text.js";
import { type Entry, file, type Tree } from "../../base/tree.js";
import { quote } from "../../sandbox/transfer.js";
import { type ManagerWorkspace, ToolFailure } from "../ecosystem.js";
import { LOCAL_SUFFIX } from "../inventory/backports.js";
import { textOfRelease, zipOf } from "../release-files.js";
import type { Vendoring } from "../vendoring.js";
import { withVirtualEnvironment } from "./common.js";
import { headersOf } from "./metadata.js";
import { requirementsOf } from "./pip.js";
import { spellingsOf } from "./ranges.js";
import { filesOf, releaseOf } from "./registry.js";

const BACKEND = "build_wheel.py";
const INFO = /^([^/]+)-[^/-]+\.dist-info(?=\/)/;
/** The project's own pytest would collect these. */
const TESTS = /(^|\/)tests?\/(.*\/)?(test_[^/]*|[^/]*_test|conftest)\.py$|\.dist-info\/RECORD$/;

/** Binary files that hold no code. The backend knows them by the ending that they get. */
const MEDIA = /\.(png|jpe?g|gif|ico|webp|ttf|otf|eot|woff2?|mo)$/i;
const ENCODED = ".backport-base64";

function encodeMedia(path: string, { bytes }: FileEntry): [string, FileEntry] | undefined {
  return MEDIA.test(path) ? [path + ENCODED, file(bytes.toString("base64").replace(/.{1,120}/g, "$&\n"))] : undefined;
}

function decodeMedia([path, entry]: [string, Entry]): [string, Entry] {
  if (!path.endsWith(ENCODED) || entry.kind !== "file") return [path, entry];
  return [path.slice(0, -ENCODED.length), file(Buffer.from(entry.bytes.toString(), "base64"))];
}

function withVersion(files: Tree, version: string): Map<string, FileEntry> {
  const renamed = new Map<string, FileEntry>();
  for (const [path, entry] of files) {
    if (entry.kind !== "file") continue;
    const numbered = (text: string): string => text.replace(/^Version: .*/m, `Version: ${version}`);
    const isMetadata = /^[^/]+\.dist-info\/METADATA$/.test(path);
    renamed.set(
      path.replace(INFO, `$1-${version}.dist-info`),
      isMetadata ? file(rewritten(entry.bytes, numbered)) : entry,
    );
  }
  return renamed;
}

/** Poetry and uv read a folder's needs from here, without building it. */
function pyprojectFor(files: Map<string, FileEntry>, version: string): string {
  const metadata = [...files].find(([path]) => path.endsWith(".dist-info/METADATA"))?.[1];
  const headers = headersOf(metadata?.bytes.toString() ?? "");
  return `${stringify({
    "build-system": { requires: [], "build-backend": "build_wheel", "backend-path": ["."] },
    project: {
      name: headers("Name")[0],
      version,
      dynamic: ["dependencies", "optional-dependencies", "requires-python"],
    },
  })}\n`;
}

async function editRequirements({ project, edit }: ManagerWorkspace, name: string, folder: string): Promise<void> {
  const { files, manifests } = project;
  const { main, tests } = requirementsOf(project);
  const [first] = [...main, ...tests];
  if (!first) throw new ToolFailure("pip takes a folder only from a requirements file, and the project has none");
  if ([...main, ...tests].some((each) => files.text(each).includes("--hash=")))
    throw new ToolFailure("pip takes no folder where requirements have hashes");
  const line = new RegExp(`^${spellingsOf(name)}(\\[[^\\]]*\\])? *(?:[=<>~!][^;#\\n]*?)?(?= *(?:[;#]|$))`, "gim");
  const lists = manifests.filter((path) => /\.(txt|in)$/.test(path) && !/constraints/.test(path));
  for (const path of lists)
    await edit(path, (text) => text.replace(line, `./${folder}$1 `).replace(/(?<=third-party\S+) $/gm, ""));
  await edit(files.path(first), (text) =>
    text.includes(folder) ? text : `${text.replace(/(?<=[^\n])$(?!\n)/, "\n")}./${folder}\n`,
  );
}

const COMMANDS: Record<string, (name: string, folder: string) => string> = {
  uv: (name, folder) =>
    `uv add --no-sync ${quote(`${name} @ ./${folder}`)} $(uv add --help | grep -om1 -e --no-workspace)`,
  poetry: (_, folder) => `poetry add --lock ${quote(`./${folder}`)}`,
};

export const PYPI_VENDORING: Vendoring = {
  ecosystem: "PyPI",
  async filesOf(index, { name, version }) {
    const release = await releaseOf(index, name, version);
    const wheel = release && filesOf(release).find(({ filename }) => filename.endsWith("py3-none-any.whl"));
    if (!release || !wheel)
      throw new ToolFailure("it has no wheel of pure Python, and a patch cannot carry compiled code");
    const published = await textOfRelease(
      index,
      { name, version: release.version, filename: wheel.filename },
      {
        leftOut: (all) => [...all.keys()].filter((path) => TESTS.test(path)),
        mayBeNeeded: (path) => !/(^|\/)tests?\//.test(path),
        encode: encodeMedia,
      },
    );
    const files = withVersion(published, version + LOCAL_SUFFIX);
    files.set("pyproject.toml", file(pyprojectFor(files, version + LOCAL_SUFFIX)));
    return files.set(BACKEND, file(readFileSync(packaged(`appliance/backport/${BACKEND}`))));
  },

  async adopt(workspace, { name }, folder) {
    const manager = workspace.project.manager.name;
    if (manager === "pip") return editRequirements(workspace, name, folder);
    const command = COMMANDS[manager];
    if (!command) throw new ToolFailure(`a backport cannot be delivered through ${manager}`);
    await workspace.run(withVirtualEnvironment(command(name, folder)));
  },

  async pack(folder, { name, version }, number) {
    const own = `${version}${LOCAL_SUFFIX}.${number}`;
    const isShipped = (path: string): boolean => !/^(backports\/|build_wheel\.py$|pyproject\.toml$)/.test(path);
    const files = withVersion(new Map([...folder].filter(([path]) => isShipped(path)).map(decodeMedia)), own);
    const info = [...files.keys()].map((path) => INFO.exec(path)?.[0]).find(Boolean) ?? "";
    const record = [...files].map(
      ([path, { bytes }]) =>
        `${path},sha256=${createHash("sha256").update(bytes).digest("base64url")},${bytes.length}\n`,
    );
    files.set(`${info}/RECORD`, file(`${record.join("")}${info}/RECORD,,\n`));
    const filename = info.replace(/\.dist-info$/, "-py3-none-any.whl");
    return { filename, purl: `pkg:pypi/${name.toLowerCase()}@${encodeURIComponent(own)}`, bytes: zipOf(files) };
  },
};
