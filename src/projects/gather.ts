import { Fault } from "../base/errors.js";
import { oneLine, some } from "../base/text.js";
import { file, type Tree } from "../base/tree.js";
import type { Package } from "../ecosystems/component.js";
import {
  type Ecosystem,
  type Gathering,
  type Goal,
  type Project,
  type Resolved,
  ToolFailure,
} from "../ecosystems/ecosystem.js";
import { ecosystemNamed } from "../ecosystems/index.js";
import { distinct } from "../ecosystems/locked.js";
import { type PackageOrder, withRole } from "../ecosystems/order.js";
import type { Miss, PackageIndex } from "../ecosystems/package-index.js";
import { ProjectFiles } from "../languages/project-files.js";
import { withChanges } from "../patch/changes.js";
import { writeTree } from "../sandbox/transfer.js";
import { marksOf, missId } from "./order.js";
import { Registry } from "./registry.js";
import { describeRuntime, type ProjectHost, runtimeImage } from "./runtime.js";
import { enterScript, projectSandboxes } from "./sandboxes.js";
import { declaredBy, goalsFor, upgradesIn } from "./upgrade.js";
import { ProjectWorkspace } from "./workspace.js";

// Runs on the connected machine that builds a bundle: the real tools run against a registry that fetches whatever they ask for.

/** For each affected package. The site tries no more than this before it gives up. */
export const MOST_UPGRADES = 4;
/** Enough for an ecosystem to recognise a project, and so to say how its tools are set up. */
const EMPTY_PROJECTS: Record<string, string> = {
  npm: "package.json",
  PyPI: "requirements.txt",
  Go: "go.mod",
  "crates.io": "Cargo.toml",
  Maven: "pom.xml",
};

export interface Gathered {
  files: Package[];
  /** Releases of which only the index's record is carried. */
  described: Pick<Package, "ecosystem" | "name" | "version">[];
  /** What the site need never ask for again. */
  answered: string[];
  warnings: string[];
}

const treeOf = (files: Record<string, string>): Tree =>
  new Map(Object.entries(files).map(([path, text]) => [path, file(text)]));

/** One list for each upgrade, since each belongs to a separate case, which needs the nearest release that fixes its own flaw. */
async function goalsOf(index: PackageIndex, order: PackageOrder, current: Resolved[]): Promise<Goal[][]> {
  const goals = await Promise.all(order.upgrades.map((entry) => goalsFor(index, [entry], current, entry.name)));
  return distinct(goals, (each) => JSON.stringify(each.map(({ moves }) => moves)));
}

class Gatherer implements Gathering {
  readonly index: PackageIndex;
  readonly warnings: string[] = [];
  #scratch: Promise<ProjectWorkspace> | undefined;

  constructor(
    private readonly host: ProjectHost,
    private readonly order: PackageOrder,
    private readonly place: { ecosystem: Ecosystem; registry: Registry; image: string },
  ) {
    this.index = place.registry.index(order.ecosystem);
  }

