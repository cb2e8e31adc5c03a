import { basename } from "node:path";
import { z } from "zod";
import type { Advisories } from "../../advisories/advisories.js";
import type { Advisory, Imported } from "../../advisories/advisory.js";
import { REPORT_LIMIT, readFindings } from "../../advisories/findings/read.js";
import { importAdvisories } from "../../advisories/import.js";
import { oneLine } from "../../base/text.js";
import { lookupNames, standingOf } from "../../ecosystems/match.js";
import { type Reported, reportSchema } from "../findings.js";
import { bytesOf, type IntakeContext, type Upload } from "./context.js";

export const importedReportSchema = z.object({
  report: reportSchema,
  components: z.int().describe("How many components were matched with the imported advisories"),
  skipped: z.array(z.object({ where: z.string(), reason: z.string() })),
});
export type ImportedReport = z.infer<typeof importedReportSchema>;

export async function addAdvisories(
  { caseStore, actor, signal, onProgress }: IntakeContext,
  { files, replace }: { files: Upload[]; replace?: boolean },
): Promise<Imported> {
  const result = await importAdvisories(caseStore.advisories, files, { signal, onProgress, replace, by: actor.name });
  const { imported, skipped } = result;
  caseStore.store.audit.record(actor, "advisory.import", files.map(({ name }) => name).join(", "), {
    imported,
    skipped: skipped.length,
    replace,
  });
  // Also when nothing is new, since an earlier import may have been stopped before this.
  caseStore.cases.reopenOutdated();
  if (imported > 0) {
    caseStore.cases.rerank();
    caseStore.findings.rerank();
  }
  return result;
}

interface Listed {
  ecosystem: string;
  name: string;
  version: string | null;
  file?: string;
  /** The package that a distribution built it from. */
  source?: { name: string; version: string };
}

/** A component whose standing is unknown is a finding too, since nobody has cleared it. */
function matchAdvisories(advisories: Advisories, components: Listed[]): Reported[] {
  const known = new Map<string, Advisory[]>();
  return components.flatMap((component) => {
    const { ecosystem, name, version, source, file = null } = component;
    const subjects = source ? [{ ecosystem, ...source }, component] : [component];
    const key = [ecosystem, name, source?.name].join("\0");
    const naming = known.get(key) ?? subjects.flatMap(lookupNames).flatMap((names) => advisories.naming(...names));
    known.set(key, naming);
    return [...new Map(naming.map((advisory) => [advisory.id, advisory])).values()].flatMap((advisory) => {
      const [match] = subjects.flatMap((subject) => standingOf(advisory, subject) ?? []);
      if (advisory.withdrawn || !match || match.standing === "not_affected") return [];
      const fixedIn = match.fixedIn.join(", ") || null;
      const doubt = match.standing === "unknown" ? { doubt: match.reason } : {};
      return [
        {
          advisory: advisory.id,
          aliases: advisory.aliases,
          package: name,
          version,
          ecosystem: ecosystem || null,
          fixedIn,
          location: file,
          severity: null,
          ...doubt,
        },
      ];
    });
  });
}

/** A scanner's findings as they are, and an SBOM's components by our own matching. */
export async function addFindings(
  { caseStore, actor }: IntakeContext,
  { file, source }: { file: Upload; source?: string },
): Promise<ImportedReport> {
  const named = source ? caseStore.sources.require(source).name : null;
  const { format, findings, components, skipped } = readFindings(await bytesOf(file, REPORT_LIMIT), file.name);
  const keysOf = (each: Reported): string[] =>
    [each.advisory, ...each.aliases].map((id) => [id, each.package, each.version].join("\0"));
  const reported = new Set(findings.flatMap(keysOf));
  const ownFindings = matchAdvisories(caseStore.advisories, components).filter(
    (each) => !keysOf(each).some((key) => reported.has(key)),
  );
  const report = caseStore.findings.add(actor, { name: oneLine(basename(file.name)), format, source: named }, [
    ...findings,
    ...ownFindings,
  ]);
  return { report, components: components.length, skipped };
}

/** Doubtful findings on Go's standard library share one cause and one fix, so they are merged into one for each file. */
function withOneStandardLibraryDoubt(findings: Reported[]): Reported[] {
  const doubts = findings.filter((each) => each.package === "stdlib" && each.ecosystem === "Go" && each.doubt);
  const standing = [...new Set(doubts.map(({ location }) => location))].flatMap((file) => {
    const [latest, ...others] = doubts
      .filter(({ location }) => location === file)
      .sort((a, b) => b.advisory.localeCompare(a.advisory, "en", { numeric: true }));
    const more = others.length > 0 ? ` The same holds for ${others.map(({ advisory }) => advisory).join(", ")}.` : "";
    return latest ? { ...latest, doubt: latest.doubt + more } : [];
  });
  return [...findings.filter((each) => !doubts.includes(each)), ...standing];
}

/** Matches a source's lockfiles and vendored copies with the imported advisories. */
export async function scanSource(
  { caseStore, actor }: IntakeContext,
  { source }: { source: string },
): Promise<ImportedReport> {
  const { name } = caseStore.sources.require(source);
  const { components, problems, unresolved } = caseStore.sources.inventory(name);
  const report = caseStore.findings.add(
    actor,
    { name: `Scan of ${name}`, format: "source", source: name },
    withOneStandardLibraryDoubt(matchAdvisories(caseStore.advisories, components)),
  );
  const skipped = [
    ...problems.map((reason) => ({ where: name, reason })),
    ...unresolved.map(({ file }) => ({ where: file, reason: "No lockfile settles all that it brings in." })),
    ...(caseStore.advisories.feeds().length === 0
      ? [{ where: name, reason: "No advisories have been imported, so nothing can match." }]
      : []),
  ];
  return { report, components: components.length, skipped };
}
