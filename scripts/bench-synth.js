// Makes synthetic tasks from three real projects, has `task check` confirm each, and prints the table in
// docs/synthesis.md. Exits 1 if fewer than 50 are valid. A second run with the same folder goes on from the first.
//   node scripts/bench-synth.js --out DIR [PROJECT=COUNT]...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpus } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { report } from "./bench/report.js";

const BAR = 50;
const COUNTS = { md4c: 35, cjson: 10, giflib: 5 };
const FLAGS = ["--fuzz-seconds", "24", "--derive-seconds", "2", "--repeats", "2"];
const { values, positionals } = parseArgs({ allowPositionals: true, options: { out: { type: "string" } } });
const { out } = values;
const wanted = positionals.length > 0 ? positionals.map((each) => each.split("=")) : Object.entries(COUNTS);
if (!out || wanted.some(([project = "", count]) => !(project in COUNTS && Number(count) >= 1))) {
  console.error(`error: name a folder with --out. A count is like cjson=5, for ${Object.keys(COUNTS).join(", ")}.`);
  process.exit(2);
}

/** @param {string[]} args */
async function cofferdam(...args) {
  const main = join(import.meta.dirname, "../dist/cli/main.js");
  const started = performance.now();
  const child = spawn(process.execPath, [main, ...args, "--json"], { stdio: ["ignore", "pipe", "inherit"] });
  const [stdout] = await Promise.all([text(child.stdout), once(child, "close")]);
  return { ...JSON.parse(stdout), minutes: (performance.now() - started) / 60_000 };
}

const table = [["project", "mutants", "tried", "tasks", "new", "valid", "grade A", "minutes", "dropped"]];
const misses = [];
let total = 0;
for (const [project = "", count] of wanted) {
  const origin = join(import.meta.dirname, "bench-synth", project);
  const run = await cofferdam("task", "synth", origin, "--count", String(count), "--out", out, ...FLAGS);
  if (run.error) {
    misses.push(`${project}: ${run.error.message}`);
    continue;
  }
  const grades = [];
  for (const folder of run.tasks) {
    const { valid, reference } = await cofferdam("task", "check", folder, "--offline");
    if (valid && reference?.verdict === "verified") grades.push(reference.grade);
    else misses.push(`${folder} is not valid`);
  }
  total += grades.length;
  const dropped = Object.entries(run.dropped).map(([reason, times]) => `${reason} ${times}`);
  table.push([
    ...[project, run.mutants, run.mutants - run.untried, run.tasks.length, run.made],
    ...[grades.length, grades.filter((grade) => grade === "A").length, run.minutes.toFixed(1), dropped.join(", ")],
  ]);
}
report("synthesis", { table, misses: total < BAR ? [...misses, `${total} valid tasks, of ${BAR}`] : misses });
console.log(`\nOn ${cpus().length} cores (${cpus()[0]?.model}).`);
