import { isFault, messageOf } from "../../base/errors.js";
import type { Tree } from "../../base/tree.js";
import type { Depot } from "../component.js";
import { installGo } from "./go/install.js";
import { installMaven } from "./maven/install.js";
import { installNpm } from "./npm/install.js";
import type { Installed, Laid } from "./outcome.js";
import { installPypi } from "./pypi/install.js";

/** The source with the dependencies that its root lockfiles pin laid in. Nothing in them is run. */
export async function install(source: Tree, depot: Depot): Promise<Installed> {
  const tree = new Map(source);
  const results: Laid[] = [];
  for (const installer of [installNpm, installPypi, installGo, installMaven]) {
    try {
      results.push(await installer(tree, depot));
    } catch (error) {
      // One ecosystem's broken file must not keep the others from being installed.
      if (!isFault(error, "input_malformed")) throw error;
      results.push({ missing: [messageOf(error)], placed: [] });
    }
  }
  const missing = [...new Set(results.flatMap((laid) => laid.missing))].sort();
  return { tree, missing, placed: results.flatMap((laid) => laid.placed) };
}
