import type { Command } from "commander";
import type { RunCommand } from "../../command.js";
import { addResults } from "./results.js";
import { addRunning } from "./run.js";
import { addSubmitServer } from "./serve.js";
import { addSuites } from "./suites.js";
import { addTransfer } from "./transfer.js";

export function addEval(program: Command, run: RunCommand): void {
  const command = program.command("eval").description("score a model on benchmark suites, and compare runs");
  for (const add of [addRunning, addResults, addSuites, addTransfer, addSubmitServer]) add(command, run);
}
