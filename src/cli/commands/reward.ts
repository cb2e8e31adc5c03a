import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { Sessions } from "../../accounts/sessions.js";
import { Users } from "../../accounts/users.js";
import { count } from "../../base/text.js";
import { STRATEGIES, type StrategyName } from "../../episode/events.js";
import { isAttackSuite, manifestFor } from "../../eval/plan.js";
import { SUITE_NAMES, type SuiteName } from "../../eval/shapes.js";
import { listen } from "../../net/listen.js";
import { mount } from "../../server/mount.js";
import { rewardRoutes } from "../../server/rewards.js";
import { TrainingLedger } from "../../training/ledger.js";
import { marksOf } from "../../training/marks.js";
import { openRewards } from "../../training/rewards/rewards.js";
import { type AddressOptions, addressOf, withAddress } from "../addresses.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { type HeldOutOptions, heldOutIn, withHeldOut } from "../held-out.js";
import { warningLines } from "../present.js";
import { chosenIn, evalContextOf, type SuiteOptions, withSuite } from "./eval/options.js";
import { type BudgetOptions, budgetOf, withBudget } from "./remediate.js";

interface RewardOptions extends SuiteOptions, AddressOptions, BudgetOptions, HeldOutOptions {
  strategy?: StrategyName;
  idleSeconds: number;
  maxEpisodes: number;
  scoreLastTurn?: boolean;
}

/** A trainer stops its rollouts while it updates the weights, so time is limited only if that is asked for. */
const UNTIMED = { seconds: 7 * 86_400 };
const SHUTDOWN_MS = 5000;

async function serve(
  context: Context,
  suite: SuiteName,
  given: string | undefined,
  options: RewardOptions,
): Promise<number> {
  const { app, terminal } = context;
  const { store, home, log, signal } = app;
  const address = addressOf(options);
  const { path, framing, items } = chosenIn(context, suite, given, options);
  const { strategy, budget } = manifestFor(suite, path, framing, {
    ...options,
    budget: { ...UNTIMED, ...budgetOf(options) },
  });
  const heldOut = heldOutIn(context, options);
  if (!heldOut.isEmpty) {
    const marked = items.map((item) => ({ id: item.id, marks: marksOf(suite, item, app.advisories) }));
    heldOut.refuse(marked, "Leave them out with --only. `--eval none` lifts the suites of promotions.");
  }
  await app.job("reward serve", path, async (job) => {
    const ledger = new TrainingLedger(store);
    const users = new Users(store);
    const rewards = openRewards({
      ...options,
      suite,
      items,
      evalContext: evalContextOf(context, job),
      rules: { strategy: strategy ?? "guided", budget, scoreLastTurn: options.scoreLastTurn },
      onFirstUse: (item) => ledger.note(marksOf(suite, item, app.advisories), "reward serve"),
    });
    const routes = mount(
      { caseStore: { home, store }, users, sessions: new Sessions(store, users), log },
      rewardRoutes(rewards),
    );
    const server = await listen((request, peer) => routes.fetch(request, peer), address);
    store.audit.record(app.actor, "reward.serve", suite, { url: server.url, path, tasks: items.length });
    terminal.result({ url: server.url, suite, tasks: items.length }, [
      `Giving rewards for ${count(items.length, "task")} at ${server.url}`,
      "Trainers need a token: `cofferdam token create NAME --role analyst`.",
    ]);
    if (!server.loopback && !address.tls)
      terminal.progress(
        ...warningLines(["tokens and source code cross the network in the clear. Give --tls-cert and --tls-key."]),
      );
    if (!signal.aborted) await once(signal, "abort");
    const closed = Promise.all([server.close(), rewards.episodes.closeAll()]);
    await Promise.race([closed, sleep(SHUTDOWN_MS, undefined, { ref: false })]);
    server.cutOff();
  });
  return 0;
}

export function addReward(program: Command, run: RunCommand): void {
  const command = program
    .command("reward")
    .description("rewards for reinforcement learning")
    .command("serve")
    .description("offer a suite's episodes and rewards to a trainer");
  const suites = SUITE_NAMES.filter((name) => !isAttackSuite(name));
  withHeldOut(withBudget(withAddress(withSuite(command, suites, availableParallelism()), 8700)), "those of promotions")
    .addOption(new Option("--strategy <name>", "for suites that patch (default: guided)").choices(STRATEGIES))
    .option(
      "--idle-seconds <n>",
      "after which an episode or a task's environment expires",
      numberBetween(1, 86_400),
      900,
    )
    .option("--score-last-turn", "score an episode that has used all its turns, rather than mask it")
    .option("--max-episodes <n>", "that may be open at once", numberBetween(1, 100_000), 256)
    .action((suite: SuiteName, path: string | undefined, options: RewardOptions) =>
      run((context) => serve(context, suite, path, options), undefined, { endsBySignal: true }),
    );
}
