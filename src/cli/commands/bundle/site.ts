import { rmdir } from "node:fs/promises";
import type { Command } from "commander";
import { Fault } from "../../../base/errors.js";
import { Bundle } from "../../../bundle/bundle.js";
import { readPublicKeys } from "../../../bundle/keys.js";
import { titleOf } from "../../../bundle/manifest.js";
import type { Installation } from "../../../bundle/site/downtime.js";
import { install } from "../../../bundle/site/install.js";
import { InstallRefused } from "../../../bundle/site/plan.js";
import { rollBack } from "../../../bundle/site/rollback.js";
import { addressOf } from "../../../bundle/site/service.js";
import { type InstallChoices, settingsFor } from "../../../bundle/site/settings.js";
import { type InstallSettings, Site } from "../../../bundle/site/site.js";
import { inRelease } from "../../../bundle/site/steps.js";
import { uninstall } from "../../../bundle/site/uninstall.js";
import type { DoctorCheck } from "../../../setup/diagnosis.js";
import { numberBetween, type OnFault, type RunCommand } from "../../command.js";
import { diagnosisLines, warningLines } from "../../present.js";
import type { Line, Terminal } from "../../terminal.js";
import { namingProblems } from "./build.js";

export interface SiteContext {
  site: Site;
  terminal: Terminal;
  signal: AbortSignal;
}
type InstallOptions = InstallChoices & { trust?: string; allowOlder?: boolean; selfTest: boolean };

const onFault: OnFault = (fault) =>
  fault instanceof InstallRefused ? { fields: { checks: fault.checks } } : namingProblems(fault);

/** Gives a command `--prefix`, and an action that works on that site. */
export function onSite<Options>(
  command: Command,
  run: RunCommand,
  action: (context: SiteContext, options: Options, argument: string) => Promise<number>,
): void {
  command
    .option("--prefix <dir>", "of the installation (default: /opt/cofferdam, or ~/.local/opt/cofferdam without root)")
    .action(() => {
      const options = command.opts();
      const site = new Site(options.prefix ?? process.env.COFFERDAM_PREFIX);
      // The service's account must be able to read what root makes.
      process.umask(0o022);
      return run(
        ({ terminal, signal }) => action({ site, terminal, signal }, options as Options, command.args[0] ?? ""),
        onFault,
        { homeless: true },
      );
    });
}

function installationOf({ site, terminal, signal }: SiteContext, settings: InstallSettings): Installation {
  const prompter = {
    signal,
    say: (step: string) => terminal.progress(`  ${step}`),
    confirm: (question: string) => terminal.confirm(question, signal),
  };
  return { site, settings, prompter };
}

function statusOf(site: Site): { fields: object; lines: Line[] } {
  const settings = site.settings();
  const current = site.current();
  if (!settings || !current) throw new Fault("usage", `Nothing is installed in ${site.prefix}. Give --prefix.`);
  const bundles = current.bundles.map(({ name, id, signer, manifest: { serial, application } }) => ({
    name,
    serial,
    id,
    signer,
    application,
  }));
  const url = `https://${addressOf(settings)}`;
  const previous = site.rollbackTargets()[0]?.release.number ?? null;
  return {
    fields: {
      prefix: site.prefix,
      home: settings.home,
      url,
      release: current.number,
      previous,
      backup: current.backup?.path ?? null,
      bundles,
    },
    lines: [
      `Release ${current.number} is current in ${site.prefix}, with ${current.bundles.map(({ manifest }) => titleOf(manifest)).join(", ")}. The data is in ${settings.home}.`,
      settings.account ? `The service is at ${url}/` : `${site.path("bin/cofferdam-serve")} serves at ${url}/`,
    ],
  };
}

/** Ends a change of release. A failed self-test undoes nothing, since the cause may be the host's. */
async function finishReleaseChange(
  context: SiteContext,
  { settings, prompter }: Installation,
  outcome: { warnings: string[]; aside?: string | null },
  selfTest: boolean,
): Promise<number> {
  const { site, terminal } = context;
  const args = ["bundle", "step", "self-test", ...(settings.account ? ["--served"] : [])];
  const { checks } = selfTest
    ? await inRelease<{ checks: DoctorCheck[] }>(site.path("current"), settings, args, prompter)
    : { checks: [] };
  const failed = checks.some(({ status }) => status === "missing");
  const { fields, lines } = statusOf(site);
  const program = site.path("bin/cofferdam");
  const isFirst = site.current()?.number === 1;
  const isRollback = "aside" in outcome;
  terminal.result({ ...fields, ...outcome, checks }, [
    ...diagnosisLines(checks),
    ...warningLines(outcome.warnings),
    ...lines,
    ...(failed
      ? [
          `The self-test failed. \`${program} doctor\` may say why${isFirst ? "" : ", and `bundle rollback` goes back"}.`,
        ]
      : []),
    ...(isFirst && !failed && !isRollback
      ? [`Add the first administrator with \`${program} user add NAME --role admin\`.`]
      : []),
  ]);
  return failed ? 1 : 0;
}

