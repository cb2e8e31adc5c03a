import type { JSX } from "preact";
import type { Estimate, EvalRun, RunTasks, TaskResult } from "#api";
import { search } from "../../api.js";
import { go, refine, useLoad } from "../../hooks.js";
import type { PageProps } from "../../page.js";
import { Ask, Choice } from "../../parts/form.js";
import { type Column, PAGE, Pager, Table } from "../../parts/table.js";
import { Badge, Card, Facts, Heading, Output, Problem } from "../../parts/text.js";
import { label, type Tone } from "../../words.js";
import { ComparisonPage } from "./comparison.js";
import { Bar, duration, Figure, modelOf, PassChart, suiteOf, transcriptsOf } from "./figures.js";
import { RunState } from "./list.js";
import { TranscriptsPage } from "./transcripts.js";

const TONES: Record<TaskResult["outcome"], Tone> = { solved: "good", unsolved: "plain", error: "bad", pending: "busy" };
const MAX_KINDS = 20;

type Measure = Estimate & { name: string; about: string; points?: boolean };

const MEASURES: Column<Measure>[] = [
  ["Name", ({ name }) => name, "nowrap"],
  ["Value and 95% interval", (each) => <Figure {...each} />],
  ["Chart", (each) => !each.points && <Bar {...each} />],
  ["What it counts", ({ about }) => about, "grow"],
];

function spending({ tokens, modelSeconds, gpuSeconds, cost }: EvalRun["spent"]): string {
  const parts = [
    `${Math.round(tokens).toLocaleString("en")} tokens`,
    `${duration(modelSeconds)} of model time`,
    gpuSeconds > 0 && `${duration(gpuSeconds)} of GPU time`,
    cost !== null && `a cost of ${Number(cost.toPrecision(3))}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function Compare({ run }: { run: EvalRun }): JSX.Element | null {
  const others = useLoad<{ runs: EvalRun[] }>("/runs?limit=200").value?.runs.filter(
    (each) => each.run !== run.run && each.manifest.suite === run.manifest.suite,
  );
  return others?.length ? (
    <Ask
      button="Compare"
      title="Compare with another run"
      submit="Compare them"
      onSubmit={async (values) => go(`/runs/${run.run}?before=${values.text("before")}`)}
    >
      <Choice
        label="The run to beat"
        name="before"
        options={others.map((each): [string, string] => [
          String(each.run),
          `Run ${each.run}: ${modelOf(each)} ${each.manifest.name}`,
        ])}
      />
    </Ask>
  ) : null;
}

function Tasks({ run, query }: { run: EvalRun; query: PageProps["query"] }): JSX.Element {
  const { outcome = "", offset } = query;
  const { value, problem } = useLoad<RunTasks>(
    `/runs/${run.run}/tasks${search({ limit: PAGE, offset, outcome })}`,
    run.state === "running" ? 5000 : undefined,
  );
  const { attempts } = run.manifest;
  const columns: (Column<TaskResult> | false)[] = [
    ["Task", ({ task }) => <a href={transcriptsOf(run.run, task)}>{task}</a>, "nowrap"],
    ["Outcome", (each) => <Badge tone={TONES[each.outcome]}>{label(each.outcome)}</Badge>],
    attempts > 1 && ["Passes", ({ passes }) => `${passes} of ${attempts}`, "nowrap"],
    ["Detail", ({ detail }) => detail, "grow"],
    ["Tokens", ({ tokens }) => tokens.toLocaleString("en")],
    ["Time", ({ seconds }) => duration(seconds), "nowrap"],
  ];
  return (
    <>
      <div class="row chips">
        {["", ...Object.keys(TONES)].map((each) => (
          <button key={each} type="button" aria-pressed={each === outcome} onClick={() => refine({ outcome: each })}>
            {label(each || "all tasks")}
          </button>
        ))}
      </div>
      <Problem text={problem} />
      {value && <Table name="Tasks" rows={value.tasks} columns={columns} keyOf={({ task }) => task} />}
      {value && <Pager offset={offset} shown={value.tasks.length} total={value.total} />}
    </>
  );
}

function Overview({ id, query }: PageProps): JSX.Element {
  const { value: run, problem } = useLoad<EvalRun>(`/runs/${encodeURIComponent(id)}`, 5000);
  if (!run) return <Problem text={problem} />;
  const { attempts, rule, model, strategy, name } = run.manifest;
  const solved = {
    name: attempts > 1 ? `solved, selected of ${attempts}` : "solved",
    about: rule,
    value: run.rate,
    interval: run.interval,
  };
  const scores = run.scores.map((each) =>
    each.partial ? { ...each, about: `${each.about}. Counted on ${each.of} of ${run.total} tasks` } : each,
  );
  const passes = (attempts > 1 ? run.passAt : []).map((each) => ({
    ...each,
    name: `pass@${each.k}`,
    about: each.k === 1 ? "One attempt solves it" : `Any of ${each.k} attempts solves it`,
  }));
  const kinds = run.kinds
    .toSorted((a, b) => b.total - a.total)
    .slice(0, MAX_KINDS)
    .map((each) => ({ ...each, name: each.kind, about: `Solved ${each.solved} of ${each.total}` }));
  return (
    <>
      <Heading
        title={`Run ${run.run}: ${suiteOf(run)}`}
        about={[modelOf(run), model && strategy, name].filter(Boolean).join(" · ")}
      >
        <Compare run={run} />
        {["html", "csv", "json"].map((format) => (
          <a key={format} class="button" href={`/api/runs/${run.run}/export?format=${format}`} download>
            {format.toUpperCase()}
          </a>
        ))}
      </Heading>
      <Problem text={problem} />
      <div class="tiles">
        <Card title={`Solved ${run.solved} of ${run.total}`}>
          <RunState {...run} />
          <Facts
            rows={{
              Spent: model && spending(run.spent),
              "For each solved": model && run.perSolved && spending(run.perSolved),
              "Attempts ended": Object.entries(run.stops)
                .map(([stop, times]) => `${times} ${stop.replace("_", " ")}`)
                .join(", "),
              "Errors retried": run.recovered > 0 && run.recovered,
            }}
          />
          {run.errors + run.pending > 0 && (
            <p class="quiet">Tasks in error, and those that have not ended, count as unsolved.</p>
          )}
          <Output title="Manifest" text={JSON.stringify(run.manifest, null, 2)} />
        </Card>
        {attempts > 1 && (
          <Card title="pass@k">
            <PassChart {...run} />
            <p class="quiet">
              The chance that any of k attempts solves a task, with its 95% interval. The dashed line is the rate of the
              attempt selected without the grader.
            </p>
          </Card>
        )}
      </div>
      <Table name="Scores" rows={[solved, ...scores, ...passes]} columns={MEASURES} />
      {kinds.length > 1 && <Table name="The largest kinds" rows={kinds} columns={MEASURES} />}
      <Tasks run={run} query={query} />
    </>
  );
}

export function RunPage(props: PageProps): JSX.Element {
  const { task, before } = props.query;
  if (task) return <TranscriptsPage key={task} run={props.id} task={task} />;
  return before ? <ComparisonPage key={before} after={props.id} before={before} /> : <Overview {...props} />;
}
