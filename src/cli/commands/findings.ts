import type { Command } from "commander";
import { count } from "../../base/text.js";
import type { Finding } from "../../cases/findings.js";
import type { ImportedReport } from "../../cases/intake/reports.js";
import { type Context, numberBetween, type RunCommand, showing, uploadOf } from "../command.js";
import { runIntake } from "../intake.js";
import { riskText } from "../present-case.js";
import type { Line } from "../terminal.js";

function findingLine(finding: Finding): Line {
  const { advisory, version, fixedIn, doubt, withdrawn } = finding;
  const about = [
    [finding.package, version].filter(Boolean).join(" "),
    fixedIn && `fixed in ${fixedIn}`,
    doubt && "in doubt",
    withdrawn && "withdrawn",
  ];
  return [["bold", advisory.padEnd(19)], `  ${about.filter(Boolean).join(", ")}  `, ["dim", riskText(finding)]];
}

export async function showReport(
  { app, terminal }: Context,
  imported: Pick<ImportedReport, "report"> & Partial<ImportedReport>,
): Promise<number> {
  const { report, skipped = [], components } = imported;
  const findings = (await app.caseStore()).findings.of(report.id);
  terminal.result({ ...imported, findings }, [
    ...findings.map(findingLine),
    ...skipped.map(({ where, reason }): Line => [["yellow", "skipped "], `${where}: ${reason}`]),
    `Report ${report.id} (${report.format}): ${count(findings.length, "finding")}${components ? `; ${count(components, "component")} matched with the imported advisories` : ""}.`,
  ]);
  return 0;
}

export function addFindings(program: Command, run: RunCommand): void {
  const group = program.command("findings").description("what scanners report, ranked by KEV, EPSS and CVSS");
  group
    .command("import")
    .description("read Trivy, Grype, OSV-Scanner, CycloneDX, SPDX, SARIF, CSV or a list of ids")
    .argument("<file>", "the format is told by the content")
    .option("--source <name>", "the registered source that was scanned")
    .action((path: string, { source }: { source?: string }) =>
      run(async (context) =>
        showReport(context, await runIntake(context.app, "addFindings", { file: uploadOf(path), source })),
      ),
    );
  group
    .command("list")
    .description("list the imported reports")
    .action(() =>
      run(
        showing(
          async ({ app }) => ({ reports: (await app.caseStore()).findings.reports() }),
          ({ reports }) =>
            reports.length > 0
              ? reports.map(
                  (each) =>
                    `${String(each.id).padStart(5)}  ${each.importedAt.slice(0, 10)}  ${each.name}: ${count(each.findings, "finding")}`,
                )
              : ["No report has been imported."],
        ),
      ),
    );
  group
    .command("show")
    .description("show a report's findings")
    .argument("<report>", "its number", numberBetween(1, Number.MAX_SAFE_INTEGER))
    .action((id: number) =>
      run(async (context) => showReport(context, { report: (await context.app.caseStore()).findings.report(id) })),
    );
}
