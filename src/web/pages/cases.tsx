import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { CaseLine, CaseList, CaseState, Source, Submitted } from "#api";
import { search } from "../api.js";
import { refine, useLoad, usePageContext, useRole } from "../hooks.js";
import type { PageProps } from "../page.js";
import { Ask, Choice, Search, Tick } from "../parts/form.js";
import { SubmitCases, SubmittedNotice } from "../parts/submit.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Badge, Empty, Heading, Problem, RiskText, StateBadge, VerdictBadge, When } from "../parts/text.js";
import { label, STATES } from "../words.js";

const REFRESH_MS = 2000;

const COLUMNS: Column<CaseLine>[] = [
  ["Case", ({ id }) => <span class="quiet">{id}</span>],
  [
    "Advisory",
    ({ id, advisory, summary, priority }) => (
      <>
        <a href={`#/cases/${id}`}>{advisory}</a>{" "}
        {priority !== "normal" && <Badge tone={priority === "low" ? "plain" : "warn"}>{label(priority)}</Badge>}
        <p class="quiet">{summary.length > 130 ? `${summary.slice(0, 129)}…` : summary}</p>
      </>
    ),
    "grow",
  ],
  ["Source", ({ source }) => source, "name"],
  ["Risk", (line) => <RiskText {...line} />],
  ["State", (line) => <StateBadge {...line} />],
  [
    "Result",
    (line) => (
      <>
        <VerdictBadge {...line} />
        {line.route && <p class="quiet">{label(line.route)}</p>}
      </>
    ),
  ],
  ["Changed", ({ updatedAt }) => <When time={updatedAt} />],
];

function Filters({ query, states }: Pick<PageProps, "query"> & Pick<CaseList, "states">): JSX.Element {
  const sources = useLoad<{ sources: Source[] }>("/sources").value?.sources ?? [];
  const counted = (Object.keys(STATES) as CaseState[]).filter((state) => states[state] > 0 || state === query.state);
  const chip = (state: CaseState | undefined, text: string, amount: number): JSX.Element => (
    <button key={text} type="button" aria-pressed={query.state === state} onClick={() => refine({ state })}>
      {text} {amount.toLocaleString("en")}
    </button>
  );
  return (
    <>
      <search class="row fields">
        <Search label="Search" value={query.q} />
        <Choice
          label="Source"
          name="source"
          chosen={query.source}
          options={[["", "Any"], ...sources.map(({ name }): [string, string] => [name, name])]}
          onChoose={(source) => refine({ source })}
        />
        <Choice
          label="Grade"
          name="grade"
          chosen={query.grade}
          options={[["", "Any"], "A", "B", "C", "D", "E"]}
          onChoose={(grade) => refine({ grade })}
        />
        <Choice
          label="Order"
          name="sort"
          chosen={query.sort}
          options={[["", "Most pressing"], "newest", ["updated", "Last changed"]]}
          onChoose={(sort) => refine({ sort })}
        />
        <Tick
          label="Known exploited"
          name="kev"
          checked={!!query.kev}
          onChange={(event) => refine({ kev: event.currentTarget.checked ? "true" : undefined })}
        />
      </search>
      <div class="row chips">
        {chip(
          undefined,
          "All",
          Object.values(states).reduce((sum, each) => sum + each, 0),
        )}
        {counted.map((state) => chip(state, STATES[state][0], states[state]))}
      </div>
    </>
  );
}

function RetryFailed({ amount, source, onDone }: { amount: number; source?: string; onDone(): void }): JSX.Element {
  const { api } = usePageContext();
  const mayAct = useRole("analyst");
  return (
    <Ask
      button="Retry the failed"
      submit="Run them"
      isOffered={mayAct && amount > 0}
      onSubmit={() => api.send("POST", "/cases/retry", { state: "failed", source }).then(onDone)}
    >
      <p>
        Every case{source && ` of ${source}`} that the appliance failed to run is queued again, as it was asked for.
      </p>
    </Ask>
  );
}

export function CasesPage({ query }: PageProps): JSX.Element {
  const { value, problem, reload } = useLoad<CaseList>(`/cases${search(query)}`, REFRESH_MS);
  const [submitted, setSubmitted] = useState<Submitted>();
  const [wasFiltered, setWasFiltered] = useState(false);
  if (search(query) && !wasFiltered) setWasFiltered(true);
  const isNew = value?.total === 0 && !wasFiltered;
  return (
    <>
      <Heading title="Cases" about="One flaw in one source, from its advisory to an approved fix.">
        {!!value?.total && (
          <a class="button" download href={`/api/cases.csv${search(query)}`}>
            Export CSV
          </a>
        )}
        {value && <RetryFailed amount={value.states.failed} source={query.source} onDone={reload} />}
        <SubmitCases
          button="Submit cases"
          source={query.source}
          onSubmitted={(each) => {
            setSubmitted(each);
            reload();
          }}
        />
      </Heading>
      <Problem text={problem} />
      <Problem text={value?.obstacle ? `Cases are waiting. ${value.obstacle}` : ""} />
      <SubmittedNotice submitted={submitted} />
      {isNew && (
        <Empty title="No cases yet">
          <a href="#/sources">Register a source</a>, then submit a CVE or{" "}
          <a href="#/findings">import a scanner's report</a>. To see a case at work, try one of the{" "}
          <a href="#/tasks">tasks</a>.
        </Empty>
      )}
      {value && !isNew && <Filters query={query} states={value.states} />}
      {value &&
        !isNew &&
        (value.total > 0 ? (
          <Table name="Cases" rows={value.cases} columns={COLUMNS} keyOf={({ id }) => id} />
        ) : (
          <Empty title="No case matches">
            <a href="#/cases">Clear the filters</a>
          </Empty>
        ))}
      {value && <Pager offset={query.offset} shown={value.cases.length} total={value.total} />}
    </>
  );
}
