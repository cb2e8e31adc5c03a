import type { JSX } from "preact";
import type { Source, Submitted, TaskLine } from "#api";
import { go, useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask, Choice, type Values } from "../parts/form.js";
import { type Column, Table } from "../parts/table.js";
import { Badge, Heading, Problem } from "../parts/text.js";

export function TasksPage(): JSX.Element {
  const { api } = usePageContext();
  const { value, problem } = useLoad<{ tasks: TaskLine[] }>("/tasks");
  const tryOut =
    ({ id, advisories }: TaskLine) =>
    async (values: Values): Promise<void> => {
      const { name } = await api.send<Source>("POST", `/tasks/${encodeURIComponent(id)}/source`);
      const { cases, skipped } = await api.send<Submitted>("POST", "/cases", {
        advisories: advisories.slice(0, 1),
        source: name,
        route: values.optional("route"),
      });
      if (!cases[0]) throw new Error(skipped[0]?.reason);
      go(`/cases/${cases[0].id}`);
    };
  const columns: (Column<TaskLine> | false)[] = [
    [
      "Task",
      ({ id, origin, synthetic, description, problem: cause }) => (
        <>
          <strong>{id}</strong> {origin === "site" && <Badge tone="busy">This site's</Badge>}{" "}
          {synthetic && <Badge tone="warn">Synthetic</Badge>}
          <p class={cause ? "notice bad" : "quiet"}>{cause ?? description}</p>
        </>
      ),
      "name",
    ],
    ["Advisories", ({ advisories }) => advisories.map((id) => <p key={id}>{id}</p>), "nowrap"],
    ["Toolchain", ({ toolchain }) => toolchain],
    ["It brings", ({ oracle }) => oracle.join(", ").replace("_", "-"), "name"],
    useRole("analyst") && [
      "Actions",
      (task) =>
        task.advisories.length > 0 && (
          <Ask button="Try it" look="small" title={`Try ${task.id}`} submit="Open a case" onSubmit={tryOut(task)}>
            <p>This registers the task's vulnerable source, and opens a case on it.</p>
            <Choice
              label="Route"
              name="route"
              options={[
                ["", "The best one"],
                ["model", "Ask the model"],
              ]}
            />
          </Ask>
        ),
    ],
  ];
  return (
    <>
      <Heading
        title="Tasks"
        about={
          <>
            A case about one of these advisories runs the task's reproducer on your copy of the code, which can earn
            grade A. Your site's own go in the home's <code>tasks</code> folder.
          </>
        }
      />
      <Problem text={problem} />
      {value && <Table name="Tasks" rows={value.tasks} columns={columns} />}
    </>
  );
}
