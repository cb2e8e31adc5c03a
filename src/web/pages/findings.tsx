import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Finding, ImportedReport, Report, Submitted } from "#api";
import { advisoryPath, search } from "../api.js";
import { go, useLoad, usePageContext, useRole } from "../hooks.js";
import type { PageProps } from "../page.js";
import { Area, Ask, Field, type Values } from "../parts/form.js";
import { SourceChoice, SubmitCases, SubmittedNotice } from "../parts/submit.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Empty, Heading, Notice, Points, Problem, RiskText, When } from "../parts/text.js";
import { count, label } from "../words.js";

const REPORTS: Column<Report>[] = [
  ["Report", ({ id, name }) => <a href={`#/findings/${id}`}>{name}</a>, "grow"],
  ["Format", ({ format }) => format],
  ["Source", ({ source }) => source, "name"],
  ["Findings", ({ findings }) => findings.toLocaleString("en")],
  [
    "Imported",
    ({ importedBy, importedAt }) => (
      <>
        by {importedBy}, <When time={importedAt} />
      </>
    ),
  ],
];

/** A clean import opens its report. One that left something out says so first. */
export function openOrShow(imported: ImportedReport, show: (imported: ImportedReport) => void): void {
  if (imported.skipped.length === 0) go(`/findings/${imported.report.id}`);
  else show(imported);
}

export function ImportedNotice({ imported }: { imported: ImportedReport | undefined }): JSX.Element | null {
  if (!imported) return null;
  const { report, skipped } = imported;
  return (
    <Notice tone="warn">
      <p>
        <a href={`#/findings/${report.id}`}>{report.name}</a> has {count(report.findings, "finding")}. It leaves these
        out:
      </p>
      <Points texts={skipped.map(({ where, reason }) => `${where}: ${reason}`)} />
    </Notice>
  );
}

export function ReportsPage(): JSX.Element {
  const { api } = usePageContext();
  const { value, problem, reload } = useLoad<{ reports: Report[] }>("/reports");
  const [imported, setImported] = useState<ImportedReport>();
  async function add(values: Values): Promise<void> {
    const [chosen] = values.files("file");
    const pasted = values.optional("pasted");
    if (!chosen === !pasted) throw new Error("Either choose a file or paste a list.");
    openOrShow(
      await api.upload<ImportedReport>("/reports", chosen ?? new File([pasted ?? ""], "Pasted list"), {
        source: values.text("source"),
      }),
      setImported,
    );
    reload();
  }
  return (
    <>
      <Heading title="Findings" about="What scanners report, ranked by known exploitation, then EPSS, then CVSS.">
        {useRole("analyst") && (
          <Ask button="Import findings" look="primary" submit="Import" onSubmit={add}>
            <Field
              label="Report"
              name="file"
              type="file"
              help="Trivy, Grype, OSV-Scanner, CycloneDX, SPDX, SARIF or CSV."
            />
            <Area label="Or a list of ids" name="pasted" />
            <SourceChoice none="Not registered" />
          </Ask>
        )}
      </Heading>
      <Problem text={problem} />
      <ImportedNotice imported={imported} />
      {value &&
        (value.reports.length > 0 ? (
          <Table name="Reports" rows={value.reports} columns={REPORTS} />
        ) : (
          <Empty title="No findings yet">
            Import a scanner's report or an SBOM, or scan one of the <a href="#/sources">sources</a> for imported
            advisories.
          </Empty>
        ))}
    </>
  );
}

export function ReportPage({ id, query }: PageProps): JSX.Element {
  const { api } = usePageContext();
  const path = `/reports/${encodeURIComponent(id)}`;
  const { value, problem } = useLoad<{ report: Report; findings: Finding[] }>(path + search(query));
  const [chosen, setChosen] = useState<string[]>([]);
  const [submitted, setSubmitted] = useState<Submitted>();
  const mayAct = useRole("analyst");
  if (!value)
    return (
      <>
        <Heading title="Findings" />
        <Problem text={problem} />
      </>
    );
  const { report, findings } = value;
  const idOf = ({ known, advisory }: Finding): string => known ?? advisory;
  const toggle = (name: string): void =>
    setChosen(chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name]);
  const columns: (Column<Finding> | false)[] = [
    mayAct && [
      "Pick",
      (each) => (
        <input
          type="checkbox"
          aria-label={`Pick ${each.advisory}`}
          checked={chosen.includes(idOf(each))}
          onChange={() => toggle(idOf(each))}
        />
      ),
    ],
    [
      "Advisory",
      (each) => (
        <>
          {each.known ? <a href={`#${advisoryPath(each.known)}`}>{each.known}</a> : <strong>{each.advisory}</strong>}
          <p class="quiet">{each.known ? each.summary : "Not in the imported feeds"}</p>
        </>
      ),
      "grow",
    ],
    [
      "Package",
      (each) => (
        <>
          {each.package} {each.version}
          <p class="quiet">{each.location}</p>
          {each.doubt && <p>In doubt: {each.doubt}</p>}
        </>
      ),
      "name",
    ],
    ["Fixed in", ({ fixedIn }) => fixedIn, "name"],
    [
      "Risk",
      (each) => (
        <>
          <RiskText {...each} />
          {each.severity && <p class="quiet">{label(each.severity)}</p>}
        </>
      ),
    ],
  ];
  const advisories =
    chosen.length > 0 ? chosen : [...new Set(findings.filter(({ withdrawn }) => !withdrawn).map(idOf))];
  return (
    <>
      <Heading
        title={report.name}
        about={`${count(report.findings, "finding")}${report.source ? ` in ${report.source}` : ""}, imported by ${report.importedBy}.`}
      >
        {mayAct && (
          <Ask
            button="Remove"
            title="Remove this report"
            submit="Remove it"
            onSubmit={() => api.send("DELETE", path).then(() => go("/findings"))}
          >
            <p>Its cases stay.</p>
          </Ask>
        )}
        {advisories.length > 0 && (
          <SubmitCases
            button={chosen.length > 0 ? `Submit the ${chosen.length} picked` : "Submit all on this page"}
            advisories={advisories}
            source={report.source}
            onSubmitted={setSubmitted}
          />
        )}
      </Heading>
      <Problem text={problem} />
      <SubmittedNotice submitted={submitted} />
      {findings.length > 0 ? (
        <Table name="Findings" rows={findings} columns={columns} />
      ) : (
        <Empty title="Nothing was found">
          Components are matched with the <a href="#/advisories">imported advisories</a> only, so check how old those
          are.
        </Empty>
      )}
      <Pager offset={query.offset} shown={findings.length} total={report.findings} />
    </>
  );
}
