import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Chain, AuditPage as Entries } from "#api";
import { search } from "../api.js";
import { refine, useAction, useLoad, usePageContext } from "../hooks.js";
import type { PageProps } from "../page.js";
import { Search } from "../parts/form.js";
import { type Column, PAGE, Table } from "../parts/table.js";
import { Empty, Heading, Notice, Output, Points, Problem, Status } from "../parts/text.js";
import { stamp } from "../words.js";

const COLUMNS: Column<Entries["entries"][number]>[] = [
  ["Entry", ({ seq }) => <span class="quiet">{seq}</span>],
  ["Time", ({ at }) => stamp(at), "nowrap"],
  [
    "Who",
    ({ actor, via }) => (
      <>
        {actor}
        <p class="quiet">{via}</p>
      </>
    ),
    "name",
  ],
  [
    "Action",
    ({ action, outcome }) => (
      <>
        {action} {outcome === "refused" && <Status of={outcome} />}
      </>
    ),
    "nowrap",
  ],
  [
    "Subject",
    ({ subject, detail }) => (
      <>
        {subject}
        <Output title="Detail" text={detail === "{}" ? "" : detail} />
      </>
    ),
    "grow",
  ],
];

function Forwarding({ forwarding }: Entries): JSX.Element {
  if (!forwarding)
    return (
      <p class="quiet">
        It is not forwarded. Start the server with <code>--syslog</code> to keep a copy elsewhere.
      </p>
    );
  const { collector, waiting, problem } = forwarding;
  return problem ? (
    <Problem text={`Forwarding to ${collector} fails: ${problem}. Entries that wait: ${waiting}.`} />
  ) : (
    <p class="quiet">
      It is forwarded to {collector}. Entries that wait: {waiting}.
    </p>
  );
}

export function AuditPage({ query }: PageProps): JSX.Element {
  const { api } = usePageContext();
  const { value, problem } = useLoad<Entries>(`/audit${search(query)}`);
  const [chain, setChain] = useState<Chain>();
  const checking = useAction();
  const entries = value?.entries ?? [];
  return (
    <>
      <Heading title="Audit log" about="Who did what. Each entry's hash covers the one before it.">
        <button
          type="button"
          aria-busy={checking.busy}
          onClick={() => checking.act(() => api.send<Chain>("POST", "/audit/verify").then(setChain))}
        >
          {checking.busy ? "Checking…" : "Check the chain"}
        </button>
      </Heading>
      <Problem text={problem || checking.problem} />
      {chain && (
        <Notice tone={chain.valid ? "good" : "bad"}>
          <p>
            {chain.valid ? "The chain is whole" : "The chain is broken"}. Its head is <code>{chain.head}</code>
          </p>
          <Points texts={chain.problems} />
        </Notice>
      )}
      {value && <Forwarding {...value} />}
      <search class="row">
        <Search label="Search by person, action or subject" value={query.q} />
      </search>
      {value &&
        (entries.length > 0 ? (
          <Table name="Entries" rows={entries} columns={COLUMNS} keyOf={({ seq }) => seq} />
        ) : (
          <Empty title="No entry matches">Try another word.</Empty>
        ))}
      <div class="row pager">
        {query.before && (
          <button type="button" onClick={() => refine({})}>
            Newest
          </button>
        )}
        {entries.length === PAGE && (
          <button type="button" onClick={() => refine({ before: entries.at(-1)?.seq })}>
            Older
          </button>
        )}
      </div>
    </>
  );
}
