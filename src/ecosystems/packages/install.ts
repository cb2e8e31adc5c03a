import type { Tree } from "../../base/tree.js";
import type { Depot } from "../component.js";
import { installNpm } from "./npm/install.js";
import type { Installed, Laid } from "./outcome.js";

/** The source with the dependencies that its root lockfiles pin laid in. Nothing in them is run. */
export async function install(source: Tree, depot: Depot): Promise<Installed> {
  const tree = new Map(source);
  const results: Laid[] = [];
  for (const installer of [installNpm]) results.push(await installer(tree, depot));
  const missing = [...new Set(results.flatMap((laid) => laid.missing))].sort();
  return { tree, missing, placed: results.flatMap((laid) => laid.placed) };
}
