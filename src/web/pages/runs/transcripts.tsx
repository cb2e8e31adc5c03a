import type { JSX } from "preact";
import type { Transcript } from "#api";
import { search } from "../../api.js";
import { useLoad } from "../../hooks.js";
import { Diff } from "../../parts/diff.js";
import { Badge, Card, Empty, Heading, Output, Problem } from "../../parts/text.js";
import { label } from "../../words.js";
import { duration } from "./figures.js";

const FOLDED = ["system", "example"];

function OutcomeBadge({ error, grade }: Pick<Transcript, "error" | "grade">): JSX.Element {
  if (error) return <Badge tone="bad">Error</Badge>;
  if (!grade) return <Badge tone="plain">Not yet graded</Badge>;
  return grade.solved ? <Badge tone="good">Solved</Badge> : <Badge tone="plain">Unsolved</Badge>;
}

function stepContent(role: string, text: string): JSX.Element | string {
  if (role === "patch") return <Diff patch={text} />;
  return role === "check" ? ` ${text}` : <pre>{text}</pre>;
}

function Attempt({ attempt, effort, steps, grade, error, answer, encoding }: Transcript): JSX.Element {
  const tokens = (effort.promptTokens + effort.generatedTokens).toLocaleString("en");
  return (
    <Card title={`Attempt ${attempt}`}>
      <p class="row">
        <OutcomeBadge error={error} grade={grade} />
        <span class="quiet">
          {label(effort.stop)}, after {tokens} tokens and {duration(effort.seconds)}
        </span>
      </p>
      <p class="prose">{error ?? grade?.detail}</p>
      <Output title="The grader's output" text={grade?.evidence} />
      <Output title={encoding === "text" ? "The answer" : "The answer, in base64"} text={answer} />
      <ol class="timeline">
        {steps.map(({ role, text }, at) => (
          <li key={at} class={["model", "call", "patch"].includes(role) ? "busy" : "plain"}>
            {FOLDED.includes(role) ? (
              <Output title={label(role)} text={text} />
            ) : (
              <>
                <strong>{label(role)}</strong>
                {stepContent(role, text)}
              </>
            )}
          </li>
        ))}
      </ol>
    </Card>
  );
}

export function TranscriptsPage({ run, task }: { run: string; task: string }): JSX.Element {
  const path = `/runs/${encodeURIComponent(run)}`;
  const { value, problem } = useLoad<{ attempts: Transcript[] }>(`${path}/transcripts${search({ task })}`);
  return (
    <>
      <Heading title={task} about={`Run ${run}`}>
        <a class="button" href={`#${path}`}>
          Back to the run
        </a>
      </Heading>
      <Problem text={problem} />
      {value?.attempts.length === 0 && <Empty title="No attempt has ended">Each appears here when it does.</Empty>}
      {value?.attempts.map((each) => (
        <Attempt key={each.attempt} {...each} />
      ))}
    </>
  );
}
