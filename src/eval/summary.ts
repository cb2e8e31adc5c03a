import type { AttemptLine, RunManifest, RunTask, Summary, TaskResult } from "./shapes.js";
import { average, passAt, share, sum } from "./statistics.js";

function grouped<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** As in an episode: furthest through the visible checks; then given most often; then smallest; then first. */
export function selectAmong(attempts: AttemptLine[]): AttemptLine | undefined {
  const votes = grouped(attempts, ({ standing }) => standing?.key ?? "");
  const sortKey = ({ standing, attempt }: AttemptLine): number[] =>
    standing ? [standing.rank, votes.get(standing.key)?.length ?? 0, -standing.size, -attempt] : [-1, 0, 0, -attempt];
  const compare = (a: number[], b: number[]): number => b.map((each, at) => each - (a[at] ?? 0)).find(Boolean) ?? 0;
  return attempts.toSorted((a, b) => compare(sortKey(a), sortKey(b)))[0];
}

const tokensOf = ({ effort }: AttemptLine): number => effort.promptTokens + effort.generatedTokens;

export function resultOf(task: RunTask, attempts: AttemptLine[], wanted: number): TaskResult {
  const failed = attempts.find(({ error }) => error !== null);
  const allGraded = attempts.filter(({ grade }) => grade).length === wanted;
  const selected = allGraded ? selectAmong(attempts) : undefined;
  let outcome: TaskResult["outcome"] = "pending";
  if (failed) outcome = "error";
  else if (selected) outcome = selected.grade?.solved ? "solved" : "unsolved";
  return {
    ...task,
    outcome,
    selected: selected?.attempt ?? null,
    passes: attempts.filter(({ grade }) => grade?.solved).length,
    scores: selected?.grade?.scores ?? {},
    detail: failed?.error ?? selected?.grade?.detail ?? "",
    stop: selected?.effort.stop ?? "",
    tokens: sum(attempts.map(tokensOf)),
    seconds: sum(attempts.map(({ effort }) => effort.seconds)),
  };
}

export function resultsOf(tasks: RunTask[], attempts: AttemptLine[], wanted: number): TaskResult[] {
  const byTask = grouped(attempts, ({ task }) => task);
  return tasks.map((task) => resultOf(task, byTask.get(task.task) ?? [], wanted));
}

const solvedIn = (results: TaskResult[]): number[] => results.map(({ outcome }) => Number(outcome === "solved"));

/** Every task is in every denominator, whatever became of it. */
export function summarise(manifest: RunManifest, results: TaskResult[], attempts: AttemptLine[]): Summary {
  const counted = (outcome: TaskResult["outcome"]): number => results.filter((each) => each.outcome === outcome).length;
  const { value: rate, interval } = share(solvedIn(results));
  const n = manifest.attempts;
  const powers = Array.from({ length: Math.ceil(Math.log2(n)) }, (_, power) => 2 ** power);
  const modelSeconds = sum(attempts.map(({ effort }) => effort.modelSeconds));
  const spentFor = (tasks: number): Summary["spent"] => ({
    tokens: sum(attempts.map(tokensOf)) / tasks,
    modelSeconds: modelSeconds / tasks,
    gpuSeconds: (modelSeconds * manifest.gpus) / tasks,
    cost: manifest.hourCost === null ? null : ((modelSeconds / 3600) * manifest.hourCost) / tasks,
  });
  return {
    total: results.length,
    solved: counted("solved"),
    errors: counted("error"),
    pending: counted("pending"),
    rate,
    interval,
    passAt: [...powers, n].map((k) => ({
      k,
      ...share(results.map(({ selected, passes }) => (selected === null ? 0 : passAt(k, n, passes)))),
    })),
    scores: manifest.scores.flatMap((kind) => {
      const values = results.flatMap(({ scores }) => scores[kind.name] ?? (kind.partial ? [] : 0));
      return values.length > 0 ? { ...kind, ...(kind.points ? average : share)(values), of: values.length } : [];
    }),
    kinds: [...grouped(results, ({ kind }) => kind)].map(([kind, members]) => ({
      kind,
      total: members.length,
      solved: sum(solvedIn(members)),
      ...share(solvedIn(members)),
    })),
    stops: Object.fromEntries(
      [...grouped(attempts, ({ effort }) => effort.stop)].map(([stop, members]) => [stop, members.length]),
    ),
    recovered: sum(attempts.map(({ error, failures }) => (error === null ? failures : 0))),
    spent: spentFor(1),
    perSolved: counted("solved") > 0 ? spentFor(counted("solved")) : null,
  };
}
