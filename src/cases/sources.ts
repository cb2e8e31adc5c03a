import { z } from "zod";
import { unpackTree } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import type { Tree } from "../base/tree.js";
import { componentSchema } from "../ecosystems/component.js";
import { TOOLCHAINS } from "../sandbox/toolchains.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";

const command = z.string().trim().max(4000).optional();
export const commandsSchema = z.strictObject({
  toolchain: z.enum(TOOLCHAINS).optional(),
  build: command.describe("Run by `sh -c` in the sandbox, in place of the recognised one"),
  test: command,
});
export type Commands = z.infer<typeof commandsSchema>;

const aboutSchema = z.object({
  kind: z.enum(["archive", "bundle", "folder", "task"]),
  origin: z.string(),
  revision: z.string().nullable().describe("A git bundle's commit"),
  dirHash: z.string(),
  files: z.int(),
  bytes: z.int(),
  recognised: commandsSchema.extend({ system: z.string() }).nullable(),
  registeredBy: z.string(),
  registeredAt: z.string(),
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
export type Inventory = z.infer<typeof inventorySchema>;

type Row = {
  name: string;
  tree: string;
  bundle: string | null;
  dependencies: string | null;
  commands: string;
  about: string;
};
const COLUMNS = "name, tree, bundle, dependencies, commands, about";

function toSource({ name, dependencies, commands, about }: Row): Source {
  return { name, dependencies, commands: JSON.parse(commands) as Commands, ...(JSON.parse(about) as SourceAbout) };
}

/** What a preparation made for a source is filed under, in place of a task's folder. */
export const shelfMark = (source: string, part = ""): string => `source ${source}\n${part}`;

/** Registered source trees. A name always means the same files, so that a case's evidence stays true. */
export class Sources {
  constructor(private readonly store: Store) {}

  #find(name: string): Row | undefined {
    return this.store.db.prepare<[string], Row>(`SELECT ${COLUMNS} FROM sources WHERE name = ?`).get(name.trim());
  }

  #row(name: string): Row {
    const row = this.#find(name);
    if (!row) throw new Fault("not_found", `There is no source ${name}. Register it first.`);
    return row;
  }

  require(name: string): Source {
    return toSource(this.#row(name));
  }

  list(): Source[] {
    return this.store.db.prepare<[], Row>(`SELECT ${COLUMNS} FROM sources ORDER BY name`).all().map(toSource);
  }

  inventory(name: string): Inventory {
    const json = this.store.db
      .prepare<[string], string>("SELECT inventory FROM sources WHERE name = ?")
      .pluck()
      .get(this.#row(name).name);
    return JSON.parse(json as string) as Inventory;
  }

  async read(name: string): Promise<{ tree: Tree; dependencies: Tree; bundle(): Promise<Buffer | undefined> }> {
    const { files } = this.store;
    const { tree, bundle, dependencies } = this.#row(name);
    return {
      tree: await unpackTree(await files.require(tree, `the source ${name}`)),
      dependencies: dependencies
        ? await unpackTree(await files.require(dependencies, `the dependencies of ${name}`))
        : new Map(),
      bundle: async () => (bundle ? files.require(bundle, `the git bundle of ${name}`) : undefined),
    };
  }

  #credit(actor: Actor, name: string, part: "bundle" | "commands" | "dependencies"): void {
    const change = JSON.stringify({ changedBy: { [part]: actor.name } });
    this.store.db.prepare("UPDATE sources SET about = json_patch(about, ?) WHERE name = ?").run(change, name.trim());
  }

  /** The same files under the same name are no error, so that an upload can be sent again. */
  add(
    actor: Actor,
    name: string,
    stored: { tree: string; bundle: string | null; dependencies: string | null },
    about: SourceAbout,
    inventory: Inventory,
  ): Source {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const taken = this.#find(name);
      if (taken && toSource(taken).dirHash !== about.dirHash)
        throw new Fault(
          "conflict",
          `The source ${taken.name} holds other files. Give this one another name, with its version or date, say.`,
        );
      if (taken) db.prepare("UPDATE sources SET bundle = coalesce(?, bundle) WHERE name = ?").run(stored.bundle, name);
      else
        db.prepare("INSERT INTO sources VALUES (?, ?, ?, ?, '{}', ?, ?)").run(
          name,
          stored.tree,
          stored.bundle,
          stored.dependencies,
          JSON.stringify(about),
          JSON.stringify(inventory),
        );
      if (stored.bundle && stored.bundle !== taken?.bundle) this.#credit(actor, name, "bundle");
      audit.record(actor, "source.add", name, { kind: about.kind, origin: about.origin, dirHash: about.dirHash });
      return this.require(name);
    });
  }

  change(actor: Actor, name: string, changes: { commands: Commands } | { dependencies: string }): Source {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const source = { ...this.require(name), ...changes };
      db.prepare("UPDATE sources SET commands = ?, dependencies = ? WHERE name = ?").run(
        JSON.stringify(source.commands),
        source.dependencies,
        source.name,
      );
      this.#credit(actor, name, "commands" in changes ? "commands" : "dependencies");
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
