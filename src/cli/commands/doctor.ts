import type { Command } from "commander";
import { RunningServer } from "../../model/running-server.js";
import type { Diagnosis } from "../../setup/diagnosis.js";
import { examineMachine } from "../../setup/doctor.js";
import type { Context, Run } from "../command.js";
import type { Line, Style } from "../terminal.js";
import { machineOf } from "./setup.js";

const STYLE: Record<Diagnosis["status"], Style> = { ok: "green", warning: "yellow", missing: "red" };

async function doctor({ app, terminal }: Context): Promise<number> {
  const checks = await examineMachine({
    ...machineOf(app, "offline"),
    openStore: () => app.store,
    async serving() {
      const served = await (await RunningServer.find(app.guard, app.home))?.serving(app.signal);
      return served?.path && served.model;
    },
    withSandboxes: (use) => app.job("doctor", "sandbox", ({ sandboxes }) => use(sandboxes)),
  });
  const lines = checks.flatMap(({ name, status, detail, advice }): Line[] => [
    [[STYLE[status], status.padEnd(8)], `${name.padEnd(17)} ${detail}`],
    ...(advice ? [`${" ".repeat(26)}${advice}`] : []),
  ]);
  terminal.result({ checks }, lines);
  return checks.some(({ status }) => status === "missing") ? 1 : 0;
}

export function addDoctor(program: Command, run: Run): void {
  program
    .command("doctor")
    .description("say what is missing, and how to get it")
    .action(() => run(doctor));
}