  #open(tree: Tree, files = tree): Promise<ProjectWorkspace> {
    const { ecosystem, registry, image } = this.place;
    const project = { ...(ecosystem.findProjects(tree)[0] as Project), files: new ProjectFiles(files, "") };
    const sandboxes = projectSandboxes(this.host.sandboxes, registry, enterScript(project));
    return ProjectWorkspace.open({ project, image, sandboxes, registry });
  }

  async #warnIfToolFails<T>(what: string, work: Promise<T> | undefined): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      if (!(error instanceof ToolFailure)) throw error;
      this.#warnOf(what, error);
      return undefined;
    }
  }

  #warnOf(what: string, { message, output }: ToolFailure): void {
    this.warn(
      `Some packages for ${oneLine(what, 80)} may be missing: ${message}. ${oneLine(output.slice(-400), 400)}`.trim(),
    );
  }

  readonly warn = (text: string): void => void this.warnings.push(text);

  readonly run = async (what: string, script: string): Promise<void> => {
    this.#scratch ??= this.#open(treeOf({ [EMPTY_PROJECTS[this.order.ecosystem] ?? ""]: "" }), new Map());
    await this.#warnIfToolFails(
      what,
      (await this.#scratch).run(`cd "$(mktemp -d)" && echo {} >package.json\n${script}`),
    );
  };

  readonly goals = async (current: Resolved[]): Promise<Goal[]> =>
    (await goalsOf(this.index, this.order, current)).flat();

  readonly rehearse = async (standIn: Record<string, string>, script: string, quickScript = script): Promise<void> => {
    const tree = treeOf(standIn);
    const workspace = await this.#open(tree);
    const { project } = workspace;
    try {
      const resolution = await this.#warnIfToolFails(
        "the project",
        project.manager.resolverFor?.(project)?.(workspace),
      );
      await this.#warnIfToolFails("the project", workspace.run(script));
      const current = [...(resolution?.releases ?? []), ...declaredBy(project, tree)];
      for (const goals of await goalsOf(this.index, this.order, current)) {
        if (goals.length === 0) continue;
        let made = 0;
        for await (const upgrade of upgradesIn(workspace, { goals, registered: tree, canResolve: !!resolution })) {
          if (upgrade instanceof ToolFailure) {
            this.#warnOf("the upgrade", upgrade);
            break;
          }
          this.host.say(upgrade.detail);
          await writeTree(workspace.sandbox, withChanges(tree, upgrade.changes), { touch: true });
          await this.#warnIfToolFails("the upgrade", workspace.run(upgrade.movesParents ? script : quickScript));
          made++;
          if (made === MOST_UPGRADES) break;
        }
      }
    } finally {
      await workspace.close();
    }
  };

  async close(): Promise<void> {
    await (await this.#scratch)?.close();
  }
}

function answersTo(order: PackageOrder, index?: PackageIndex): string[] {
  const absent = [...(index?.missed.values() ?? [])].map((miss) => missId(order.ecosystem, miss, miss.filename));
  return [...marksOf(order), ...absent];
}

/** Fetches all that an order needs into the package store, and says what that was. */
export async function gather(host: ProjectHost, order: PackageOrder): Promise<Gathered> {
  const runtime = await runtimeImage(host, order.runtime).catch((error: unknown) => {
    if (!(error instanceof ToolFailure)) throw error;
    return error;
  });
  if (runtime instanceof ToolFailure) {
    const warning = `The runtime (${describeRuntime(order.runtime)}) is left out, with all that needs it: ${runtime.message}. ${oneLine(runtime.output.slice(-600), 600)}`;
    return { files: [], described: [], answered: [], warnings: [warning] };
  }
  const runtimeFiles = order.own_image ? [] : runtime.files;
  if (order.ecosystem === "") return { files: runtimeFiles, described: [], answered: answersTo(order), warnings: [] };
  const ecosystem = ecosystemNamed(order.ecosystem);
  if (!ecosystem)
    throw new Fault("input_malformed", `This version fetches no packages of ${oneLine(order.ecosystem)}.`);

  const registry = new Registry(host);
  const gatherer = new Gatherer(host, order, { ecosystem, registry, image: runtime.image });
  await ecosystem.gather(order, gatherer).finally(() => gatherer.close());
  const { index, warnings } = gatherer;
  const isAskedFor = ({ name, version, filename }: Miss): boolean =>
    withRole(order, "locked", "missing").some((each) => {
      const isOtherFile = order.ecosystem === "Maven" && each.role === "missing" && each.with?.[0] !== filename;
      return each.name === name && each.version === version && !isOtherFile;
    });
  const absent = distinct(
    [...index.missed.values()].filter(isAskedFor).map(({ name, version }) => `${name} ${version ?? ""}`.trim()),
  );
  if (absent.length > 0) warnings.push(`The registry does not have ${some(absent, 20)}.`);
  return {
    files: [...runtimeFiles, ...registry.indexes.flatMap(({ used }) => [...used.values()])],
    described: [...index.described.values()].map((each) => ({ ...each, ecosystem: order.ecosystem })),
    answered: answersTo(order, index),
    warnings,
  };
}
