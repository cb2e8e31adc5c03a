import { z } from "zod";
import { REPORTS_FOLDER } from "../../languages/language.js";
import { needsBuild, runnerFor } from "../../proofs/drivers/node-runners.js";
import { quote } from "../../sandbox/transfer.js";
import { type RecipeMaker, script, Unmintable } from "./recipe.js";

const PATH = 'export NODE_ENV=test PATH="/src/node_modules/.bin:$PATH"';

const installedSchema = z.object({
  packages: z.record(
    z.string(),
    z.object({
      name: z.string().optional(),
      version: z.string().optional(),
      integrity: z.string().optional(),
      inBundle: z.boolean().optional(),
      bin: z.record(z.string(), z.string()).optional(),
    }),
  ),
});

export const npmRecipe: RecipeMaker = async ({ rig, source }) => {
  const { name } = rig.selection.library;
  const { packages } = installedSchema.parse(
    JSON.parse((await rig.read("cat /src/node_modules/.package-lock.json")) || '{"packages":{}}'),
  );
  // A runner may itself depend on the library, and that copy would hold the fix. It gets the task's source instead.
  const kept = Object.entries(packages).filter(([place]) => !`/${place}/`.includes(`/node_modules/${name}/`));
  const own = quote(`node_modules/${name}`);
  const folder = quote(`/src/${source.folder}`);
  const lines = kept.map(([place, entry]) => `    ${JSON.stringify(place)}: ${JSON.stringify(entry)}`);
  return {
    toolchain: "node",
    dependencies: [],
    lockfile: `{\n  "lockfileVersion": 3,\n  "packages": {\n${lines.join(",\n")}\n  }\n}\n`,
    build:
      kept.length < Object.keys(packages).length || needsBuild(source)
        ? script(
            `mkdir -p "$(dirname ${own})" && ln -sfn ${folder} ${own}`,
            needsBuild(source) && `cd ${folder} && npm run build`,
          )
        : undefined,
    test(files, tests) {
      const commands = tests.map((file, at) => {
        const { command, report } = runnerFor(files, file);
        if (report === "exit") throw new Unmintable(`${file} reports only by its exit status, which any patch can set`);
        return command.replace(`${REPORTS_FOLDER}/report`, `${REPORTS_FOLDER}/report-${at}`);
      });
      return script(PATH, source.folder !== "" && `cd ${folder}`, ...commands);
    },
    report: "node",
  };
};
