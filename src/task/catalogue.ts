import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../base/errors.js";
import { packaged } from "../base/files.js";
import { readTaskFile } from "./task-file.js";

export const taskLineSchema = z.object({
  id: z.string(),
  origin: z.enum(["shipped", "site"]),
  advisories: z.array(z.string()),
  synthetic: z.boolean().describe("Whether its flaw was made for practice. Such a task has no advisory"),
  description: z.string(),
  toolchain: z.string(),
  oracle: z
    .array(z.string())
    .describe("Which of reproducer, variants, held_out, proves, behaviour, fuzz and reference it gives"),
  problem: z.string().optional().describe("Why its task.yaml cannot be read"),
});
export type TaskLine = z.infer<typeof taskLineSchema>;

function foldersIn(path: string): string[] {
  const entries = existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => !entry.isFile() && !entry.name.startsWith("."))
    .map(({ name }) => join(path, name))
    .sort();
}

export const shippedTasks = (): string[] => foldersIn(packaged("appliance/tasks"));

function describe(folder: string, origin: TaskLine["origin"]): TaskLine & { folder: string } {
  try {
    const { values } = readTaskFile(folder);
    const { id, advisories, synthetic, description, toolchain, image } = values;
    const { reproducer, held_out, behaviour, fuzz, reference } = values;
    const parts = {
      reproducer,
      variants: reproducer?.variants,
      held_out,
      proves: held_out?.proves,
      behaviour,
      fuzz,
      reference,
    };
    const oracle = Object.entries(parts).flatMap(([name, given]) => (given ? [name] : []));
    return { id, origin, folder, advisories, synthetic, description, toolchain: toolchain ?? image ?? "", oracle };
  } catch (error) {
    const id = folder.slice(folder.lastIndexOf("/") + 1);
    return {
      id,
      origin,
      folder,
      advisories: [],
      synthetic: false,
      description: "",
      toolchain: "",
      oracle: [],
      problem: messageOf(error),
    };
  }
}

/** The tasks that cases borrow reproducers and fixes from: the site's own, in the home's `tasks`, then the shipped ones. */
export class TaskCatalogue {
  #shipped: ReturnType<typeof describe>[] | undefined;

  constructor(private readonly home: string) {}

  list(): (TaskLine & { folder: string })[] {
    this.#shipped ??= shippedTasks().map((folder) => describe(folder, "shipped"));
    return [...foldersIn(join(this.home, "tasks")).map((folder) => describe(folder, "site")), ...this.#shipped];
  }
}

/** A task that is judged by hidden tests alone has nothing for a case, which runs those tests as proofs. */
export function tasksAbout<T extends TaskLine>(tasks: T[], ids: string[]): T[] {
  const wanted = new Set(ids.map((id) => id.toUpperCase()));
  return tasks.filter(
    ({ advisories, oracle }) => !oracle.includes("proves") && advisories.some((id) => wanted.has(id.toUpperCase())),
  );
}
