import type { JSX } from "preact";
import type { Comparison } from "#api";
import { search } from "../../api.js";
import { useLoad } from "../../hooks.js";
import { type Column, Table } from "../../parts/table.js";
import { Card, Heading, Notice, Points, Problem } from "../../parts/text.js";
import { Bar, Figure, percent, transcriptsOf } from "./figures.js";

const TONES = { better: "good", worse: "bad", undecided: "plain" } as const;
const MAX_LINKS = 100;

function Changed({ title, run, tasks }: { title: string; run: number; tasks: string[] }): JSX.Element {
  return (
    <Card title={`${title}: ${tasks.length}`}>
      <p class="row">
        {tasks.slice(0, MAX_LINKS).map((task) => (
          <a key={task} href={transcriptsOf(run, task)}>
            {task}
          </a>
        ))}
      </p>
    </Card>
  );
}

function findingOf({ finding, after, unresolved }: Comparison): string {
  if (finding !== "undecided") return `Run ${after} is ${finding}.`;
  return unresolved.length > 0
    ? `No finding: ${unresolved.length} of the tasks failed or did not end in one run. Resume it, and compare again.`
    : "These tasks cannot tell the runs apart.";
}

export function ComparisonPage({ before, after }: { before: string; after: string }): JSX.Element {
  const { value, problem } = useLoad<Comparison>(`/runs/${encodeURIComponent(after)}/comparison${search({ before })}`);
  const columns: Column<Comparison["measures"][number]>[] = [
    ["Score", ({ name }) => name],
    [`Run ${before}`, (each) => percent(each.before)],
    [`Run ${after}`, (each) => percent(each.after)],
    ["Difference and 95% interval", ({ difference, interval }) => <Figure value={difference} interval={interval} />],
    ["Chart", ({ difference, interval }) => <Bar value={difference} interval={interval} signed />],
    ["p", ({ p }) => p.toPrecision(2)],
  ];
  return (
    <>
      <Heading
        title={`Run ${after} against run ${before}`}
        about="An exact paired test, over the tasks that have a result in both."
      >
        <a class="button" href={`#/runs/${encodeURIComponent(after)}`}>
          Back to the run
        </a>
      </Heading>
      <Problem text={problem} />
      {value && (
        <>
          <Notice tone={TONES[value.finding]}>
            <strong>{findingOf(value)}</strong>
            <p>
              Of {value.pairs} with a result in both, run {after} gained {value.gained.length} and lost{" "}
              {value.lost.length}.
              {value.leftOut.length > 0 && ` Left out: ${value.leftOut.length}, for the reasons below.`}
            </p>
            <Points texts={value.differences} />
          </Notice>
          <Table name="Differences" rows={value.measures} columns={columns} />
          <div class="tiles">
            <Changed title="Gained" run={value.after} tasks={value.gained} />
            <Changed title="Lost" run={value.after} tasks={value.lost} />
            <Card title={`Left out: ${value.leftOut.length}`}>
              <Points texts={value.leftOut.map(({ task, reason }) => `${task}: ${reason}`)} />
            </Card>
          </div>
        </>
      )}
    </>
  );
}
