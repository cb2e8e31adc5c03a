import type { Depot } from "../../component.js";
import type { Draft, Laid, Placed } from "../outcome.js";
import { Models } from "./model.js";
import { fetchInto, folderOf, labelOf, REPOSITORY } from "./repository.js";
import { classPathOf } from "./resolve.js";

/** Lays in the jars and poms of the modules from `root` down. */
export async function layArtifacts(draft: Draft, root: string, depot: Depot): Promise<Laid> {
  const models = new Models(draft, depot);
  const [reactor, placed] = [await models.reactor(root), new Map<string, Placed>()];
  for (const module of reactor) {
    for (const dependency of await classPathOf(module, reactor, models)) {
      const { name, version, ending } = dependency;
      if (!(await fetchInto(draft, dependency, ending, depot)))
        models.missing.add(labelOf(dependency) + (ending === ".jar" ? "" : ` (its ${ending})`));
      else {
        if (!(await models.of(dependency))) models.missing.add(`${labelOf(dependency)} (its .pom)`);
        placed.set(labelOf(dependency), { ecosystem: "Maven", name, version, folder: folderOf(dependency) });
      }
    }
  }
  return { missing: [...models.missing], placed: [...placed.values()] };
}

export async function installMaven(draft: Draft, depot: Depot): Promise<Laid> {
  const { missing, placed } = await layArtifacts(draft, "pom.xml", depot);
  const plugins = `${REPOSITORY}/org/apache/maven/plugins/`;
  if (draft.has("pom.xml") && ![...draft.keys()].some((path) => path.startsWith(plugins)))
    missing.push(
      `Maven's plugins (run \`mvn -Dmaven.repo.local=${REPOSITORY} test clean\` in the source while connected)`,
    );
  return { missing, placed };
}