async function installBundle(context: SiteContext, options: InstallOptions, folder: string): Promise<number> {
  const { site, terminal, signal } = context;
  const { home, engine, host, port, cpu, foreground, trust, allowOlder = false } = options;
  const settings = settingsFor(site, { home, engine, host, port, cpu, foreground }, process.env);
  const pinned = site.trusted();
  const given = trust ? readPublicKeys(trust) : [];
  if (pinned.length > 0 && given.some((key) => !pinned.some((each) => each.equals(key))))
    throw new Fault(
      "bundle_refused",
      `This site does not trust the key in ${trust}. If it should, run \`cofferdam bundle trust add\`.`,
    );
  if (pinned.length + given.length === 0)
    throw new Fault("usage", "Give --trust, with the public key that came apart from the bundle.");
  const bundle = Bundle.open(folder, pinned.length > 0 ? pinned : given);
  const installation = installationOf(context, settings);
  const begin = async (checks: DoctorCheck[]): Promise<void> => {
    terminal.progress(`Installing ${titleOf(bundle.manifest)}, signed by ${bundle.signer}.`, ...diagnosisLines(checks));
    if (pinned.length === 0) await site.trust(given);
  };
  return site.locked(
    async () =>
      finishReleaseChange(
        context,
        installation,
        await install({ ...installation, bundle, allowOlder, begin }),
        options.selfTest,
      ),
    signal,
  );
}

async function remove(
  context: SiteContext,
  { deleteData = false, yes }: { deleteData?: boolean; yes?: boolean },
): Promise<number> {
  const { site, terminal, signal } = context;
  const installation = installationOf(context, site.owned());
  const { home } = installation.settings;
  if (deleteData && !yes && !(await installation.prompter.confirm(`Delete every case, key and backup in ${home}?`)))
    throw new Fault("usage", "That was not confirmed, and nothing was removed. --yes confirms it.");
  await site.locked(() => uninstall(installation, deleteData), signal);
  await rmdir(site.prefix).catch(() => undefined);
  terminal.result({ prefix: site.prefix, kept: deleteData ? null : home }, [
    `Uninstalled. ${deleteData ? "The data is deleted" : `The data stays in ${home}`}.`,
  ]);
  return 0;
}

export function addSite(command: Command, run: RunCommand): void {
  const noSelfTestOption = ["--no-self-test", "do not verify a fix and ask the model at the end"] as const;
  onSite(
    command
      .command("install")
      .description("install a bundle, or upgrade to it; run it again to resume or repair")
      .argument("<dir>")
      .option("--trust <pem>", "the public key, at the first installation")
      .option("--home <dir>", "for the data (default: /var/lib/cofferdam, or data/ under the prefix in the foreground)")
      .option("--host <address>", "to listen on (default: 127.0.0.1)")
      .option("--port <n>", "(default: 8443)", numberBetween(1, 65_535))
      .option("--engine <address>", "Docker's or Podman's socket (default: DOCKER_HOST, or the one that is found)")
      .option("--foreground", "make no account and no service, as without root")
      .option("--cpu", "use no GPU")
      .option("--no-cpu", "use the GPUs again")
      .option("--allow-older", "install it although a later one is installed")
      .option(...noSelfTestOption),
    run,
    installBundle,
  );
  onSite(
    command
      .command("rollback")
      .description("return to the previous release")
      .option("--restore-backup", "and to the data as it was before the upgrade; later data is set aside")
      .option(...noSelfTestOption),
    run,
    (context, { restoreBackup = false, selfTest }: { restoreBackup?: boolean; selfTest: boolean }) => {
      const installation = installationOf(context, context.site.owned());
      return context.site.locked(
        async () => finishReleaseChange(context, installation, await rollBack(installation, restoreBackup), selfTest),
        context.signal,
      );
    },
  );
  onSite(command.command("status").description("show what is installed"), run, async ({ site, terminal }) => {
    const { fields, lines } = statusOf(site);
    terminal.result(fields, lines);
    return 0;
  });
  onSite(
    command
      .command("uninstall")
      .description("remove the program and its service, and keep the data")
      .option("--delete-data", "delete the home too")
      .option("-y, --yes", "without asking"),
    run,
    remove,
  );
}
