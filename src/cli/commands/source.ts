import { type Command, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { count, some } from "../../base/text.js";
import { commandsSchema, type Source, type SourceCommands } from "../../cases/sources.js";
import { LANGUAGE_NAMES } from "../../languages/language.js";
import { type RunCommand, showing, uploadOf } from "../command.js";
import { runIntake } from "../intake.js";
import type { Line } from "../terminal.js";
import { showReport } from "./findings.js";

function sourceLine({ name, files, recognised, commands, origin }: Source): Line {
  const system = commands.test ? "its own commands" : (recognised?.system ?? "no known build system");
  return [["bold", name], `  ${count(files, "file")}, ${system}, from ${origin}`];
}

function projectLines({ projects = [], scannedOnly = [] }: Source): Line[] {
  return [
    ...(projects.length > 1 ? [`  It holds ${some(projects, 10)}.`] : []),
    ...scannedOnly.map(
      (manager): Line => [["yellow", "note: "], `For ${manager} projects, only scanning is supported.`],
    ),
  ];
}

function settingsLines({
  commands: { toolchain, build, test, image, packages },
  settingsFrom,
  changedBy,
}: Source): Line[] {
  const settings = Object.entries({ toolchain, build, test, image, packages: packages?.join(", ") });
  const lines = settings.filter(([, value]) => value).map(([name, value]) => `  ${name}: ${value}`);
  const setter = changedBy?.commands ? `, where ${changedBy.commands} set them` : "";
  return settingsFrom ? [`Its settings come from ${settingsFrom}${setter}:`, ...lines] : lines;
}

function checked(options: SourceCommands): SourceCommands {
  const parsed = commandsSchema.safeParse(options);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Fault("usage", `--${String(issue?.path[0])} cannot be used as given. ${issue?.message}.`);
}

const commaSeparated = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export function addSource(program: Command, run: RunCommand): void {
  const group = program.command("source").description("the source trees that cases run on");
  group
    .command("add")
    .description("register a copy of a folder, an archive or a git bundle")
    .argument("<path>")
    .option("--name <name>", "(default: the file's or the folder's)")
    .option("--ref <ref>", "a bundle's branch, tag or commit")
    .option("--follows <name>", "the source to take settings from, or none (default: the project's latest version)")
    .action((path: string, options: { name?: string; ref?: string; follows?: string }) =>
      run(
        showing(
          ({ app }) => runIntake(app, "addSource", { file: uploadOf(path), ...options }),
          (source) => [sourceLine(source), ...projectLines(source), ...settingsLines(source)],
        ),
      ),
    );
  group
    .command("list")
    .description("list them")
    .action(() =>
      run(
        showing(
          async ({ app }) => ({ sources: (await app.caseStore()).sources.list() }),
          ({ sources }) => (sources.length > 0 ? sources.map(sourceLine) : ["No source is registered."]),
        ),
      ),
    );
  group
    .command("show")
    .description("show the components found in one")
    .argument("<name>")
    .action((name: string) =>
      run(
        showing(
          async ({ app }) => {
            const { sources } = await app.caseStore();
            return { ...sources.require(name), inventory: sources.inventory(name) };
          },
          (source) => [
            sourceLine(source),
            ...projectLines(source),
            ...settingsLines(source),
            ...source.inventory.components.map(
              (each) => `  ${each.kind.padEnd(10)}  ${each.name} ${each.version ?? "(no version)"}  ${each.file}`,
            ),
            ...source.inventory.problems.map((problem): Line => [["yellow", "warning: "], problem]),
          ],
        ),
      ),
    );
  group
    .command("commands")
    .description("set how one is built and tested; what is left out is recognised")
    .argument("<name>")
    .addOption(new Option("--toolchain <name>").choices(LANGUAGE_NAMES))
    .option("--build <command>")
    .option("--test <command>")
    .option("--image <name>", "a local image to build and test in: the team's CI image")
    .option("--packages <names>", "the Debian packages that it needs, with commas between", commaSeparated)
    .action((name: string, commands: SourceCommands) =>
      run(
        showing(
          async ({ app, terminal }) => {
            const { sources } = await app.caseStore();
            const dropped = Object.keys(sources.require(name).commands).filter((key) => !(key in commands));
            const changed = sources.change(app.actor, name, { commands: checked(commands) });
            if (dropped.length > 0)
              terminal.progress(`This replaces all the settings, so it drops the earlier ${some(dropped)}.`);
            return changed;
          },
          (source) => [sourceLine(source), ...settingsLines(source)],
        ),
      ),
    );
  group
    .command("dependencies")
    .description("supply an archive of its node_modules, .deps, vendor or .m2")
    .argument("<name>")
    .argument("<file>")
    .action((source: string, path: string) =>
      run(
        showing(
          ({ app }) => runIntake(app, "addDependencies", { source, file: uploadOf(path) }),
          (changed) => [sourceLine(changed)],
        ),
      ),
    );
  group
    .command("scan")
    .description("match its components with the imported advisories")
    .argument("<name>")
    .action((source: string) =>
      run(async (context) => showReport(context, await runIntake(context.app, "scanSource", { source }))),
    );
  group
    .command("remove")
    .description("remove one that has no cases")
    .argument("<name>")
    .action((name: string) =>
      run(
        showing(
          async ({ app }) => {
            (await app.caseStore()).sources.remove(app.actor, name);
            return { removed: name };
          },
          () => [`Removed ${name}.`],
        ),
      ),
    );
}
