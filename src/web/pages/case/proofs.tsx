import type { JSX } from "preact";
import type { CaseResult, Proof } from "#api";
import { type Column, Table } from "../../parts/table.js";
import { Card, Facts, Output, Status } from "../../parts/text.js";
import { label } from "../../words.js";

const CHECKS: Column<Proof["checks"][number]>[] = [
  ["Check", ({ name }) => label(name), "nowrap"],
  ["Result", ({ status }) => <Status of={status} />],
  [
    "Before the patch",
    ({ before, beforeOutput }) => (
      <>
        {before}
        <Output title="Output" text={beforeOutput} />
      </>
    ),
    "grow",
  ],
  [
    "After it",
    ({ status, after, afterOutput }) => (
      <>
        <span class={status === "skipped" ? "quiet" : ""}>{after}</span>
        <Output title="Output" text={afterOutput} />
      </>
    ),
    "grow",
  ],
];

export function Checks({ result: { proofs, test } }: { result: CaseResult }): JSX.Element {
  return (
    <>
      {proofs.map(({ title, checks, commands }) => (
        <Card key={title} title={title}>
          <Table name={title} rows={checks} columns={CHECKS} />
          <Output title="Commands" text={[commands.build, commands.test].filter(Boolean).join("\n\n")} />
        </Card>
      ))}
      {test && (
        <Card title={`The ${test.author}'s test of the flaw`}>
          <pre>{test.code}</pre>
          <Output title="Before the patch it failed" text={test.before} />
          {test.after === "passed" ? (
            <p>After the patch it passed.</p>
          ) : (
            <Output title="After the patch it still failed" text={test.after} />
          )}
        </Card>
      )}
    </>
  );
}

const COMPONENTS: Column<CaseResult["components"][number]>[] = [
  [
    "Component",
    ({ name, version, file }) => (
      <>
        {name} {version}
        <p class="quiet">{file}</p>
      </>
    ),
    "name",
  ],
  ["Standing", ({ standing }) => <Status of={standing} />],
  ["Why", ({ reason }) => reason, "name"],
];

const ROUTES: Column<CaseResult["routes"][number]>[] = [
  ["Route", ({ route }) => label(route)],
  ["Outcome", ({ outcome }) => <Status of={outcome} />],
  ["Detail", ({ detail }) => detail, "name"],
];

export function Origins({
  result: { components, routes, supplied, model, source },
}: {
  result: CaseResult;
}): JSX.Element {
  const hash = (text: string | null): JSX.Element | null => (text ? <code>{text}</code> : null);
  return (
    <Card title="How it got here">
      {components.length > 0 && <Table name="Components" rows={components} columns={COMPONENTS} />}
      {routes.length > 0 && <Table name="Routes" rows={routes} columns={ROUTES} />}
      <Facts
        rows={{
          Model: model && (
            <>
              {model.name} {hash(model.sha256)}
            </>
          ),
          "Made from": supplied.map(({ name, by }) => (by ? `${name}, supplied by ${by}` : name)).join("; "),
          Source: hash(source.dirHash),
          "Patched source": hash(source.patchedDirHash),
        }}
      />
    </Card>
  );
}
