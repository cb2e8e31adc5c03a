import type { Command } from "commander";
import { count } from "../../base/text.js";
import { Histories } from "../../cases/work/histories.js";
import { connectedUpstreams } from "../../net/site-mirrors.js";
import { gatherProof } from "../../proofs/gather.js";
import { isAnswerTo, storedHistories } from "../../proofs/history.js";
import { allOrdersFor } from "../../proofs/order.js";
import { writableFolder } from "../../training/destination.js";
import { mint } from "../../training/mint/mint.js";
import { type Context, numberBetween, prompterOf, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";
import { advisoryOf } from "./proof.js";

interface Flags {
  out: string;
  repeats: number;
}

interface Result {
  tasks: string[];
  skipped: { advisory: string; reason: string }[];
}

async function mintAll(context: Context, typed: string[], flags: Flags, result: Result): Promise<number> {
  const { app, terminal } = context;
  const { home, guard, signal } = app;
  const advisories = typed.map((each) => advisoryOf(context, each));
  const out = writableFolder(flags.out);
  const caseStore = await app.caseStore();
  const upstreams = await connectedUpstreams(home, guard, signal);
  const { say } = prompterOf(context);
  for (const advisory of advisories) {
    await app.job("task mint", advisory.id, async (job) => {
      const host = { home, signal, say, upstreams, sandboxes: job.sandboxes, storedPackages: caseStore.packages };
      const minting = { ...flags, out, host, signal, preparationContext: job, releases: app.releases("online") };
      const held = storedHistories(caseStore.packages, [advisory.id, ...advisory.aliases]);
      const reasons: string[] = [];
      for (const order of allOrdersFor(advisory).filter((each) => !held.some((stored) => isAnswerTo(each, stored))))
        reasons.push(...(await gatherProof(host, order, { usesGit: true, installs: false })).warnings);
      const histories = await Histories.open(caseStore, host, advisory.id, app.actor.name, { usesCaches: false });
      const folders = new Set<string>();
      for (const history of histories.all) {
        const minted = await mint(history, advisory, minting);
        if ("folder" in minted) folders.add(minted.folder);
        else reasons.push(`${history.history.name} ${history.history.fixed}: ${minted.reason}`);
      }
      result.tasks.push(...folders);
      const reason = reasons.join("\n") || "It names no fixed release of a package from npm, PyPI, Go or Maven.";
      if (folders.size === 0) result.skipped.push({ advisory: advisory.id, reason });
    });
  }
  const { tasks, skipped } = result;
  terminal.result(result, [
    ...tasks.map((folder): Line => [["green", "minted "], ` ${folder}`]),
    ...skipped.map(({ advisory, reason }): Line => [["yellow", "skipped"], ` ${advisory}. ${reason}`]),
    `${count(tasks.length, "task")} passed the check and the audit.`,
  ]);
  return skipped.length === 0 ? 0 : 1;
}

export function addMint(task: Command, run: RunCommand): void {
  task
    .command("mint")
    .description("on a connected machine, make a task from each advisory's trusted proofs")
    .argument("<advisory...>")
    .option("--out <dir>", "the folder for the tasks; one that is there already is kept", "tasks")
    .option("--repeats <n>", "runs of the tests in each audit", numberBetween(1, 1000), 3)
    .action((advisories: string[], flags: Flags) => {
      const result: Result = { tasks: [], skipped: [] };
      return run(
        (context) => mintAll(context, advisories, flags, result),
        () => ({ fields: { ...result } }),
      );
    });
}
