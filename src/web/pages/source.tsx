import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ImportedReport, Source, SourceInventory, Submitted } from "#api";
import { search, sourcePath } from "../api.js";
import { go, useAction, useLoad, usePageContext, useRole } from "../hooks.js";
import type { PageProps } from "../page.js";
import { Ask, Search } from "../parts/form.js";
import { SubmitCases, SubmittedNotice } from "../parts/submit.js";
import { AddDependencies, SetCommands } from "../parts/supply.js";
import { type Column, PAGE, Pager, Table } from "../parts/table.js";
import { Card, Facts, Heading, Points, Problem } from "../parts/text.js";
import { count, label, size } from "../words.js";
import { ImportedNotice, openOrShow } from "./findings.js";

const COLUMNS: Column<SourceInventory["components"][number]>[] = [
  ["Component", ({ name }) => name, "name"],
  ["Version", ({ version }) => version ?? <span class="quiet">Not settled</span>],
  ["Ecosystem", ({ ecosystem }) => ecosystem],
  ["Kind", ({ kind }) => (kind === "self" ? "The project" : label(kind))],
  ["Named in", ({ file }) => file, "grow"],
];

function Components({
  inventory: { components, problems, unresolved },
  query,
}: { inventory: SourceInventory } & Pick<PageProps, "query">): JSX.Element {
  const matching = components.filter(({ name }) => name.toLowerCase().includes(query.q?.toLowerCase() ?? ""));
  const rows = matching.slice(Number(query.offset) || 0).slice(0, PAGE);
  return (
    <Card title={count(components.length, "component")}>
      <Points
        texts={[...problems, ...unresolved.map(({ file }) => `No lockfile settles all that ${file} brings in.`)]}
      />
      {components.length > PAGE && <Search label="Search by name" value={query.q} />}
      {rows.length > 0 && <Table name="Components" rows={rows} columns={COLUMNS} />}
      <Pager offset={query.offset} shown={rows.length} total={matching.length} />
    </Card>
  );
}

export function SourcePage({ id, query }: PageProps): JSX.Element {
  const { api } = usePageContext();
  const { value, problem, reload } = useLoad<Source & { inventory: SourceInventory }>(sourcePath(id));
  const [imported, setImported] = useState<ImportedReport>();
  const [submitted, setSubmitted] = useState<Submitted>();
  const scanning = useAction();
  const mayAct = useRole("analyst");
  if (!value)
    return (
      <>
        <Heading title={id} />
        <Problem text={problem} />
      </>
    );
  const { name, recognised, commands } = value;
  const scan = async (): Promise<void> =>
    openOrShow(await api.send<ImportedReport>("POST", `${sourcePath(name)}/scan`), setImported);
  const code = (text: string | null | undefined): JSX.Element | null => (text ? <code>{text}</code> : null);
  return (
    <>
      <Heading title={name} about={`${count(value.files, "file")}, ${size(value.bytes)}, from ${value.origin}.`}>
        <a class="button" href={`#/cases${search({ source: name })}`}>
          Its cases
        </a>
        {mayAct && (
          <Ask
            button="Remove"
            title="Remove this source"
            submit="Remove it"
            onSubmit={() => api.send("DELETE", sourcePath(name)).then(() => go("/sources"))}
          >
            <p>Only a source with no cases can be removed.</p>
          </Ask>
        )}
        {mayAct && (
          <button type="button" aria-busy={scanning.busy} onClick={() => scanning.act(scan)}>
            {scanning.busy ? "Scanning…" : "Scan for advisories"}
          </button>
        )}
        <SubmitCases button="Submit cases" source={name} onSubmitted={setSubmitted} />
      </Heading>
      <Problem text={problem || scanning.problem} />
      <ImportedNotice imported={imported} />
      <SubmittedNotice submitted={submitted} />
      <Card title="How it is built and tested">
        <Facts
          rows={{
            Recognised: recognised?.system ?? "No known build system. Set its commands.",
            Toolchain: commands.toolchain ?? recognised?.toolchain,
            Build: code(commands.build || recognised?.build),
            Test: code(commands.test || recognised?.test),
            Image: code(commands.image),
            "System packages": code(commands.packages?.join(", ")),
            "Settings from": value.settingsFrom,
            "Installed dependencies": code(value.dependencies),
            Commit: code(value.revision),
            Hash: code(value.dirHash),
          }}
        />
        {mayAct && (
          <div class="row">
            <SetCommands source={value} onDone={reload} />
            <AddDependencies source={name} onDone={reload} />
          </div>
        )}
      </Card>
      <Components inventory={value.inventory} query={query} />
    </>
  );
}
