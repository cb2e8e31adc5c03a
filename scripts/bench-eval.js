// `npm run bench:eval [-- MODEL]`: the time that the runner adds to a real model's episodes.
// Both are timed in one run: the clock runs from creating the run to its summary, and whatever was not spent inside an
// environment is the runner's. The home is a new one, on the same disk as COFFERDAM_HOME.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { App } from "../dist/cli/app.js";
import { chooseModel } from "../dist/cli/choose-model.js";
import { evalContextOf } from "../dist/cli/commands/eval/options.js";
import { Terminal } from "../dist/cli/terminal.js";
import { framingOf, loadSuite, manifestFor } from "../dist/eval/plan.js";
import { Runner } from "../dist/eval/runner.js";
import { Runs } from "../dist/eval/runs.js";
import { chooseItems } from "../dist/eval/selection.js";
import { openStore } from "../dist/store/store.js";
import { report } from "./bench/report.js";

const BAR = 0.05;
const QUESTIONS = 100;

const context = { app: new App(process.env, new AbortController().signal), terminal: new Terminal(false) };
const scratch = mkdtempSync(join(context.app.home, "bench-"));
const model = await (await chooseModel(context, { model: process.argv[2] }))();

/** @type {(suite: "cti" | "tasks", path: string | undefined, only: string[] | undefined, budget: object) => Promise<[number, number, number]>} */
async function measure(suite, given, only, budget) {
  let inside = 0;
  /** @type {<T>(work: () => Promise<T>) => Promise<T>} */
  const timed = async (work) => {
    const started = performance.now();
    return work().finally(() => {
      inside += performance.now() - started;
    });
  };
  const framing = framingOf(suite, { deriveSeconds: 0 });
  const { path, items: all } = loadSuite(suite, given, framing);
  const store = openStore(scratch);
  const runs = new Runs(store);
  return context.app.job("benchmark", suite, async (job) => {
    const evalContext = evalContextOf(context, job);
    // Tasks are prepared beforehand, or that slow step would flatter the ratio.
    const items = [];
    for (const item of chooseItems(all, { only })) {
      const real = await item.open(evalContext);
      /** @type {import("../dist/eval/suite.js").TaskEnvironment} */
      const watched = {
        ...real,
        attempt: (play) => timed(() => real.attempt(play)),
        grade: (answer) => timed(() => real.grade(answer)),
      };
      items.push({ ...item, open: async () => watched });
    }
    const started = performance.now();
    const run = runs.create(context.app.actor, manifestFor(suite, path, framing, { budget }), items);
    const lease = store.jobs.begin("eval", suite);
    await new Runner({ runs, run, job: lease.job, evalContext, items, model, parallel: 1, onProgress() {} }).run();
    const { errors } = runs.describe(run);
    const whole = performance.now() - started;
    store.close();
    if (errors > 0) throw new Error(`${errors} of the ${suite} tasks failed`);
    return /** @type {[number, number, number]} */ ([items.length, inside, whole - inside]);
  });
}

try {
  const questions = join(scratch, "questions.jsonl");
  const rows = Array.from({ length: QUESTIONS }, (_, at) => ({
    task: "cwe",
    input: { prompt: `Version ${at} of a parser reads past the end of its buffer. Name the weakness, and explain.` },
    ground_truth: "CWE-125",
    reward_fn: "reward_cwe_ids",
  }));
  writeFileSync(questions, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const results = Object.entries({
    cti: await measure("cti", questions, undefined, { tokens: 32 }),
    tasks: await measure("tasks", undefined, ["minimist-*", "qs-*"], { turns: 1, tokens: 256 }),
  });
  report(`The runner, with ${model.name}`, {
    table: [
      ["suite", "episodes", "in them, ms", "in the runner, ms", "added"],
      ...results.map(([suite, [episodes, inside, added]]) => [
        ...[suite, episodes, Math.round(inside), Math.round(added)],
        `${((100 * added) / inside).toFixed(2)}%`,
      ]),
    ],
    misses: results.flatMap(([suite, [, inside, added]]) => (added / inside < BAR ? [] : `${suite} adds 5% or more`)),
  });
} finally {
  await model.close();
  await context.app.close();
  rmSync(scratch, { recursive: true, force: true });
}
