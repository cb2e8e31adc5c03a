import { type Dependency, idOf, type Model, type Models } from "./model.js";
import { identityIn } from "./pom.js";
import { labelOf } from "./repository.js";

function managedBy({ managed }: Model, dependency: Dependency, overrules: boolean): Dependency {
  const rule = managed.get(idOf(dependency));
  const [first, second] = overrules ? [rule, dependency] : [dependency, rule];
  return {
    ...dependency,
    version: first?.version || second?.version || "",
    scope: first?.scope ?? second?.scope,
    exclusions: [...dependency.exclusions, ...(rule?.exclusions ?? [])],
  };
}

const excludes = (pattern: string, { name }: Dependency): boolean =>
  pattern.split(":").every((part, at) => part === "*" || part === name.split(":")[at]);

/** What a module's tests have on their class path, without the source's own modules. The nearest version wins. */
export async function classPathOf(module: Model, reactor: Model[], models: Models): Promise<Dependency[]> {
  const siblings = new Map(reactor.map((it) => [it.expand(labelOf(identityIn(it.line[0]?.project))), it]));
  const queue = module.dependencies.map((it) => managedBy(module, it, false));
  const chosen = new Map<string, Dependency>();
  for (const dependency of queue) {
    if (dependency.scope === "system") continue;
    // Maven reads the pom of a version that loses too.
    const model = siblings.get(labelOf(dependency)) ?? (await models.of(dependency));
    if (chosen.has(idOf(dependency))) continue;
    chosen.set(idOf(dependency), dependency);
    if (!model) continue;
    for (const need of model.dependencies.map((it) => managedBy(model, it, false))) {
      if (need.optional || ["test", "provided"].includes(need.scope ?? "")) continue;
      if (dependency.exclusions.some((pattern) => excludes(pattern, need))) continue;
      queue.push(managedBy(module, { ...need, exclusions: [...need.exclusions, ...dependency.exclusions] }, true));
    }
  }
  return [...chosen.values()].filter((it) => !siblings.has(labelOf(it)));
}
