import { count, oneLine } from "../../../base/text.js";
import {
  cutShort,
  duration,
  estimatesOf,
  percent,
  spending,
  titleOf,
  withInterval,
} from "../../../eval/export/figures.js";
import type { Progress } from "../../../eval/runner.js";
import type { Comparison, EvalRun, TaskResult } from "../../../eval/shapes.js";
import type { Line, Style } from "../../terminal.js";

const STYLES: Record<TaskResult["outcome"], Style> = {
  solved: "green",
  unsolved: "dim",
  error: "red",
  pending: "yellow",
};
const SHOWN = 10;

export const resultLine = ({ task, outcome, detail }: TaskResult): (string | [Style, string])[] => [
  [STYLES[outcome], outcome.padEnd(9)],
  `${task}  `,
  ["dim", oneLine(detail, 140)],
];

export const progressLine = ({ result, done, total, secondsLeft }: Progress): Line => [
  `[${done}/${total}${done < total ? `, ${duration(secondsLeft)} left` : ""}] `,
  ...resultLine(result),
];

export function runLines(run: EvalRun, results: TaskResult[]): Line[] {
  const estimates = estimatesOf(run);
  const width = Math.max(...estimates.map(({ name }) => name.length));
  const failed = results.filter(({ outcome }) => outcome === "error");
  const unfinished = [
    run.errors > 0 && `${run.errors} ended in an error`,
    run.pending > 0 && `${run.pending} have not ended`,
  ].filter(Boolean);
  const advice = run.state === "running" ? "" : ` \`cofferdam eval resume ${run.run}\` takes them up.`;
  return [
    [["bold", titleOf(run)]],
    `Solved ${run.solved} of ${count(run.total, "task")}. With 95% intervals:`,
    ...estimates.map(
      (each): Line => [`  ${each.name.padEnd(width)}  ${withInterval(each).padEnd(26)}`, ["dim", each.about]],
    ),
    ...(run.manifest.model ? [`Spent ${spending(run.spent)}.`] : []),
    ...(run.manifest.model && run.perSolved ? [`For each solved task, ${spending(run.perSolved)}.`] : []),
    ...[cutShort(run)].filter(Boolean),
    ...(run.recovered > 0 ? [`Earlier errors that a retry got past: ${run.recovered}.`] : []),
    ...failed.slice(0, SHOWN).map(resultLine),
    ...(unfinished.length > 0
      ? [[["yellow", `${unfinished.join(", and ")}. They count as unsolved.${advice}`]] satisfies Line]
      : []),
  ];
}

export function comparisonLines({
  before,
  after,
  pairs,
  measures,
  finding,
  gained,
  lost,
  leftOut,
  unresolved,
  differences,
}: Comparison): Line[] {
  const points = (share: number): string => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
  const undecided =
    unresolved.length > 0
      ? `No finding: ${count(unresolved.length, "task")} failed or did not end in one run. Resume it, and compare again.`
      : `These tasks cannot tell run ${after} from run ${before}.`;
  const verdict = finding === "undecided" ? undecided : `Run ${after} is ${finding} than run ${before}.`;
  return [
    [["bold", verdict], ` Of ${count(pairs, "task")}, it gained ${gained.length} and lost ${lost.length}.`],
    ...measures.map(
      ({ name, difference, interval: [low, high], p, ...rates }) =>
        `  ${name.padEnd(11)}${percent(rates.before)} to ${percent(rates.after)}: ${points(difference)} points (${points(low)} to ${points(high)}), p = ${p.toPrecision(2)}`,
    ),
    ...differences.map((each): Line => [["dim", `  ${each}`]]),
    ...(leftOut.length > 0 ? [`Left out, ${leftOut.length}:`] : []),
    ...leftOut.slice(0, SHOWN).map(({ task, reason }) => `  ${task}: ${reason}`),
  ];
}
