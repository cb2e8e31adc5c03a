import { join } from "node:path";
import { type Command, Option } from "commander";
import { packaged } from "../../base/files.js";
import { TOOLCHAINS, type Toolchain } from "../../sandbox/toolchains.js";
import { type SetupContext, setUp } from "../../setup/setup.js";
import type { App } from "../app.js";
import { type Context, prompterOf, type RunCommand } from "../command.js";
import { remediate, remediateFailed } from "./remediate.js";

export const SAMPLE_TASK = "cjson-cve-2023-50472";
const DEMO_ATTEMPTS = 4;

interface SetupOptions {
  toolchain?: Toolchain[];
  model?: string;
  yes?: boolean;
}

export function setupContextOf(app: App, mode: "online" | "offline"): SetupContext {
  return {
    home: app.home,
    guard: app.guard,
    modelStore: app.modelStore,
    releases: app.releases(mode),
    findEngine: () => app.engine(),
  };
}

export async function setup(context: Context, options: SetupOptions): Promise<object> {
  const { app, terminal } = context;
  const { engine, model } = await setUp(
    setupContextOf(app, "online"),
    { toolchains: options.toolchain ?? TOOLCHAINS, model: options.model },
    prompterOf(context, options.yes),
  );
  terminal.progress(`Set up in ${app.home}, with ${engine.kind} ${engine.version} and ${model ?? "no default model"}.`);
  return { home: app.home, engine: engine.address, model };
}

function withSetupOptions(command: Command): Command {
  return command
    .option("--model <id>", "the default model: a card's id, or none (default: the best that fits this machine)")
    .option("-y, --yes", "install system packages without asking");
}

export function addSetup(program: Command, run: RunCommand): void {
  withSetupOptions(
    program.command("setup").description("get an engine, the toolchain images, a model and the sample tasks"),
  )
    .addOption(new Option("--toolchain <names...>", "build only these images (default: all)").choices(TOOLCHAINS))
    .action((options: SetupOptions) =>
      run(async (context) => {
        context.terminal.result(await setup(context, options), []);
        return 0;
      }),
    );

  withSetupOptions(
    program.command("demo").description("set up what is missing, then remediate a real CVE in cJSON"),
  ).action((options: SetupOptions) =>
    run(async (context) => {
      await setup(context, { ...options, toolchain: ["c", "node"] });
      const out = join(context.app.home, "demo");
      return remediate(context, packaged(`appliance/tasks/${SAMPLE_TASK}`), {
        strategy: "guided",
        attempts: DEMO_ATTEMPTS,
        firstPass: true,
        seed: 1,
        out,
      });
    }, remediateFailed),
  );
}
