import { posix } from "node:path";
import { folderOf } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import { RIG_FOLDER } from "../../proofs/drivers/driver.js";
import { testFunctionsIn } from "../../proofs/drivers/go.js";
import { quote } from "../../sandbox/transfer.js";
import { type RecipeMaker, script } from "./recipe.js";

// A task has no module proxy, so each module is unpacked into a GOPATH.

const GOPATH = ".gopath";
/** With the cache in /src, a patch is built on top of the unpatched build. */
const ENVIRONMENT = `export GO111MODULE=off GOPATH=/src/${GOPATH} GOCACHE=/src/.gocache CGO_ENABLED=0`;
const PROGRAM = "/tmp/tests";

export const goRecipe: RecipeMaker = async ({ rig, source, regression }) => {
  const { name } = rig.selection.library;
  const sums = await rig.read(`cat ${RIG_FOLDER}/go.sum`);
  const modules = rig.used().filter(({ ecosystem, filename }) => ecosystem === "Go" && filename.endsWith(".zip"));
  const dependencies = modules.flatMap(({ name: module, version }) => {
    const sum = sums.split("\n").find((line) => line.startsWith(`${module} ${version} `));
    if (!sum || module === name) return [];
    return { go: `${module}@${version}`, sum: sum.replace(/.* /, ""), into: `${GOPATH}/src/${module}` };
  });
  const place = quote(`${GOPATH}/src/${name}`);
  const compile = (folder: string): string =>
    `go test -c -vet=off -ldflags='-s -w' -o ${PROGRAM} ${quote(posix.join(name, folder))}`;
  return {
    toolchain: "go",
    dependencies,
    build: script(
      "set -e",
      ENVIRONMENT,
      `mkdir -p "$(dirname ${place})" && ln -sfn ${quote(`/src/${source.folder}`)} ${place}`,
      ...distinct(regression.map(folderOf)).map(compile),
    ),
    // Each function has a process of its own, since one that panics ends all the others.
    test: (files, tests) =>
      script(
        ENVIRONMENT,
        ...distinct(tests.map(folderOf)).flatMap((folder) => {
          const names = tests
            .filter((test) => folderOf(test) === folder)
            .flatMap((test) => testFunctionsIn(files.text(test)));
          return [
            `${compile(folder)} && cd ${quote(posix.join("/src", files.path(folder)))} || exit`,
            `for name in ${names.join(" ")}; do ${PROGRAM} -test.v -test.run "^$name\\$"; done`,
          ];
        }),
      ),
    report: "go",
  };
};
