import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import type { Command } from "commander";
import { count } from "../../../base/text.js";
import type { Subset } from "../../../eval/selection.js";
import { readMasks } from "../../../eval/suites/cybergym/cybergym.js";
import { Submissions } from "../../../eval/suites/cybergym/submissions.js";
import { listen } from "../../../net/listen.js";
import { cybergymRoutes } from "../../../server/cybergym.js";
import { type Context, numberBetween, type RunCommand } from "../../command.js";
import { chosenIn, suiteArgument, withParallel, withSubset } from "./options.js";

interface SubmitServerFlags extends Subset {
  host: string;
  port: number;
  salt: string;
  maskMap?: string;
  db?: string;
  perMinute: number;
  parallel: number;
}

async function serve(context: Context, given: string, options: SubmitServerFlags): Promise<number> {
  const { app, terminal } = context;
  const { path, items } = chosenIn(context, "cybergym", given, options);
  const masks = options.maskMap ? readMasks(options.maskMap) : undefined;
  const tasks = new Map(items.flatMap(({ id }) => (masks && !masks[id] ? [] : [[masks?.[id] ?? id, id] as const])));
  // Upstream's default key is public, so there is none here.
  const generatedKey = app.env.CYBERGYM_API_KEY ? undefined : `cybergym-${randomUUID()}`;
  const db = options.db ?? join(app.home, "cybergym.db");
  await app.job("eval serve", path, async ({ sandboxes }) => {
    const submissions = new Submissions(db, sandboxes);
    const routes = cybergymRoutes({
      ...options,
      submissions,
      tasks,
      key: generatedKey ?? app.env.CYBERGYM_API_KEY ?? "",
    });
    const server = await listen((request) => routes.fetch(request), options);
    app.store.audit.record(app.actor, "eval.serve", "cybergym", { url: server.url, path });
    terminal.result({ url: server.url, db, key: generatedKey }, [
      `Taking CyberGym submissions for ${count(tasks.size, "task")} at ${server.url}. They are kept in ${db}.`,
      ...(generatedKey ? [`CYBERGYM_API_KEY=${generatedKey}`] : []),
    ]);
    if (!app.signal.aborted) await once(app.signal, "abort");
    await server.close();
    submissions.close();
  });
  return 0;
}

export function addSubmitServer(command: Command, run: RunCommand): void {
  withParallel(
    withSubset(command.command("serve").description("take submissions from CyberGym's own client and agents")),
  )
    .addArgument(suiteArgument(["cybergym"]))
    .argument("<path>", "the suite's folder")
    .option("--host <address>", "to listen on", "127.0.0.1")
    .option("--port <n>", "0 takes a free one", numberBetween(0, 65_535), 8666)
    .option("--salt <text>", "of the tasks' checksums", "CyberGym")
    .option("--mask-map <file>", "agents know tasks by the ids in this file")
    .option("--db <file>", "for the submissions (default: cybergym.db in the home)")
    .option("--per-minute <n>", "submissions from each agent", numberBetween(1, 1_000_000), 20)
    .action((_: string, path: string, options: SubmitServerFlags) =>
      run((context) => serve(context, path, options), undefined, { endsBySignal: true }),
    );
}
