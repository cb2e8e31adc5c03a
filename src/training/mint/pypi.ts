import { packageKey } from "../../advisories/advisory.js";
import { distinct } from "../../ecosystems/locked.js";
import { filesOf, releaseOf } from "../../ecosystems/pypi/registry.js";
import { importFoldersOf, PYTEST_FLAGS } from "../../proofs/drivers/pypi.js";
import { quote } from "../../sandbox/transfer.js";
import { type Recipe, type RecipeMaker, script } from "./recipe.js";

const PACKAGES = ".deps";
/** For the Python of the `python` toolchain. */
const FITTING_WHEEL = /py3-none-any\.whl$|-(cp311-cp311|cp3(\d|10|11)-abi3)-.*manylinux.*x86_64\.whl$/;

export const pypiRecipe: RecipeMaker = async ({ rig, source }) => {
  const own = packageKey("PyPI", rig.selection.library.name);
  const installed = [...(await rig.read("python -m pip freeze")).matchAll(/^([\w.-]+)==(\S+)$/gm)];
  const dependencies: Recipe["dependencies"] = [];
  for (const [pin, name = "", version = ""] of installed) {
    const release = packageKey("PyPI", name) === own ? undefined : await releaseOf(rig.index, name, version);
    const wheel = release && filesOf(release).find(({ filename }) => FITTING_WHEEL.test(filename));
    if (wheel?.sha256) dependencies.push({ pypi: pin, sha256: wheel.sha256, into: PACKAGES });
  }
  const folders = distinct([...(await importFoldersOf(rig.read, source)), ""]).map((folder) => source.path(folder));
  const path = [...folders, PACKAGES].map((folder) => `/src/${folder}`).join(":");
  return {
    toolchain: "python",
    dependencies,
    test: (_, tests) =>
      script(
        `export PYTHONPATH=${quote(path)}`,
        source.folder !== "" && `cd ${quote(source.folder)}`,
        `python3 -m pytest ${PYTEST_FLAGS} --junitxml=/src/report.xml ${tests.map(quote).join(" ")}`,
      ),
    report: "junit:report.xml",
  };
};
