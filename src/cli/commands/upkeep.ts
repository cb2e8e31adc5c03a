import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import { RunningServer } from "../../model/running-server.js";
import { BANNER_COLOURS, type SiteSettings, settingsSchema } from "../../store/settings.js";
import { type Context, numberBetween, parsed, type RunCommand, showing } from "../command.js";
import { runIntake } from "../intake.js";
import { warningLines } from "../present.js";

async function backup({ app, terminal }: Context, file: string): Promise<number> {
  const { backUp } = await import("../../store/backup.js");
  const path = resolve(file);
  if (!existsSync(join(app.home, "cofferdam.db")))
    throw new Fault("usage", `${app.home} holds nothing to back up. Check COFFERDAM_HOME.`);
  try {
    app.store.audit.record(app.actor, "store.backup", path);
  } catch (err) {
    // Back up even if the audit entry cannot be written, as on a full disk.
    app.log.error({ err }, "backup not audited");
  }
  const { files, ...made } = await backUp(app.home, path, app.signal);
  const summary = `Wrote ${count(Object.keys(files).length, "file")} to ${path}. It holds the signing key and source code: keep it as you keep the appliance.`;
  terminal.result({ path, ...made }, [...warningLines(made.problems), summary]);
  return made.problems.length > 0 ? 1 : 0;
}

async function restoreHome({ app, terminal }: Context, file: string): Promise<number> {
  const { home, guard, signal } = app;
  if (await RunningServer.find(guard, home))
    throw new Fault("conflict", `A server is running in ${home}. Stop it first.`);
  const { restore } = await import("../../store/restore.js");
  const { madeAt, version, aside, revocationsKept } = await restore(home, file, signal);
  app.store.audit.record(app.actor, "store.restore", resolve(file), { madeAt });
  terminal.result({ madeAt, version, aside, revocationsKept }, [
    ...warningLines(
      revocationsKept ? [] : ["Tokens that were revoked, and users who were disabled, since the backup work again."],
    ),
    `Restored the backup of ${madeAt}.${aside ? ` What the home held is in ${aside}.` : ""}`,
  ]);
  return 0;
}

export function addUpkeep(program: Command, run: RunCommand): void {
  program
    .command("backup")
    .description("write all that cannot be made again to one file; the server may go on")
    .argument("<file>")
    .action((file: string) => run((context) => backup(context, file)));
  program
    .command("restore")
    .description("put a backup in place of what the home holds, which is set aside")
    .argument("<file>")
    .action((file: string) => run((context) => restoreHome(context, file)));
  program
    .command("settings")
    .description("show or change the banners and retention")
    .option("--classification <text>", "the banner on every page and report")
    .addOption(new Option("--classification-colour <colour>").choices(BANNER_COLOURS))
    .option("--consent <text>", "the notice to accept at sign-in")
    .option(
      "--retention-days <n>",
      "delete closed cases and reports after this; 0 keeps them",
      numberBetween(0, 36_500),
    )
    .action((changes: Partial<SiteSettings>) =>
      run(
        showing(
          ({ app }) =>
            Object.keys(changes).length > 0
              ? app.store.settings.change(app.actor, parsed(settingsSchema.partial(), changes))
              : app.store.settings.read(),
          (settings) => Object.entries(settings).map(([name, value]) => `${name}: ${value}`),
        ),
      ),
    );
  program
    .command("prune")
    .description("apply the retention setting now, as a server does every hour")
    .action(() =>
      run(
        showing(
          ({ app }) => runIntake(app, "prune", {}),
          ({ cases, reports }) => [`Deleted ${count(cases, "case")} and ${count(reports, "report")}.`],
        ),
      ),
    );
}
