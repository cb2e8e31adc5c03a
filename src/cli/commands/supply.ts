import type { Command } from "commander";
import type { StoredPackage } from "../../cases/package-store.js";
import type { StoredFix } from "../../cases/supplies.js";
import { type RunCommand, showing, uploadOf } from "../command.js";
import { runIntake } from "../intake.js";
import type { Line } from "../terminal.js";

const packageLine = ({ ecosystem, name, version, sha256 }: StoredPackage): Line => [
  ["bold", `${name} ${version}`],
  `  ${ecosystem}  `,
  ["dim", sha256],
];
const fixLine = ({ advisory, filename, sha256 }: StoredFix): Line => [
  ["bold", advisory],
  `  ${filename}  `,
  ["dim", sha256],
];
const orNone = (lines: Line[]): Line[] => (lines.length > 0 ? lines : ["None has been supplied."]);

export function addSupplies(program: Command, run: RunCommand): void {
  const packages = program.command("package").description("releases carried in, to build with and to upgrade to");
  packages
    .command("add")
    .description("supply release archives")
    .argument("<file...>", "releases, archives of them, or folders")
    .action((paths: string[]) =>
      run(
        showing(
          ({ app }) => runIntake(app, "addPackages", { files: paths.map(uploadOf) }),
          (added) => [
            ...added.packages.map(packageLine),
            ...added.skipped.map(({ reason }): Line => [["yellow", "skipped: "], reason]),
          ],
        ),
      ),
    );
  packages
    .command("list")
    .description("list them")
    .argument("[text]", "a part of a name")
    .action((text = "") =>
      run(
        showing(
          async ({ app }) => (await app.caseStore()).packages.search(text, { limit: -1, offset: 0 }),
          (found) => orNone(found.packages.map(packageLine)),
        ),
      ),
    );

  const fixes = program.command("fix").description("upstream fixes carried in, to backport");
  fixes
    .command("add")
    .description("supply upstream's fix as a patch; a fix of several commits, in their order")
    .argument("<advisory>")
    .argument("<file>")
    .action((advisory: string, path: string) =>
      run(
        showing(
          ({ app }) => runIntake(app, "addFix", { advisory, file: uploadOf(path) }),
          (fix) => [fixLine(fix)],
        ),
      ),
    );
  fixes
    .command("list")
    .description("list them")
    .action(() =>
      run(
        showing(
          async ({ app }) => ({ fixes: (await app.caseStore()).supplies.fixes() }),
          (found) => orNone(found.fixes.map(fixLine)),
        ),
      ),
    );

  for (const group of [packages, fixes]) {
    const remove = group.command("remove").description("remove one").argument("<sha256>");
    if (group === fixes) remove.option("--advisory <id>", "the one to remove it from, where several share the patch");
    remove.action((sha256: string, { advisory }: { advisory?: string }) =>
      run(
        showing(
          async ({ app }) => {
            (await app.caseStore()).supplies.remove(app.actor, sha256, advisory);
            return { removed: sha256 };
          },
          () => ["Removed."],
        ),
      ),
    );
  }
}
