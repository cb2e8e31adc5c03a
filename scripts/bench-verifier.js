// Measures the verifier on the verifier set, and prints the tables in docs/measurements.md. Exits 1 if a bar is missed.
//   node scripts/bench-verifier.js [accuracy] [audits] [busy] [endurance] [speed] [tries]
//     [--set DIR] [--given reproducer|fix|oracle]... [--task TEXT]... [--jobs N] [--log FILE]
import { appendFileSync, readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { App } from "../dist/cli/app.js";
import { shippedTasks } from "../dist/setup/setup.js";
import { accuracy, GIVEN } from "./bench/accuracy.js";
import { audits } from "./bench/audits.js";
import { busy } from "./bench/busy.js";
import { endurance } from "./bench/endurance.js";
import { report } from "./bench/report.js";
import { speed } from "./bench/speed.js";
import { tries } from "./bench/tries.js";

const PARTS = { accuracy, audits, busy, endurance, speed, tries };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    set: { type: "string" },
    task: { type: "string", multiple: true },
    given: { type: "string", multiple: true },
    jobs: { type: "string" },
    log: { type: "string" },
  },
});
const { set } = values;
const all = set ? readdirSync(set).map((name) => resolve(set, name)) : shippedTasks();
const folders = all.filter((folder) => values.task?.some((text) => basename(folder).includes(text)) ?? true);
const given = values.given ?? Object.keys(GIVEN);
const jobs = Number(values.jobs ?? availableParallelism());
if (positionals.some((part) => !(part in PARTS)) || folders.length === 0 || !(Number.isInteger(jobs) && jobs >= 1)) {
  console.error(
    `error: the parts are ${Object.keys(PARTS).join(", ")}; --task takes part of a task's id, and --jobs a number.`,
  );
  process.exit(2);
}

const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort());
const app = new App(process.env, interruption.signal);
try {
  for (const [part, measure] of Object.entries(PARTS).filter(
    ([name]) => positionals.length === 0 || positionals.includes(name),
  )) {
    const log = (/** @type {object} */ row) =>
      values.log && appendFileSync(values.log, `${JSON.stringify({ part, ...row })}\n`);
    report(part, await measure({ app, folders, jobs, given, log }));
  }
  console.log(
    `\n${folders.length} tasks, on ${cpus().length} cores (${cpus()[0]?.model}), with ${(await app.engine()).kind}.`,
  );
} finally {
  await app.close();
}
