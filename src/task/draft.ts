import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { stringify } from "yaml";
import { Fault, fileProblem } from "../base/errors.js";
import { type Tree, writeFolder } from "../base/tree.js";
import { NOT_THE_PROGRAM } from "./editable.js";
import { readSource } from "./load.js";
import { type RecognisedBuild, recognise, SYSTEMS } from "./recognise.js";

export interface Draft {
  folder: string;
  id: string;
  system: string;
  toolchain: RecognisedBuild["toolchain"];
  editable: string[];
  todo: string[];
}

/** Globs that cover the program's code, and no test or build file. */
function editableIn(tree: Tree, { code }: RecognisedBuild): string[] {
  const files = [...tree].filter(([, { kind }]) => kind === "file").map(([path]) => path);
  const wanted = new Set(files.filter((path) => code.test(path) && !NOT_THE_PROGRAM.test(path)));
  const escapeGlob = (text: string): string => text.replace(/[()[\]{}*?!+@]/g, "\\$&");
  const globs = [...wanted].map((path) => {
    const extension = /\.\w+$/.exec(path)?.[0] ?? "";
    const folders = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
    const whole = folders.find((folder) =>
      files.every((each) => !each.startsWith(folder) || !each.endsWith(extension) || wanted.has(each)),
    );
    return whole ? `${escapeGlob(whole)}**/*${extension}` : escapeGlob(path);
  });
  return [...new Set(globs)].sort();
}

function taskText(keys: object, { harness }: RecognisedBuild): string {
  const yaml = (value: object): string => stringify(value, { lineWidth: 0 });
  const reproducer = { run: harness.run, input: "public/input", fails_with: harness.failsWith };
  return `${yaml(keys)}# Until there is a reproducer, no patch can be verified.\n${yaml({ reproducer }).replace(/^(?=.)/gm, "# ")}`;
}

/** Drafts a task in a new folder, with a copy of the source, which is a folder or an archive. */
export async function draftTask(
  source: string,
  options: { out?: string; id?: string; advisories: string[]; description?: string },
): Promise<Draft> {
  let tree: Tree;
  let recipe: RecognisedBuild | undefined;
  try {
    tree = await readSource(source);
    recipe = recognise(tree);
  } catch (error) {
    throw new Fault(
      "usage",
      `Cannot read the source ${source}: ${error instanceof SyntaxError ? `package.json: ${error.message}` : fileProblem(error)}.`,
    );
  }
  if (!recipe)
    throw new Fault(
      "usage",
      `${source} has no build or test system that \`task init\` knows (${SYSTEMS}). Write task.yaml as docs/tasks.md shows.`,
    );
  const project = basename(resolve(source)).replace(/(\.orig)?\.(zip|tgz|tar(\.\w+)?)$/i, "");
  const id =
    (options.id ?? [project, ...options.advisories.slice(0, 1)].join("-").toLowerCase())
      .replace(/[^\w.+-]+/g, "-")
      .replace(/^\W+/, "")
      .slice(0, 128) || "task";
  const folder = resolve(options.out ?? `${id}-task`);
  const { system, toolchain, build, regression, lockfile } = recipe;
  const editable = editableIn(tree, recipe);
  if (editable.length === 0)
    throw new Fault("usage", `${source} holds tests and examples, but no other ${toolchain} code to patch.`);
  const keys = {
    format: 1,
    id,
    advisories: options.advisories,
    description: options.description?.trim() || "Say here what is wrong, and in which function.",
    toolchain,
    source: "source",
    dependencies: lockfile && `source/${lockfile}`,
    editable,
    build,
    regression,
  };

  const unfinished = `${folder}.${process.pid}.partial`;
  try {
    if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
      throw new Error("it is there already, and is not an empty folder; name a new one with --out");
    writeFolder(join(unfinished, "source"), tree);
    mkdirSync(join(unfinished, "public"));
    writeFileSync(join(unfinished, "task.yaml"), taskText(keys, recipe));
    renameSync(unfinished, folder);
  } catch (error) {
    throw new Fault("usage", `Cannot write the task to ${folder}: ${fileProblem(error)}.`);
  } finally {
    if (existsSync(unfinished)) rmSync(unfinished, { recursive: true });
  }
  const todo = [
    ...(options.description ? [] : ["Write the `description`."]),
    ...recipe.todo,
    "Put a harness and an input that shows the flaw in public/, and fill in `reproducer`.",
  ];
  return { folder, id, system, toolchain, editable, todo };
}
