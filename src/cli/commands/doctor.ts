import type { Command } from "commander";
import { RunningServer } from "../../model/running-server.js";
import { examineMachine } from "../../setup/doctor.js";
import { examineGap } from "../../setup/doctor-airgap.js";
import type { Context, RunCommand } from "../command.js";
import { diagnosisLines } from "../present.js";
import { setupContextOf } from "./setup.js";

async function airgap({ app, terminal }: Context): Promise<number> {
  const checks = await examineGap(app);
  terminal.result({ checks }, diagnosisLines(checks));
  return checks.every(({ status }) => status === "ok") ? 0 : 1;
}

async function doctor({ app, terminal }: Context): Promise<number> {
  const checks = await examineMachine({
    ...setupContextOf(app, "offline"),
    openStore: () => app.store,
    async serving() {
      const served = await (await RunningServer.find(app.guard, app.home))?.serving(app.signal);
      return served?.path && served.model;
    },
    withSandboxes: (use) => app.job("doctor", "sandbox", ({ sandboxes }) => use(sandboxes)),
  });
  terminal.result({ checks }, diagnosisLines(checks));
  return checks.some(({ status }) => status === "missing") ? 1 : 0;
}

export function addDoctor(program: Command, run: RunCommand): void {
  program
    .command("doctor")
    .description("say what is missing, and how to get it")
    .option("--airgap", "instead, report the routes, the listeners and what the guard allows; nothing is sent")
    .action((options: { airgap?: boolean }) => run(options.airgap ? airgap : doctor));
}
