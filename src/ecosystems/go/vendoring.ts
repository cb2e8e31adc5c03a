import { file, textFiles, under } from "../../base/tree.js";
import { quote } from "../../sandbox/transfer.js";
import { ToolFailure } from "../ecosystem.js";
import { textOfRelease, zipOf } from "../release-files.js";
import type { Vendoring } from "../vendoring.js";

const NOT_BUILT = /_test\.go$|(^|\/)(testdata\/|\.)|^_/;

export const GO_VENDORING: Vendoring = {
  ecosystem: "Go",
  async filesOf(index, { name, version }) {
    const files = await textOfRelease(
      index,
      { name, version, filename: `${version}.zip` },
      {
        leftOut: (all) => [...all.keys()].filter((path) => NOT_BUILT.test(path)),
        mayBeNeeded: (path, all) =>
          path.endsWith(".syso") ||
          [...textFiles(all, (each) => /(?<!_test)\.go$/.test(each))].some(([, code]) => code.includes("\n//go:embed")),
      },
    );
    return files.has("go.mod") ? files : files.set("go.mod", file(`module ${name}\n`));
  },

  async adopt({ project: { files }, run }, { name }, folder) {
    if (files.has("go.work")) throw new ToolFailure("a backport cannot be delivered to a workspace of several modules");
    const vendor = files.has("vendor/modules.txt") ? " && go mod vendor" : "";
    await run(`go mod edit -replace ${quote(`${name}=./${folder}`)}${vendor}`);
  },

  async pack(files, { name, version }, number) {
    const own = version.replace(/(\+incompatible)?$/, `${version.includes("-") ? "." : "-"}backport.${number}$1`);
    const filename = `${name.replace(/\/v\d+$/, "").replace(/.*\//, "")}-${own}.zip`;
    return { filename, purl: `pkg:golang/${name}@${own}`, bytes: zipOf(under(`${name}@${own}`, files)) };
  },
};
