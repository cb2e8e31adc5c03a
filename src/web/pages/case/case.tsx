import type { JSX } from "preact";
import type { Case, CaseRun } from "#api";
import { advisoryPath, sourcePath } from "../../api.js";
import { refine, useLoad } from "../../hooks.js";
import type { PageProps } from "../../page.js";
import { Diff } from "../../parts/diff.js";
import { Choice } from "../../parts/form.js";
import { Card, type Children, Facts, Heading, Points, Problem, RiskText, StateBadge, When } from "../../parts/text.js";
import { label, STATES, stamp, toneOf } from "../../words.js";
import { ProofCards } from "../proofs.js";
import { QuestionCards } from "../questions.js";
import { Actions, Decide } from "./actions.js";
import { isLive, useCase } from "./live.js";
import { Needs } from "./needs.js";
import { Checks, Origins } from "./proofs.js";
import { Timeline } from "./timeline.js";

const GRADES = {
  A: "Verified, grade A",
  B: "Verified, grade B",
  C: "Not verified: the upstream fix, grade C",
  D: "Not verified: a proposal, grade D",
  E: "Untested: an upgrade that no test has run with, grade E",
};

function Outcome({
  shown,
  run: { result, number },
  reload,
}: {
  shown: Case;
  run: CaseRun;
  reload(): void;
}): JSX.Element {
  const latest = number === shown.run;
  const { decision } = shown;
  const waiting =
    shown.state === "queued" ? "It waits for a worker." : "Its steps appear on the timeline as they happen.";
  const [title] = STATES[result?.state ?? (latest ? shown.state : "cancelled")];
  return (
    <section class="card outcome" aria-label="Outcome">
      {result?.grade && (
        <p class={`grade ${toneOf(result.verdict ?? "")}`} aria-hidden="true">
          {result.grade}
        </p>
      )}
      <div class="stack">
        <h2 aria-live="polite">{result?.grade ? GRADES[result.grade] : title}</h2>
        <p class="prose">
          {result?.reason ?? (latest && isLive(shown) ? waiting : "This run was stopped before it had a result.")}
        </p>
        {latest && decision && (
          <p class={`notice prose ${decision.approved ? "good" : "bad"}`}>
            <strong>
              {decision.approved ? "Approved" : "Rejected"} by {decision.by}
            </strong>
            , {stamp(decision.at)}
            {decision.comment && `: ${decision.comment}`}
          </p>
        )}
        {latest && <Decide shown={shown} reload={reload} />}
      </div>
    </section>
  );
}

function RunView({
  shown,
  run,
  reload,
  children,
}: { shown: Case; run: CaseRun; reload(): void } & Children): JSX.Element {
  const { result, patch, wishes: options } = run;
  const questions = result?.proofs.flatMap((proof) => proof.questions ?? []) ?? [];
  return (
    <div class="stack">
      <Outcome shown={shown} run={run} reload={reload} />
      {children}
      {result && result.needs.length > 0 && run.number === shown.run && <Needs shown={shown} needs={result.needs} />}
      {result && result.notProved.length > 0 && (
        <Card title="What was not proved">
          <Points texts={result.notProved} />
        </Card>
      )}
      {result?.usage?.[0] && (
        <Card title="How the project uses it">
          <Points texts={result.usage.map(({ text }) => text)} />
        </Card>
      )}
      {questions.length > 0 && <QuestionCards ids={questions} />}
      {patch && (
        <Card title={result?.grade ? "Patch" : "The patch that was refused"}>
          <Diff patch={patch} />
        </Card>
      )}
      {options.patch && !patch && (
        <Card title="The patch that was given, not yet judged">
          <Diff patch={options.patch} />
        </Card>
      )}
      {result && <Checks result={result} />}
      {result && run.number === shown.run && <ProofCards advisory={shown.advisory} />}
      {result && <Origins result={result} />}
    </div>
  );
}

function EarlierRun({ shown, number, reload }: { shown: Case; number: number; reload(): void }): JSX.Element {
  const { value, problem } = useLoad<CaseRun>(`/cases/${shown.id}/runs/${number}`);
  return value ? (
    <RunView shown={shown} run={value} reload={reload} />
  ) : (
    <div>
      <Problem text={problem} />
    </div>
  );
}

export function CasePage({ id, query }: PageProps): JSX.Element {
  const { shown, events, problem, reload } = useCase(id);
  if (!shown)
    return (
      <>
        <Heading title={`Case ${id}`} />
        <Problem text={problem} />
      </>
    );
  const number = Number(query.run) || shown.run;
  const runs = Array.from({ length: shown.run }, (_, at): [string, string] =>
    at === 0 ? ["", `${shown.run}, the latest`] : [`${shown.run - at}`, `${shown.run - at}`],
  );
  const live = isLive(shown) && number === shown.run;
  const timeline = <Timeline events={events.filter(({ run }) => run === number)} live={live} />;
  const changed = (): void => {
    refine({ run: undefined });
    reload();
  };
  return (
    <>
      <Heading title={`${shown.advisory} in ${shown.source}`} about={shown.summary}>
        {number === shown.run && <Actions shown={shown} reload={changed} />}
      </Heading>
      <Problem text={problem} />
      {number !== shown.run && (
        <p class="notice warn">
          This is run {number}, which run {shown.run} has replaced.
        </p>
      )}
      <div class="columns">
        {number === shown.run ? (
          <RunView shown={shown} run={shown.latest} reload={changed}>
            {live && timeline}
          </RunView>
        ) : (
          <EarlierRun key={number} shown={shown} number={number} reload={changed} />
        )}
        <div class="stack">
          <Card title={`Case ${shown.id}`}>
            <Facts
              rows={{
                State: <StateBadge {...shown} />,
                Route: shown.route && label(shown.route),
                Risk: (shown.kev || shown.withdrawn || shown.epss !== null || shown.cvss !== null) && (
                  <RiskText {...shown} />
                ),
                Advisory: <a href={`#${advisoryPath(shown.advisory)}`}>{shown.advisory}</a>,
                Source: <a href={`#${sourcePath(shown.source)}`}>{shown.source}</a>,
                Priority: label(shown.priority),
                Submitted: (
                  <>
                    by {shown.submittedBy}, <When time={shown.createdAt} />
                  </>
                ),
              }}
            />
            {shown.run > 1 && (
              <Choice label="Run" name="run" options={runs} chosen={query.run} onChoose={(run) => refine({ run })} />
            )}
          </Card>
          {!live && timeline}
        </div>
      </div>
    </>
  );
}
