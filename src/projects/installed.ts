import { unpackTree } from "../base/archive.js";
import type { Entry, Tree } from "../base/tree.js";
import { ToolFailure } from "../ecosystems/ecosystem.js";
import { ecosystemNamed } from "../ecosystems/index.js";
import { succeeded } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import { Unbuilt } from "./baseline.js";
import type { OpenProject } from "./open-project.js";
import { ENTER } from "./sandboxes.js";

const MOST_PACKAGE_BYTES = 64 * 2 ** 20;

/** An installed copy of a package. */
export interface Placed {
  ecosystem: string;
  name: string;
  version: string;
  /** Where it is shown in the tree, which need not be where its package manager put it. */
  folder: string;
  /** Where it really lies, from the project's folder. */
  path: string;
}

/** A source with some of its dependencies' code added, so that a reproducer can be run on that code. */
export interface Installed {
  tree: Tree;
  placed: Placed[];
}

/** The files of the named packages, as the project really installs them from this version of the source. */
export async function installedCopies(open: OpenProject, source: Tree, names: string[]): Promise<Installed> {
  const { project } = open;
  const { ecosystem } = project.manager;
  const tree = new Map<string, Entry>();
  const placed: Placed[] = [];
  const locate = ecosystemNamed(ecosystem)?.locateInstalled;
  const environment = locate && (await open.environment());
  if (!locate || !environment || environment instanceof Unbuilt) return { tree, placed };
  const workspace = await open.openWorkspace(environment, source);
  try {
    await workspace.run(
      project.manager
        .installs(project)
        .map((install) => `{ ${install}; }`)
        .join(" || "),
    );
    for (const name of names) {
      for (const line of (await workspace.run(locate(name))).split("\n")) {
        const [place, path, version] = line.split("\t");
        if (!place || !path || !version) continue;
        const pack = `cd "$(dirname ${quote(path)})" && tar -c -f - --dereference --exclude='*/node_modules' --exclude=__pycache__ "./$(basename ${quote(path)})"`;
        const packed = await workspace.sandbox.run({
          script: `${ENTER}; ${pack}`,
          seconds: 300,
          outputBytes: MOST_PACKAGE_BYTES,
        });
        if (!succeeded(packed)) continue;
        const folder = project.files.path(place);
        for (const [inside, entry] of await unpackTree(packed.stdout))
          tree.set(
            inside.replace(/^[^/]+/, () => folder),
            entry,
          );
        placed.push({ ecosystem, name, version, folder, path });
      }
    }
  } catch (error) {
    // Building the project meets the same failure, and reports it.
    if (!(error instanceof ToolFailure)) throw error;
  } finally {
    await workspace.close();
  }
  return { tree, placed };
}
