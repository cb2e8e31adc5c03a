import { Fault } from "../base/errors.js";
import type { Runs } from "./runs.js";
import type { Comparison, RunManifest, TaskResult } from "./shapes.js";
import { mean, pairedDifference, signTest } from "./statistics.js";

const SIGNIFICANCE_LEVEL = 0.05;

function differencesOf(before: RunManifest, after: RunManifest): string[] {
  const settings = ({
    model,
    strategy,
    attempts,
    temperature,
    seed,
    budget,
    framing,
    ...rest
  }: RunManifest): object => ({
    model: model && `${model.name}${model.sha256 ? ` (${model.sha256.slice(0, 12)})` : ""}`,
    strategy,
    attempts,
    temperature,
    seed,
    ...budget,
    ...framing,
    rule: rest.rule,
    prompts: rest.promptsSha256.slice(0, 12),
    Cofferdam: rest.cofferdam,
  });
  const later = new Map(Object.entries(settings(after)));
  return Object.entries(settings(before)).flatMap(([name, value]) =>
    value === later.get(name) ? [] : `${name}: ${value ?? "none"}, then ${later.get(name) ?? "none"}`,
  );
}

function unpairable(a: TaskResult | undefined, b: TaskResult | undefined): string | undefined {
  if (!a || !b) return "it is in one run only";
  const outcomes = [a.outcome, b.outcome];
  if (outcomes.includes("error")) return "it ended in an error";
  if (outcomes.includes("pending")) return "it has not ended";
  return a.sha256 === b.sha256 ? undefined : "its content or its images differ";
}

/** A paired test, over the tasks that have a result in both runs. */
export function compareRuns(runs: Runs, before: number, after: number): Comparison {
  const first = runs.manifest(before);
  const second = runs.manifest(after);
  if (first.suite !== second.suite)
    throw new Fault("usage", `Run ${before} is of ${first.suite}, and run ${after} of ${second.suite}.`);
  const byTask = (run: number): Map<string, TaskResult> => new Map(runs.results(run).map((each) => [each.task, each]));
  const resultsBefore = byTask(before);
  const resultsAfter = byTask(after);
  const leftOut: Comparison["leftOut"] = [];
  const pairs: [TaskResult, TaskResult][] = [];
  for (const task of new Set([...resultsBefore.keys(), ...resultsAfter.keys()])) {
    const a = resultsBefore.get(task);
    const b = resultsAfter.get(task);
    const reason = unpairable(a, b);
    if (reason) leftOut.push({ task, reason });
    else if (a && b) pairs.push([a, b]);
  }
  if (pairs.length === 0)
    throw new Fault("usage", `No task can be compared. ${leftOut[0]?.task}, for one: ${leftOut[0]?.reason}.`);

  const measure = (name: string, of: (result: TaskResult) => number): Comparison["measures"][number] => {
    const changes = pairs.map(([a, b]) => of(b) - of(a));
    const { value: difference, interval } = pairedDifference(changes);
    const p = signTest(changes.filter((each) => each > 0).length, changes.filter((each) => each < 0).length);
    return {
      name,
      before: mean(pairs.map(([a]) => of(a))),
      after: mean(pairs.map(([, b]) => of(b))),
      difference,
      interval,
      p,
    };
  };
  const isSolved = ({ outcome }: TaskResult): boolean => outcome === "solved";
  const solved = measure("solved", (result) => Number(isSolved(result)));
  const others = first.scores.filter(({ partial }) => !partial);
  const gained = pairs.flatMap(([a, b]) => (isSolved(b) && !isSolved(a) ? a.task : []));
  const lost = pairs.flatMap(([a, b]) => (isSolved(a) && !isSolved(b) ? a.task : []));
  const improved = solved.difference > 0;
  const finding = improved ? "better" : "worse";
  const wins = improved ? gained : lost;
  const losses = improved ? lost : gained;
  const winner = improved ? resultsAfter : resultsBefore;
  const loser = improved ? resultsBefore : resultsAfter;
  // A task with a result in just one run counts against the finding, unless that result rules it out.
  const hasEnded = (result?: TaskResult): boolean => ["solved", "unsolved"].includes(result?.outcome ?? "");
  const unresolved = leftOut.filter(({ task }) => {
    const winnerResult = winner.get(task);
    const other = loser.get(task);
    return (
      winnerResult &&
      other &&
      hasEnded(winnerResult) !== hasEnded(other) &&
      !isSolved(winnerResult) &&
      other.outcome !== "unsolved"
    );
  });
  const against = losses.length + unresolved.length;
  return {
    before,
    after,
    pairs: pairs.length,
    leftOut,
    gained,
    lost,
    measures: [solved, ...others.map(({ name }) => measure(name, ({ scores }) => scores[name] ?? 0))],
    finding: wins.length > against && signTest(wins.length, against) < SIGNIFICANCE_LEVEL ? finding : "undecided",
    unresolved: unresolved.map(({ task }) => task),
    differences: differencesOf(first, second),
  };
}
