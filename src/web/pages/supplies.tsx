import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { StoredFix, StoredPackage } from "#api";
import { search } from "../api.js";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import type { PageProps } from "../page.js";
import { ExportRequest, LoadBundle } from "../parts/crossing.js";
import { Ask, Search } from "../parts/form.js";
import { AddFix, AddPackages } from "../parts/supply.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Card, Heading, Notice, Points, Problem } from "../parts/text.js";

export function SuppliesPage({ query }: PageProps): JSX.Element {
  const { api } = usePageContext();
  const packages = useLoad<{ packages: StoredPackage[]; total: number }>(`/packages${search(query)}`);
  const fixes = useLoad<{ fixes: StoredFix[] }>("/fixes");
  const [[done, ...skipped], setDone] = useState<string[]>([]);
  const mayAct = useRole("analyst");
  const onDone = (lines: string[]): void => {
    setDone(lines);
    packages.reload();
    fixes.reload();
  };
  async function remove(supply: StoredFix | StoredPackage): Promise<void> {
    const advisory = "advisory" in supply ? supply.advisory : undefined;
    await api.send("DELETE", `/supplies/${supply.sha256}${search({ advisory })}`);
    onDone([`Removed ${supply.filename}.`]);
  }
  const shared: (Column<StoredFix | StoredPackage> | false)[] = [
    [
      "File",
      ({ filename, sha256 }) => (
        <>
          {filename}
          <p class="quiet">
            <code>{sha256}</code>
          </p>
        </>
      ),
      "name",
    ],
    ["Supplied by", ({ addedBy }) => addedBy],
    mayAct && [
      "Actions",
      (supply) => (
        <Ask
          button="Remove"
          look="small"
          title={`Remove ${supply.filename}`}
          submit="Remove it"
          onSubmit={() => remove(supply)}
        >
          <p>Patches that were made from it stay.</p>
        </Ask>
      ),
    ],
  ];
  const releases = packages.value?.packages ?? [];
  const patches = fixes.value?.fixes ?? [];
  return (
    <>
      <Heading title="Packages and fixes" about="What has been carried in, for every source to use.">
        {mayAct && (
          <>
            <ExportRequest onDone={onDone} />
            <LoadBundle onDone={onDone} />
            <AddFix onDone={onDone} />
            <AddPackages onDone={onDone} />
          </>
        )}
      </Heading>
      <Problem text={packages.problem || fixes.problem} />
      {done && (
        <Notice tone={skipped.length > 0 ? "warn" : "good"}>
          <p>{done}</p>
          <Points texts={skipped} />
        </Notice>
      )}
      <Card title="Packages">
        <p class="quiet">
          Release archives. A case builds with those that the lockfiles pin, and upgrades to a fixed one.
          {packages.value?.total === 0 && !query.q && " There are none yet."}
        </p>
        {(releases.length > 0 || query.q) && <Search label="Search by name" value={query.q} />}
        {releases.length > 0 && (
          <Table<StoredPackage>
            name="Packages"
            rows={releases}
            keyOf={({ name, version, sha256 }) => name + version + sha256}
            columns={[
              [
                "Package",
                ({ name, version }) => (
                  <strong>
                    {name} {version}
                  </strong>
                ),
                "name",
              ],
              ["Ecosystem", ({ ecosystem }) => ecosystem],
              ...shared,
            ]}
          />
        )}
        <Pager offset={query.offset} shown={releases.length} total={packages.value?.total} />
      </Card>
      <Card title="Upstream fixes">
        <p class="quiet">
          Patches that a case backports where it cannot upgrade.
          {fixes.value && patches.length === 0 && " There are none yet."}
        </p>
        {patches.length > 0 && (
          <Table<StoredFix>
            name="Upstream fixes"
            rows={patches}
            keyOf={({ advisory, sha256 }) => advisory + sha256}
            columns={[["Advisory", ({ advisory }) => <strong>{advisory}</strong>, "nowrap"], ...shared]}
          />
        )}
      </Card>
    </>
  );
}
