import type { JSX } from "preact";
import type { EvalRun } from "#api";
import { search } from "../../api.js";
import { useLoad } from "../../hooks.js";
import type { PageProps } from "../../page.js";
import { type Column, PAGE, Pager, Table } from "../../parts/table.js";
import { Badge, Empty, Heading, Problem, When } from "../../parts/text.js";
import { Bar, duration, Figure, modelOf, suiteOf } from "./figures.js";

export function RunState({ state, total, pending, errors, secondsLeft }: EvalRun): JSX.Element {
  const progress = `${total - pending} of ${total}${secondsLeft === null ? "" : `, ${duration(secondsLeft)} left`}`;
  return (
    <span class="row">
      {state === "finished" ? (
        <Badge tone="plain">Finished</Badge>
      ) : (
        <Badge tone={state === "running" ? "busy" : "warn"}>
          {state === "running" ? "Running" : "Stopped"}: {progress}
        </Badge>
      )}
      {errors > 0 && <Badge tone="bad">{errors} in error</Badge>}
    </span>
  );
}

const COLUMNS: Column<EvalRun>[] = [
  [
    "Run",
    ({ run, manifest }) => (
      <>
        <a href={`#/runs/${run}`}>Run {run}</a> <span class="quiet">{manifest.name}</span>
      </>
    ),
  ],
  ["Suite", suiteOf, "nowrap"],
  [
    "Model",
    (run) =>
      [
        modelOf(run),
        run.manifest.model && run.manifest.strategy,
        run.manifest.attempts > 1 && `${run.manifest.attempts} attempts`,
      ]
        .filter(Boolean)
        .join(", "),
    "name",
  ],
  ["Solved", ({ solved, total }) => `${solved} of ${total}`, "nowrap"],
  [
    "Rate and 95% interval",
    ({ rate, interval }) => (
      <>
        <Figure value={rate} interval={interval} />
        <Bar value={rate} interval={interval} />
      </>
    ),
  ],
  ["State", (run) => <RunState {...run} />],
  ["Begun", ({ createdAt }) => <When time={createdAt} />],
];

export function RunsPage({ query }: PageProps): JSX.Element {
  const { value, problem } = useLoad<{ runs: EvalRun[]; more: boolean }>(
    `/runs${search({ limit: PAGE, offset: query.offset })}`,
    5000,
  );
  return (
    <>
      <Heading title="Benchmark runs" about="Whether a model is good enough, and whether it beats the last one." />
      <Problem text={problem} />
      {value?.runs.length === 0 && (
        <Empty title="No run yet">
          An engineer starts one on the appliance, with <code>cofferdam eval run tasks</code>.
        </Empty>
      )}
      {!!value?.runs.length && (
        <>
          <Table name="Runs" rows={value.runs} columns={COLUMNS} keyOf={({ run }) => run} />
          <Pager offset={query.offset} shown={value.runs.length} more={value.more} />
        </>
      )}
    </>
  );
}
