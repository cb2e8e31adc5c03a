import type { Command } from "commander";
import { Fault } from "../../base/errors.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";

async function list({ app, terminal }: Context, limit: number): Promise<number> {
  app.store.jobs.abandonExpired();
  const jobs = app.store.jobs.latest(limit).map(({ result, ...job }) => {
    const verdict =
      typeof result === "object" && result !== null && "verdict" in result ? String(result.verdict) : null;
    return { ...job, verdict };
  });
  const lines = jobs.map((job) =>
    [job.id, job.startedAt, job.kind.padEnd(10), (job.verdict ?? job.state).padEnd(12), job.subject].join("  "),
  );
  terminal.result({ jobs }, lines.length > 0 ? lines : ["No job has run yet."]);
  return 0;
}

async function show({ app, terminal }: Context, id: string): Promise<number> {
  const job = app.store.jobs.find(id);
  if (!job) throw new Fault("usage", `There is no job ${id}. \`cofferdam job list\` shows the latest.`);
  const whole = { ...job, events: app.store.jobs.events(id) };
  terminal.result(whole, terminal.json ? [] : [JSON.stringify(whole, null, 2)]);
  return 0;
}

export function addJob(program: Command, run: RunCommand): void {
  const job = program.command("job").description("read stored results");
  job
    .command("list")
    .description("list the latest jobs")
    .option("--limit <n>", "how many", numberBetween(1, 100_000), 20)
    .action(({ limit }: { limit: number }) => run((context) => list(context, limit)));
  job
    .command("show")
    .description("print a job's result and trajectory")
    .argument("<id>")
    .action((id: string) => run((context) => show(context, id)));
}
