import { printable } from "../../base/text.js";
import { normalId } from "./ids.js";

export interface ParsedFinding {
  advisory: string;
  package: string | null;
  version: string | null;
  /** OSV's name for it. */
  ecosystem: string | null;
  /** One version, or one for each maintained branch, with ", " between them. */
  fixedIn: string | null;
  location: string | null;
  /** In lower case. */
  severity: string | null;
  aliases: string[];
}

export interface ParsedReport {
  format: string;
  /** The scanned artefact. */
  target: string | null;
  findings: ParsedFinding[];
  components: { ecosystem: string; name: string; version: string; source?: { name: string; version: string } }[];
  skipped: { where: string; reason: string }[];
}

export interface FindingSubject extends Partial<Pick<ParsedFinding, "package" | "version" | "ecosystem">> {
  /** The package that a distribution built it from, which is the one that its advisories name. */
  source?: { name: string; version?: string | null };
}

/** References let a small file name one long value many times, so what comes out is limited too. */
const LIMITS = { entries: 1_000_000, skipped: 100_000, characters: 2 ** 28 };

/** Gathers what a reader finds, tidied and without repeats. */
export class ReportBuilder {
  target: string | null = null;
  readonly #report: Omit<ParsedReport, "format" | "target"> = { findings: [], components: [], skipped: [] };
  readonly #seen = new Set<string>();
  #characters = 0;

  finding(where: string, found: Partial<Omit<ParsedFinding, "advisory">> & { advisory: string | null }): void {
    const id = this.#tidy(found.advisory);
    if (!id) {
      this.skip(where, "It names no advisory.");
      return;
    }
    const advisory = normalId(id);
    const aliases = new Set((found.aliases ?? []).map((alias) => normalId(this.#tidy(alias) ?? id)));
    aliases.delete(advisory);
    this.#add(this.#report.findings, {
      advisory,
      package: this.#tidy(found.package),
      version: this.#tidy(found.version),
      ecosystem: this.#tidy(found.ecosystem),
      fixedIn: this.#tidy(found.fixedIn),
      location: this.#tidy(found.location),
      severity: this.#tidy(found.severity)?.toLowerCase() ?? null,
      aliases: [...aliases],
    });
  }

  component(where: string, subject: FindingSubject): void {
    const ecosystem = this.#tidy(subject.ecosystem);
    const name = this.#tidy(subject.package);
    const version = this.#tidy(subject.version);
    if (ecosystem && name && version) {
      const sourceName = this.#tidy(subject.source?.name);
      const source = sourceName && { name: sourceName, version: this.#tidy(subject.source?.version) ?? version };
      this.#add(this.#report.components, { ecosystem, name, version, ...(source && { source }) });
    } else
      this.skip(
        where,
        `${name ?? "It"} has ${ecosystem ? "no version" : "no package URL of a known ecosystem"}, so it cannot be matched with advisories.`,
      );
  }

  skip(where: string, reason: string): void {
    if (this.#report.skipped.length >= LIMITS.skipped)
      throw new RangeError(`more than ${LIMITS.skipped} of its entries cannot be used`);
    this.#add(this.#report.skipped, { where: this.#tidy(where) ?? "", reason: this.#tidy(reason) ?? "" });
  }

  report(format: string): ParsedReport {
    return { format, target: this.#tidy(this.target), ...this.#report };
  }

  #tidy(text: string | null | undefined): string | null {
    this.#characters += (text?.length ?? 0) + 1;
    if (this.#characters > LIMITS.characters) throw new RangeError("its findings hold more than 256 MiB of text");
    return (text && printable(text.slice(0, 2000)).replace(/\s+/g, " ").trim()) || null;
  }

  #add<T>(list: T[], item: T): void {
    const key = JSON.stringify(item);
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    if (this.#seen.size > LIMITS.entries) throw new RangeError(`it has more than ${LIMITS.entries} entries`);
    list.push(item);
  }
}
