import type { JSX } from "preact";
import type { Question } from "#api";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask } from "../parts/form.js";
import { Badge, Card, Empty, Facts, Heading, Problem, When } from "../parts/text.js";

const ANSWERS = [
  {
    answer: "must-work",
    title: "Must still work",
    effect: "Every patch to this task that changes the input's result will be rejected.",
  },
  {
    answer: "may-change",
    title: "May change",
    effect: "Patches to this task may change the result of this input, and of inputs of the same shape.",
  },
] as const;

function QuestionCard({ question, reload }: { question: Question; reload(): void }): JSX.Element {
  const { api } = usePageContext();
  const mayAnswer = useRole("approver");
  const { id, task, input, before, after, answer, answeredBy, answeredAt } = question;
  const send = (given: string) => async (): Promise<void> => {
    await api.send("POST", `/questions/${id}/answer`, { answer: given });
    reload();
  };
  const given = ANSWERS.find((each) => each.answer === answer);
  const rows = {
    Input: <pre>{input}</pre>,
    "Before the patch": <pre>{before}</pre>,
    "After it": <pre>{after}</pre>,
    Answer:
      given && answeredAt ? (
        <>
          <Badge tone="good">{given.title}</Badge> by {answeredBy}, <When time={answeredAt} />
        </>
      ) : (
        <Badge tone="warn">Open</Badge>
      ),
  };
  return (
    <Card title={`Question ${id}, about ${task}`}>
      <Facts rows={rows} />
      <div class="row">
        {ANSWERS.map(({ answer: choice, title, effect }) => (
          <Ask
            key={choice}
            button={title}
            submit="Answer"
            isOffered={mayAnswer && choice !== answer}
            onSubmit={send(choice)}
          >
            <p>{effect} The answer goes in the audit log. Retry a case to judge its patch with the answer.</p>
          </Ask>
        ))}
      </div>
    </Card>
  );
}

/** With `ids`, only those. */
export function QuestionCards({ ids }: { ids?: string[] }): JSX.Element {
  const { value, problem, reload } = useLoad<{ questions: Question[] }>("/questions");
  const shown = value?.questions.filter(({ id }) => ids?.includes(id) ?? true);
  return (
    <div class="stack">
      <Problem text={problem} />
      {shown?.map((question) => (
        <QuestionCard key={question.id} question={question} reload={reload} />
      ))}
      {!ids && shown?.length === 0 && (
        <Empty title="No questions">The verifier asks when a patch changes the result of a harmless input.</Empty>
      )}
    </div>
  );
}

export function QuestionsPage(): JSX.Element {
  return (
    <>
      <Heading
        title="Questions"
        about="A patch changed what each of these inputs gives, and the verifier cannot tell whether the input is valid. An approver's answer settles every later patch to the task."
      />
      <QuestionCards />
    </>
  );
}
