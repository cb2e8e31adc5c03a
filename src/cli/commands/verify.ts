import type { Command } from "commander";
import { readPatch } from "../../patch/parse.js";
import { loadTask } from "../../task/load.js";
import { prepare, recordedAudit } from "../../verifier/prepare.js";
import { verify } from "../../verifier/verify.js";
import { asInconclusive, type Context, type RunCommand } from "../command.js";
import { auditLine, checkLine, VERDICT_STATUS, verdictLines } from "../present.js";

async function verifyPatch({ app, terminal }: Context, folder: string, patchFile: string): Promise<number> {
  const patch = readPatch(patchFile);
  const task = await loadTask(folder, app.releases("offline"));
  const verdict = await app.job("verify", task.id, async (job) => ({
    ...(await verify({
      task,
      patch,
      prepared: () => prepare(task, job, (step) => terminal.progress(`  preparing the task, once: ${step}`)),
      audit: () => recordedAudit(task, job),
      signal: app.signal,
      onCheck: (check) => terminal.progress(checkLine(check)),
    })),
    job: job.id,
  }));
  if (verdict.verdict === "verified") terminal.progress(auditLine(verdict.audit));
  terminal.result(verdict, verdictLines(verdict));
  return VERDICT_STATUS[verdict.verdict];
}

export function addVerify(program: Command, run: RunCommand): void {
  program
    .command("verify")
    .description("judge a patch against a task")
    .argument("<dir>", "the task's folder")
    .requiredOption("--patch <file>", "a unified diff against the task's source")
    .action((folder: string, { patch }: { patch: string }) =>
      run((context) => verifyPatch(context, folder, patch), asInconclusive()),
    );
}
