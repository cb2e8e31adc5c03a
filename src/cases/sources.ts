import { z } from "zod";
import { Fault } from "../base/errors.js";
import type { FileEntry } from "../base/file-entry.js";
import type { Tree } from "../base/tree.js";
import { componentSchema } from "../ecosystems/component.js";
import { LANGUAGE_NAMES } from "../languages/language.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";
import { isSameProject, type SourceIdentity } from "./earlier-version.js";

/** In place of an earlier version's name: take no settings. */
export const FOLLOWS_NONE = "none";

const IMAGE_NAME = /^[a-zA-Z0-9][\w.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/;
/** Debian's rule, but for a trailing hyphen, by which apt removes a package. */
const DEBIAN_PACKAGE = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$/;

const command = z.string().trim().max(4000).optional();
export const commandsSchema = z.strictObject({
  toolchain: z.enum(LANGUAGE_NAMES).optional(),
  build: command.describe("Run by `sh -c` in the sandbox, in place of the recognised one"),
  test: command,
  image: z
    .string()
    .max(300)
    .regex(IMAGE_NAME, "Give an image's name, such as registry.example/team/ci:1.2")
    .optional()
    .describe("A local image to build and test in: the team's CI image"),
  packages: z
    .array(z.string().max(100).regex(DEBIAN_PACKAGE, "Give Debian package names, such as libssl-dev, with no versions"))
    .max(200)
    .optional()
    .describe("The Debian packages that it needs"),
});
export type SourceCommands = z.infer<typeof commandsSchema>;

const aboutSchema = z.object({
  kind: z.enum(["archive", "bundle", "folder", "task"]),
  origin: z.string(),
  originPath: z.string().optional().describe("Where on the appliance it was copied from, unless it was uploaded"),
  revision: z.string().nullable().describe("A git bundle's commit"),
  dirHash: z.string(),
  files: z.int(),
  bytes: z.int(),
  recognised: commandsSchema.omit({ image: true, packages: true }).extend({ system: z.string() }).nullable(),
  projects: z.array(z.string()).optional().describe("Each that a package manager or a build system was found for"),
  scannedOnly: z.array(z.string()).optional().describe("Its package managers for which only scanning is supported"),
  registeredBy: z.string(),
  registeredAt: z.string(),
  settingsFrom: z.string().optional().describe("The earlier version whose `commands` it took, until they are set anew"),
  changedBy: z
    .object({ bundle: z.string(), commands: z.string(), dependencies: z.string() })
    .partial()
    .optional()
    .describe("Who last gave each of these"),
});
export type SourceAbout = z.infer<typeof aboutSchema>;

export const sourceSchema = aboutSchema.extend({
  name: z.string(),
  commands: commandsSchema,
  dependencies: z.string().nullable().describe("The SHA-256 of the installed dependencies that are laid over it"),
});
export type Source = z.infer<typeof sourceSchema>;

export const inventorySchema = z.object({
  components: z.array(componentSchema),
  unresolved: z
    .array(z.object({ ecosystem: z.string(), file: z.string() }))
    .describe("Manifests that no readable lockfile settles"),
  problems: z.array(z.string()),
});
export type SourceInventory = z.infer<typeof inventorySchema>;

type SourceRow = {
  name: string;
  tree: string;
  bundle: string | null;
  dependencies: string | null;
  commands: string;
  about: string;
};
const COLUMNS = "name, tree, bundle, dependencies, commands, about";

function toSource({ name, dependencies, commands, about }: SourceRow): Source {
  return {
    name,
    dependencies,
    commands: JSON.parse(commands) as SourceCommands,
    ...(JSON.parse(about) as SourceAbout),
  };
}

function projectNamesIn({ components }: SourceInventory): string[] {
  return components.filter(({ kind, folder }) => kind === "self" && !folder).map(({ name }) => name);
}

function hasSettings({ commands }: Source): boolean {
  return Object.values(commands).some((value) => value.length > 0);
}

/** A source's files. They stay on disk, and are read each time that they are used. */
export interface SourceFiles {
  tree: Tree;
  dependencies: Tree;
  bundle(): FileEntry | undefined;
}

/** The key under which a source's preparations are stored, in place of a task's folder. */
export const sourceMark = (source: string, part = ""): string => `source ${source}\n${part}`;

/** Registered source trees. A name always means the same files, so that a case's evidence stays true. */
export class Sources {
  constructor(private readonly store: Store) {}

  #find(name: string): SourceRow | undefined {
    return this.store.db.prepare<[string], SourceRow>(`SELECT ${COLUMNS} FROM sources WHERE name = ?`).get(name.trim());
  }

  #row(name: string): SourceRow {
    const row = this.#find(name);
    if (!row) throw new Fault("not_found", `There is no source ${name}. Register it first.`);
    return row;
  }

  require(name: string): Source {
    return toSource(this.#row(name));
  }

  list(): Source[] {
    return this.store.db.prepare<[], SourceRow>(`SELECT ${COLUMNS} FROM sources ORDER BY name`).all().map(toSource);
  }

  inventory(name: string): SourceInventory {
    const json = this.store.db
      .prepare<[string], string>("SELECT inventory FROM sources WHERE name = ?")
      .pluck()
      .get(this.#row(name).name);
    return JSON.parse(json as string) as SourceInventory;
  }

  async read(name: string): Promise<SourceFiles> {
    const { trees } = this.store;
    const { tree, bundle, dependencies } = this.#row(name);
    return {
      tree: await trees.open(tree, `the source ${name}`),
      dependencies: dependencies ? await trees.open(dependencies, `the dependencies of ${name}`) : new Map(),
      bundle: () => (bundle ? trees.file(bundle, `the git bundle of ${name}`) : undefined),
    };
  }

  /** Replaces a damaged stored copy with `tree`, which holds the same files but may be packed to other bytes. */
  async repair(name: string, tree: string): Promise<void> {
    const row = this.#row(name);
    if (row.tree === tree || (await this.store.files.isIntact(row.tree))) return;
    this.store.db.prepare("UPDATE sources SET tree = ? WHERE name = ?").run(tree, row.name);
  }

  /** The source named by `follows`, or with no name the latest that is plainly the same project. */
  #earlierVersion(added: SourceIdentity, follows: string | undefined): Source | undefined {
    if (follows === FOLLOWS_NONE) return undefined;
    if (follows) return this.require(follows);
    const newestFirst = this.store.db
      .prepare<[], SourceRow>(`SELECT ${COLUMNS} FROM sources ORDER BY about ->> 'registeredAt' DESC, rowid DESC`)
      .all()
      .map(toSource);
    return newestFirst.find(({ kind, name, originPath }) => {
      const projectNames = (): string[] => projectNamesIn(this.inventory(name));
      return kind !== "task" && isSameProject(added, { name, originPath, projectNames });
    });
  }

  /** Whoever set the settings stays named, so that they cannot approve a case that rests on them. */
  #takeSettings(name: string, earlier: Source): void {
    const about = { settingsFrom: earlier.name, changedBy: { commands: earlier.changedBy?.commands } };
    this.store.db
      .prepare("UPDATE sources SET commands = ?, about = json_patch(about, ?) WHERE name = ?")
      .run(JSON.stringify(earlier.commands), JSON.stringify(about), name);
  }

  #recordChangedBy(actor: Actor, name: string, part: "bundle" | "commands" | "dependencies"): void {
    const change = JSON.stringify({ changedBy: { [part]: actor.name } });
    this.store.db.prepare("UPDATE sources SET about = json_patch(about, ?) WHERE name = ?").run(change, name.trim());
  }

  /** The same files under the same name are no error, so that an upload can be sent again. */
  add(
    actor: Actor,
    name: string,
    stored: { tree: string; bundle: string | null; dependencies: string | null },
    about: SourceAbout,
    inventory: SourceInventory,
    follows?: string,
  ): Source {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const existing = this.#find(name);
      if (existing && toSource(existing).dirHash !== about.dirHash)
        throw new Fault(
          "conflict",
          `The source ${existing.name} holds other files. Give this one another name, with its version or date, say.`,
        );
      const identity = { name, originPath: about.originPath, projectNames: () => projectNamesIn(inventory) };
      const earlier = this.#earlierVersion(identity, follows);
      const settings = earlier && hasSettings(earlier) ? earlier : undefined;
      if (existing && follows && toSource(existing).settingsFrom !== settings?.name)
        throw new Fault(
          "conflict",
          `The source ${existing.name} is registered already, and keeps its settings. Set its commands to change them.`,
        );
      if (existing)
        db.prepare("UPDATE sources SET bundle = coalesce(?, bundle) WHERE name = ?").run(stored.bundle, name);
      else
        db.prepare("INSERT INTO sources VALUES (?, ?, ?, ?, '{}', ?, ?)").run(
          name,
          stored.tree,
          stored.bundle,
          stored.dependencies,
          JSON.stringify(about),
          JSON.stringify(inventory),
        );
      if (stored.bundle && stored.bundle !== existing?.bundle) this.#recordChangedBy(actor, name, "bundle");
      const inherited = existing ? undefined : settings;
      if (inherited) this.#takeSettings(name, inherited);
      audit.record(actor, "source.add", name, {
        kind: about.kind,
        origin: about.origin,
        dirHash: about.dirHash,
        ...(inherited && { settingsFrom: inherited.name, commands: inherited.commands }),
      });
      return this.require(name);
    });
  }

  change(actor: Actor, name: string, changes: { commands: SourceCommands } | { dependencies: string }): Source {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const source = { ...this.require(name), ...changes };
      db.prepare("UPDATE sources SET commands = ?, dependencies = ? WHERE name = ?").run(
        JSON.stringify(source.commands),
        source.dependencies,
        source.name,
      );
      if ("commands" in changes)
        db.prepare("UPDATE sources SET about = json_remove(about, '$.settingsFrom') WHERE name = ?").run(source.name);
      this.#recordChangedBy(actor, name, "commands" in changes ? "commands" : "dependencies");
      audit.record(actor, "source.change", source.name, changes);
      return this.require(name);
    });
  }

  remove(actor: Actor, name: string): void {
    const { db, audit } = this.store;
    audit.atomically(() => {
      const source = this.require(name).name;
      if (db.prepare("SELECT 1 FROM cases WHERE source = ?").get(source))
        throw new Fault("conflict", `The source ${source} has cases, and stays as long as they do.`);
      db.prepare("DELETE FROM sources WHERE name = ?").run(source);
      db.prepare("UPDATE reports SET source = NULL WHERE source = ?").run(source);
      audit.record(actor, "source.remove", source);
    });
  }
}
