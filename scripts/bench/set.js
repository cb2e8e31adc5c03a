// The verifier set, and the means to judge its patches in this process.

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import pLimit from "p-limit";
import { parse, stringify } from "yaml";
import { readPatch } from "../../dist/patch/parse.js";
import { loadTask } from "../../dist/task/load.js";
import { prepare } from "../../dist/verifier/prepare.js";
import { stoppingCheck } from "../../dist/verifier/verdict.js";
import { verify } from "../../dist/verifier/verify.js";

/**
 * @typedef {import("../../dist/cli/app.js").App} App
 * @typedef {import("../../dist/task/task.js").Task} Task
 * @typedef {import("../../dist/verifier/verdict.js").Verdict} Verdict
 * @typedef {{ label: string, name: string, path: string }} Labelled
 * @typedef {{ app: App, folders: string[], jobs: number, given: string[], log: (row: object) => void }} Bench
 * @typedef {import("./report.js").Outcome} Outcome
 */

/** @type {(folder: string) => Labelled[]} */
export const patchesOf = (folder) =>
  ["right", "wrong"].flatMap((label) => {
    const within = join(folder, "patches", label);
    return (existsSync(within) ? readdirSync(within) : []).map((name) => ({
      label,
      name: basename(name, ".patch"),
      path: join(within, name),
    }));
  });

/**
 * A copy of the task as a user would have it: one reproducer, the project's tests, and perhaps upstream's fix.
 * @type {(app: App, folder: string, keepsFix?: boolean) => string}
 */
export function withheld(app, folder, keepsFix = false) {
  const copy = join(app.home, keepsFix ? "with-fix" : "withheld", basename(folder));
  rmSync(copy, { recursive: true, force: true });
  cpSync(folder, copy, {
    recursive: true,
    filter: (path) => !["oracle", "patches", "witnesses"].some((name) => path === join(folder, name)),
  });
  const { held_out, behaviour, reference, ...keys } = parse(readFileSync(join(folder, "task.yaml"), "utf8"));
  const kept = {
    ...keys,
    reference: keepsFix ? reference : undefined,
    reproducer: { ...keys.reproducer, variants: undefined },
    fuzz: keys.fuzz && { target: keys.fuzz.target },
  };
  writeFileSync(join(copy, "task.yaml"), stringify(kept));
  return copy;
}

/** @type {(app: App, folder: string) => Promise<Task>} */
export const load = (app, folder) => loadTask(folder, app.releases("online"));

/**
 * Runs `work` in a job of its own, as each command does, on the prepared task.
 * @template T
 * @param {App} app
 * @param {Task} task
 * @param {(prepared: import("../../dist/verifier/prepare.js").Prepared, job: import("../../dist/cli/app.js").Job) => Promise<T>} work
 */
export function onPrepared(app, task, work) {
  return app.job("benchmark", task.id, async (job) => work(await prepare(task, job, () => undefined), job));
}

/** @type {(app: App, task: Task, patch: string | import("../../dist/patch/patch.js").Patch) => Promise<Verdict>} */
export const judge = (app, task, patch) =>
  onPrepared(app, task, (prepared) =>
    verify({
      task,
      patch: typeof patch === "string" ? readPatch(patch) : patch,
      prepared: async () => prepared,
      signal: app.signal,
    }),
  );

/** @type {(verdict: Verdict) => string | undefined} */
export const stoppedAt = ({ checks }) => stoppingCheck(checks)?.name;

/**
 * Works through the items, `jobs` at a time.
 * @template Item, Result
 * @param {Item[]} items
 * @param {number} jobs
 * @param {(item: Item) => Promise<Result[]>} work
 */
export async function inParallel(items, jobs, work) {
  const limit = pLimit(jobs);
  const results = await Promise.all(items.map((item) => limit(work, item)));
  return results.flat();
}
