import { posix } from "node:path";
import { some } from "../../../base/text.js";
import { parentsOf } from "../../../base/tree.js";
import { type Edit, rewrite, spliced } from "../draft.js";
import { type Draft, type Move, Refusal, toSupply } from "../outcome.js";
import { managing } from "./edit.js";
import { layArtifacts } from "./install.js";
import { type Dependency, type Model, Models } from "./model.js";
import { all, type Element, pomOf } from "./pom.js";
import { labelOf, REPOSITORY } from "./repository.js";

const isOwn = (path: string): boolean => !path.startsWith(`${REPOSITORY}/`);

/** What the module and its parents in the source declare, in any profile. */
function declarationsOf({ line, declared }: Model): Dependency[] {
  return line
    .filter(({ path }) => isOwn(path))
    .flatMap((pom) =>
      [pom.project, ...all(pom.project, "profiles/profile")]
        .flatMap((it) => [
          ...all(it, "dependencies/dependency"),
          ...all(it, "dependencyManagement/dependencies/dependency"),
        ])
        .map((element) => declared(pom, element)),
    );
}

/** Follows a version through the source's own properties to where it is written out. */
function originOf(model: Model, path: string, element: Element, depth = 0): { path: string; element: Element } {
  const key = /^\[?\$\{([^${}]+)\}\]?$/.exec(element.value?.text ?? "")?.[1] ?? "";
  const property = model.properties.get(key);
  // These are the project's own version, which must not move with a dependency.
  const stops = !property || !isOwn(property.path) || /^(revision|sha1|changelist)$/.test(key) || depth === 20;
  return stops ? { path, element } : originOf(model, property.path, property.element, depth + 1);
}

/** The outermost pom in the source whose build includes this one. */
async function rootOf(file: string, models: Models): Promise<string> {
  for (const folder of ["", ...parentsOf(file)]) {
    const root = posix.join(folder, "pom.xml");
    if ((await models.reactor(root)).some(({ line }) => line[0]?.path === file)) return root;
  }
  return file;
}

function editsFor(reactor: Model[], { component, release }: Move): Map<string, Map<number, Edit>> {
  const edits = new Map<string, Map<number, Edit>>();
  for (const model of reactor) {
    for (const { name, version, path, element } of declarationsOf(model)) {
      const [written] = all(element, "version");
      const isOld = component.version === null ? path === component.file : version === component.version;
      if (name !== release.name || !written || !isOld) continue;
      const origin = originOf(model, path, written);
      const { value } = origin.element;
      if (!value) continue;
      const text = /^\[[^,]*\]$/.test(value.text) ? `[${release.version}]` : release.version;
      edits.set(origin.path, (edits.get(origin.path) ?? new Map<number, Edit>()).set(value.start, { ...value, text }));
    }
  }
  return edits;
}

export async function upgradeMaven(draft: Draft, move: Move): Promise<string[]> {
  const { component, release, depot } = move;
  const { name, version } = release;
  if (!draft.has(component.file) || !component.file.endsWith(".xml"))
    throw new Refusal(
      `${component.file} cannot be rewritten offline. Move ${name} to ${version} with its own tool on a connected machine.`,
    );
  // Reading lays artifacts in, and those are no part of the change.
  const models = new Models(new Map(draft), depot);
  const root = await rootOf(component.file, models);
  const [reactor, before] = [await models.reactor(root), await layArtifacts(new Map(draft), root, depot)];
  const isOld = (it: { name: string; version: string }): boolean =>
    it.name === name && it.version === component.version;
  const [edits, notes] = [editsFor(reactor, move), [] as string[]];
  for (const [path, own] of edits) rewrite(draft, path, (text) => spliced(text, [...own.values()]));
  let after = await layArtifacts(new Map(draft), root, depot);
  const isLeft = after.placed.some(isOld) || after.missing.includes(`${name}:${component.version}`);
  if (isLeft || (edits.size === 0 && component.version === null)) {
    const path = reactor.every(({ line }) => line.some((pom) => pom.path === root)) ? root : component.file;
    rewrite(draft, path, (text) => spliced(text, [managing(text, pomOf(text), release)]));
    notes.push(`${name} gets its version from elsewhere, so <dependencyManagement> in ${path} now sets it.`);
    after = await layArtifacts(new Map(draft), root, depot);
  } else if (edits.size === 0)
    throw new Refusal(
      `${component.file} is not known to use ${name} ${component.version}. Check the finding, or supply what the project's install lacks.`,
    );
  if (after.placed.some(isOld))
    throw new Refusal(`A parent outside this source sets ${name} to ${component.version}. Upgrade that parent.`);
  const lacking = after.missing.filter((it) => !before.missing.includes(it));
  if (lacking.length > 0) throw toSupply(release, lacking);
  const had = new Set(before.placed.map(labelOf));
  const others = after.placed
    .filter((it) => it.name !== name)
    .map(labelOf)
    .filter((label) => !had.has(label));
  return others.length > 0 ? [...notes, `These come with it: ${some(others, 20)}.`] : notes;
}
