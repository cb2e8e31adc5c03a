import type { Command } from "commander";
import type { RunCommand } from "./command.js";

type Add = (program: Command, run: RunCommand) => void;

/** Each module with the commands that it adds, in the order of the help. */
export const MODULES: [commands: string[], load: () => Promise<Add>][] = [
  [["start"], async () => (await import("./commands/start.js")).addStart],
  [["setup", "demo"], async () => (await import("./commands/setup.js")).addSetup],
  [["doctor"], async () => (await import("./commands/doctor.js")).addDoctor],
  [["serve"], async () => (await import("./commands/serve.js")).addServe],
  [["advisory"], async () => (await import("./commands/advisory.js")).addAdvisory],
  [["findings"], async () => (await import("./commands/findings.js")).addFindings],
  [["source"], async () => (await import("./commands/source.js")).addSource],
  [["package", "fix"], async () => (await import("./commands/supply.js")).addSupplies],
  [["case"], async () => (await import("./commands/case.js")).addCase],
  [["proof"], async () => (await import("./commands/proof.js")).addProof],
  [["request"], async () => (await import("./commands/request.js")).addRequest],
  [["mirror"], async () => (await import("./commands/mirror.js")).addMirror],
  [["work", "intake"], async () => (await import("./commands/work.js")).addWork],
  [["evidence"], async () => (await import("./commands/evidence.js")).addEvidence],
  [["task"], async () => (await import("./commands/task.js")).addTask],
  [["verify"], async () => (await import("./commands/verify.js")).addVerify],
  [["question"], async () => (await import("./commands/question.js")).addQuestion],
  [["rank"], async () => (await import("./commands/rank.js")).addRank],
  [["remediate"], async () => (await import("./commands/remediate.js")).addRemediate],
  [["eval"], async () => (await import("./commands/eval/eval.js")).addEval],
  [["model"], async () => (await import("./commands/model.js")).addModel],
  [["reward"], async () => (await import("./commands/reward.js")).addReward],
  [["export"], async () => (await import("./commands/export.js")).addExport],
  [["user"], async () => (await import("./commands/user.js")).addUser],
  [["token"], async () => (await import("./commands/token.js")).addToken],
  [["audit"], async () => (await import("./commands/audit.js")).addAudit],
  [["backup", "restore", "settings", "prune"], async () => (await import("./commands/upkeep.js")).addUpkeep],
  [["bundle"], async () => (await import("./commands/bundle/bundle.js")).addBundle],
  [["job"], async () => (await import("./commands/job.js")).addJob],
  [["engine"], async () => (await import("./commands/engine.js")).addEngine],
];

/** Loading every module would double a command's start, so all are loaded only for the help or a name that is unknown. */
export async function addCommands(program: Command, run: RunCommand, args: string[]): Promise<void> {
  const first = args.find((arg) => arg !== "--json") ?? "";
  if (first === "--version" || first === "-V") return;
  const named = MODULES.filter(([commands]) => commands.includes(first));
  for (const [, load] of named.length > 0 ? named : MODULES) (await load())(program, run);
}
