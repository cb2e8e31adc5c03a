// Runs a model on every shipped task and prints the table in docs/measurements.md.
// TASKS, a regular expression in the environment, narrows them. Arguments go to `cofferdam remediate`, such as `--attempts 4` or `--model FILE`.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const flags = process.argv.slice(2);
const tasks = readdirSync(`${root}appliance/tasks`).filter((id) => new RegExp(process.env.TASKS ?? "").test(id));
let verified = 0;

console.log("| task | verdict | turns | candidates | prompt tokens | of them cached | generated | seconds |");
console.log("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |");
for (const task of tasks) {
  const command = [
    `${root}dist/cli/main.js`,
    "remediate",
    `${root}appliance/tasks/${task}`,
    ...flags,
    "--background",
    "--json",
  ];
  const { stdout } = spawnSync(process.execPath, command, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  const result = JSON.parse(stdout);
  if (result.error) throw new Error(`${task}: ${result.error.message}`);
  if (result.verdict === "verified") verified++;
  const stopped = result.checks.find((/** @type {{ status: string }} */ check) => check.status === "failed");
  const verdict = result.verdict + (result.grade ? ` (${result.grade})` : stopped ? ` at ${stopped.name}` : "");
  const { prompt, cached, completion } = result.usage;
  const row = [
    task,
    verdict,
    result.turns,
    result.distinctCandidates,
    prompt,
    cached,
    completion,
    Math.round(result.seconds),
  ];
  console.log(`| ${row.join(" | ")} |`);
}
console.log(
  `\nVerified: ${verified} of ${tasks.length}, on ${cpus().length} cores (${cpus()[0]?.model}), with: ${flags.join(" ")}`,
);
