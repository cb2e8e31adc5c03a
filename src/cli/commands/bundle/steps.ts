import { basename, resolve } from "node:path";
import { Argument, type Command } from "commander";
import { packaged } from "../../../base/files.js";
import { type InstalledRelease, Site } from "../../../bundle/site/site.js";
import { type Context, prompterOf, type RunCommand, showing } from "../../command.js";

interface StepOptions {
  host: string;
  served?: boolean;
}

const folder = resolve(packaged(".."));

/** What an installer asks of a release. The two may be of different versions, so these names and results must stay. */
const STEPS = {
  state: async ({ app }: Context) => (await import("../../../bundle/home/state.js")).homeState(app.home),
  async prepare(context: Context, { host }: StepOptions) {
    const { ensureCertificate, loadImages } = await import("../../../bundle/home/prepare.js");
    const warnings = await ensureCertificate(context.app.home, host);
    await loadImages(folder, context.app.home, "before", prompterOf(context));
    return { warnings };
  },
  async adopt(context: Context) {
    const [{ adopt }, { loadImages }, { intakeContextOf }] = await Promise.all([
      import("../../../bundle/home/adopt.js"),
      import("../../../bundle/home/prepare.js"),
      import("../../intake.js"),
    ]);
    await loadImages(folder, context.app.home, "after", prompterOf(context));
    const site = new Site(resolve(folder, "../.."));
    const release = site.release(Number(basename(folder))) as InstalledRelease;
    return adopt({
      site,
      release,
      intake: await intakeContextOf(context.app),
      modelStore: context.app.modelStore,
      say: prompterOf(context).say,
    });
  },
  "self-test": async (context: Context, { served = false }: StepOptions) => ({
    checks: await (await import("./self-test.js")).selfTest(context, served),
  }),
};

export function addSteps(command: Command, run: RunCommand): void {
  command
    .command("step", { hidden: true })
    .addArgument(new Argument("<name>").choices(Object.keys(STEPS)))
    .option("--host <address>", "", "127.0.0.1")
    .option("--served")
    .action((name: keyof typeof STEPS, options: StepOptions) =>
      run(
        showing<object>(
          (context) => STEPS[name](context, options),
          () => [],
        ),
      ),
    );
}
