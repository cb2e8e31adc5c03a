import { messageOf } from "../../base/errors.js";
import { some } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import type { Installed } from "../../ecosystems/packages/outcome.js";
import { withHash } from "../../task/load.js";
import { recognise, SYSTEMS } from "../../task/recognise.js";
import { taskSchema } from "../../task/schema.js";
import type { Task } from "../../task/task.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Need } from "../shapes.js";
import { shelfMark } from "../sources.js";
import { tryPreparing, type Work } from "./work.js";

export const PROJECT = "the project's own build and tests";

/** The source as a task with no reproducer. It does not depend on the advisory, so all the source's cases share its preparation. */
function projectTask({ source }: Work, tree: Tree): Task | string {
  const { commands } = source;
  const recipe = recognise(tree);
  const toolchain = commands.toolchain ?? recipe?.toolchain;
  const own = toolchain === recipe?.toolchain ? recipe : undefined;
  const given = commands.test ? { run: commands.test } : own?.regression;
  if (!toolchain || !given) return `it is built by none of ${SYSTEMS}`;
  const written = {
    format: 1,
    id: "project",
    description: PROJECT,
    toolchain,
    editable: ["**"],
    build: commands.build || own?.build,
    regression: given,
  };
  const { id, description, editable, build, regression, limits } = taskSchema.parse({
    ...written,
    limits: { derive_seconds: 0, disk_mb: 2048 },
  });
  return withHash({
    ...{ id, description, editable, build, regression, limits, advisories: [], cwe: [] },
    folder: shelfMark(source.name),
    environment: { toolchain },
    source: tree,
    public: new Map(),
    isEditable: () => true,
    oracle: { variants: [] },
  });
}

/** The project, built and tested as it is; or what to supply so that it can be. */
export async function prepareProject(work: Work, { tree, missing }: Installed): Promise<Prepared | Need> {
  let task: Task | string;
  try {
    task = projectTask(work, tree);
  } catch (error) {
    task = `its build files cannot be read (${messageOf(error)})`;
  }
  const prepared = typeof task === "string" ? task : await tryPreparing(work, task, PROJECT);
  if (typeof prepared !== "string") return prepared;
  const [cause = "", ...rest] = prepared.split("\n");
  const problem = `The project cannot be built and tested as it is: ${cause.replace(/\.$/, "")}.`;
  const output = rest.join("\n") || undefined;
  return missing.length > 0
    ? {
        kind: "dependencies",
        text: `${problem} Supply these packages, or an archive of its installed dependencies: ${some(missing, 20)}.`,
        output,
      }
    : {
        kind: "commands",
        text: `${problem} Set the source's toolchain and its build and test commands, or supply its dependencies.`,
        output,
      };
}
