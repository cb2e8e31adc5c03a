import { posix } from "node:path";
import { fileAt } from "../../../base/tree.js";
import type { Depot } from "../../component.js";
import { parsedAt } from "../draft.js";
import type { Draft } from "../outcome.js";
import { all, type Element, identityIn, pomOf, textIn } from "./pom.js";
import { type Artifact, fetchInto, labelOf } from "./repository.js";

const LIMITS = { parents: 20, expansions: 20, length: 1000 };

export interface Pom {
  path: string;
  project: Element;
}

export interface Dependency extends Artifact {
  /** Tells apart the artifacts of one name, such as `.jar` and `-tests.jar`. */
  ending: string;
  scope?: string;
  optional: boolean;
  exclusions: string[];
  /** Where it is declared. */
  path: string;
  element: Element;
}

/** A pom with its parents and imports worked in. */
export interface Model {
  /** Its own file, then its parents. */
  line: Pom[];
  properties: Map<string, { path: string; element: Element }>;
  expand(text?: string): string;
  declared(pom: Pom, element: Element): Dependency;
  dependencies: Dependency[];
  managed: Map<string, Dependency>;
}

export const idOf = ({ name, ending }: Dependency): string => `${name} ${ending}`;

function firstOfEach(list: Dependency[]): Map<string, Dependency> {
  const first = new Map<string, Dependency>();
  for (const dependency of list) if (!first.has(idOf(dependency))) first.set(idOf(dependency), dependency);
  return first;
}

/** The parts of a pom that are in force when no profile is named, the strongest first. */
const sectionsOf = ({ project }: Pom): Element[] => [
  ...all(project, "profiles/profile").filter((it) => textIn(it, "activation/activeByDefault") === "true"),
  project,
];

function interpreted(line: Pom[]): Pick<Model, "properties" | "expand" | "declared"> {
  const defined = line.flatMap((pom) =>
    sectionsOf(pom)
      .flatMap((it) => all(it, "properties"))
      .flatMap(({ children }) => children.toReversed())
      .map((element) => [element.name, { path: pom.path, element }] as const),
  );
  const [properties, project] = [new Map(defined.reverse()), line[0]?.project];
  const lookUp = (key: string): string | undefined => {
    const [, field] = /^(?:project|pom)\.((?:parent\.)?(?:groupId|artifactId|version))$/.exec(key) ?? [];
    if (!field) return properties.has(key) ? (properties.get(key)?.element.value?.text ?? "") : undefined;
    return textIn(project, field.replace(".", "/")) ?? textIn(project, `parent/${field}`);
  };
  const expand = (text = "", round = 0): string => {
    const next = text.replace(/\$\{([^${}]+)\}/, (whole, key: string) => lookUp(key) ?? whole);
    return next === text || round === LIMITS.expansions || next.length > LIMITS.length ? next : expand(next, round + 1);
  };
  const nameIn = (element: Element): string => expand(`${textIn(element, "groupId")}:${textIn(element, "artifactId")}`);
  const declared = ({ path }: Pom, element: Element): Dependency => {
    const value = (key: string): string => expand(textIn(element, key));
    const classifier = value("classifier") || (value("type") === "test-jar" ? "tests" : "");
    return {
      name: nameIn(element),
      version: value("version").replace(/^\[([^,]*)\]$/, "$1"),
      ending: `${classifier && `-${classifier}`}.${/^(pom|war|zip|aar)$/.test(value("type")) ? value("type") : "jar"}`,
      scope: value("scope") || undefined,
      optional: value("optional") === "true",
      exclusions: all(element, "exclusions/exclusion").map(nameIn),
      path,
      element,
    };
  };
  return { properties, expand, declared };
}

/** Reads poms from the source and its local repository. It lays in those that the depot has, and lists the others. */
export class Models {
  readonly missing = new Set<string>();
  readonly #draft: Draft;
  readonly #depot: Depot;
  readonly #models = new Map<string, Model | undefined>();

  constructor(draft: Draft, depot: Depot) {
    this.#draft = draft;
    this.#depot = depot;
  }

  /** The source's own poms, from this one down through its <modules>. */
  async reactor(root: string): Promise<Model[]> {
    const [paths, models] = [new Set([root]), [] as Model[]];
    for (const path of paths) {
      const model = await this.at(path);
      if (model) models.push(model);
      for (const { value } of (model?.line.slice(0, 1) ?? [])
        .flatMap(sectionsOf)
        .flatMap((it) => all(it, "modules/module")))
        paths.add(pomPath(path, value?.text ?? ""));
    }
    return models;
  }

  async of(artifact: Artifact): Promise<Model | undefined> {
    const path = await fetchInto(this.#draft, artifact, ".pom", this.#depot);
    return path === undefined ? undefined : this.at(path);
  }

  async at(path: string): Promise<Model | undefined> {
    if (this.#models.has(path) || !fileAt(this.#draft, path)) return this.#models.get(path);
    // A pom that imports itself then finds nothing.
    this.#models.set(path, undefined);
    const line = await this.#lineOf(path);
    const reading = interpreted(line);
    const listed = (where: string): Dependency[] =>
      line.flatMap((pom) =>
        sectionsOf(pom).flatMap((it) => all(it, where).map((element) => reading.declared(pom, element))),
      );
    const managed = listed("dependencyManagement/dependencies/dependency");
    for (const bom of managed.filter(({ scope }) => scope === "import")) {
      const imported = await this.of(bom);
      if (!imported) this.missing.add(`${labelOf(bom)} (its .pom)`);
      managed.push(...(imported?.managed.values() ?? []));
    }
    const dependencies = [...firstOfEach(listed("dependencies/dependency")).values()];
    this.#models.set(path, { ...reading, line, dependencies, managed: firstOfEach(managed) });
    return this.#models.get(path);
  }

  async #lineOf(path: string, depth = 0): Promise<Pom[]> {
    const pom = { path, project: parsedAt(this.#draft, path, pomOf) };
    const [element] = all(pom.project, "parent");
    if (!element || depth === LIMITS.parents) return [pom];
    const [parent, near] = [identityIn(element), pomPath(path, textIn(element, "relativePath") ?? "..")];
    const isNear =
      near !== path &&
      fileAt(this.#draft, near) &&
      labelOf(identityIn(parsedAt(this.#draft, near, pomOf))) === labelOf(parent);
    const found = isNear ? near : await fetchInto(this.#draft, parent, ".pom", this.#depot);
    if (!found) this.missing.add(`${labelOf(parent)} (its .pom)`);
    return [pom, ...(found ? await this.#lineOf(found, depth + 1) : [])];
  }
}

const pomPath = (from: string, relative: string): string =>
  posix.join(from, "..", relative, relative.endsWith(".xml") ? "" : "pom.xml");
