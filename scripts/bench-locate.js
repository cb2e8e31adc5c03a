// `npm run bench:locate -- [FOLDER] [--lines 120,400,800] [--only PATTERN]`
// For the tasks in FOLDER, or else the verifier set: does a guided attempt show the lines that upstream's fix changes?
// It needs no model. A task with a reproducer is prepared first, so that its failure and its probes can lead.
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { App } from "../dist/cli/app.js";
import { executedByReproducer } from "../dist/episode/executed.js";
import { editableFiles } from "../dist/episode/guided/excerpts.js";
import { locate } from "../dist/episode/guided/locate.js";
import { hunksOf } from "../dist/patch/lines.js";
import { shippedTasks } from "../dist/setup/setup.js";
import { load, onPrepared } from "./bench/set.js";

/** @typedef {import("./bench/set.js").Task} Task */
/** @typedef {import("../dist/task/functions.js").Place} Place */

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { lines: { type: "string", default: "120,400,800" }, only: { type: "string", default: "" } },
});
const [set] = positionals;
const all = set ? readdirSync(set).map((name) => resolve(set, name)) : shippedTasks();
const folders = all.filter((folder) => new RegExp(values.only).test(folder));
const budgets = values.lines.split(",").map(Number);
/** A fix's comments, blank lines and imports are nothing that a model must see to write it. */
const INCIDENTAL = /^[-+\\]\s*($|\/\/|\/?\*|#(?!define)|import\b|from \S+ import\b|"[\w./-]+"$|No newline)/;

/**
 * The stretches of the source that the fix replaces. An insertion counts as the lines on both sides of it. One between
 * functions could stand anywhere, so it counts only if the fix is nothing else.
 * @type {(task: Task) => Place[]}
 */
function placesOfFix(task) {
  const { source, oracle } = task;
  const reference = oracle.reference ?? new Map();
  const places = editableFiles(task)
    .filter(({ path }) => reference.has(path))
    .flatMap(({ path, functions }) =>
      hunksOf(source, reference, path)
        .filter(({ lines }) => !lines.every((line) => INCIDENTAL.test(line)))
        .map(({ oldStart, oldLines }) => {
          const at = oldStart - 1;
          const isLoose = oldLines === 0 && !functions.some(({ from, to }) => from < at && at < to);
          return { path, from: oldLines ? at : at - 1, to: at + (oldLines || 1), isLoose };
        }),
    );
  return places.every(({ isLoose }) => isLoose) ? places : places.filter(({ isLoose }) => !isLoose);
}

/** @type {(task: Task) => Promise<import("../dist/episode/strategy.js").Leads>} */
async function leadsFor(task) {
  if (!task.reproducer) return { failure: "" };
  return onPrepared(app, task, async (prepared) => ({
    failure: prepared.baseline.reproducer?.output ?? "",
    executed: await executedByReproducer(prepared),
  }));
}

const app = new App(process.env, new AbortController().signal);
/** @type {{ shown: number, of: number }[][]} */
const rows = [];
for (const folder of folders) {
  const task = await load(app, folder);
  const leads = await leadsFor(task);
  const wanted = placesOfFix(task);
  const row = budgets.map((lines) => {
    const excerpts = locate(task, leads, lines);
    const shown = wanted.filter(({ path, from, to }) =>
      excerpts.some((each) => each.path === path && each.from < to && from < each.to),
    );
    return { shown: shown.length, of: wanted.length };
  });
  console.log([task.id, ...row.map(({ shown, of }) => `${shown} of ${of}`)].join("\t"));
  rows.push(row);
}
console.table(
  budgets.map((lines, at) => ({
    lines,
    tasks: rows.length,
    "every place of the fix": rows.filter((row) => row[at]?.shown && row[at].shown === row[at].of).length,
    "some place": rows.filter((row) => row[at]?.shown).length,
  })),
);
await app.close();
